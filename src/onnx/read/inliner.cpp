#include "read/inliner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "file/functions.hpp"
#include "file/scopes.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::onnx {

pb::GraphProto& Inliner::new_graph() const {
  return *google::protobuf::Arena::CreateMessage<pb::GraphProto>(&document_.arena);
}

bool Inliner::is_unique(const std::string& name) const {
  const auto use = document_.names.find(name);
  return use != document_.names.end() && use->second.definitions == 1;
}

std::string Inliner::unused_name(const std::string& stem) {
  std::string name;
  while (name.empty() || document_.names.contains(name)) name = fmt::format("{}.{}", stem, ++renamings_);
  return name;
}

const std::string& Inliner::derived_name(const std::string& value, const std::string& part) {
  std::string& name = derived_[{value, part}];
  if (name.empty()) name = unused_name(value + "_" + part);
  return name;
}

Inliner::Renaming Inliner::unique_names(const pb::GraphProto& graph) {
  Renaming renaming;
  for_each_definition(graph,
                      [&](const std::string& name) { renaming[name] = is_unique(name) ? name : unused_name(name); });
  return renaming;
}

/// Applies `renaming`, with the graph's outputs made those of `node`, through an `Identity` where need be.
void Inliner::connect(pb::GraphProto& graph, Renaming renaming, const pb::NodeProto& node) const {
  std::set<std::string> results;
  for (const pb::NodeProto& inner : graph.node()) results.insert(inner.output().begin(), inner.output().end());
  for (int i = 0; i < node.output_size(); ++i) {
    const auto use = document_.names.find(node.output(i));
    const bool is_free = !node.output(i).empty() && (use == document_.names.end() || use->second.definitions == 1);
    if (is_free && results.erase(graph.output(i).name()) > 0) renaming[graph.output(i).name()] = node.output(i);
  }
  rename_values(graph, [&](std::string& name) {
    if (const auto found = renaming.find(name); found != renaming.end()) name = found->second;
  });
  for (int i = 0; i < node.output_size(); ++i) {
    if (node.output(i).empty() || graph.output(i).name() == node.output(i)) continue;
    pb::NodeProto& forward = *graph.add_node();
    forward.set_op_type("Identity");
    forward.add_input(graph.output(i).name());
    forward.add_output(node.output(i));
  }
}

const pb::GraphProto& Inliner::renamed(const pb::GraphProto& subgraph) {
  bool has_own_names = true;
  for_each_definition(subgraph, [&](const std::string& name) { has_own_names &= is_unique(name); });
  return has_own_names ? subgraph : branch(subgraph, pb::NodeProto::default_instance());
}

const pb::GraphProto& Inliner::branch(const pb::GraphProto& subgraph, const pb::NodeProto& node) {
  const pb::GraphProto*& known = copies_[{&subgraph, &node}];
  if (known != nullptr) return *known;
  pb::GraphProto& copy = new_graph() = subgraph;
  connect(copy, unique_names(copy), node);
  return *(known = &copy);
}

const pb::GraphProto& Inliner::body(const pb::FunctionProto& function, const pb::NodeProto& call) {
  const pb::GraphProto*& known = copies_[{&function, &call}];
  if (known != nullptr) return *known;
  if (call.input_size() > function.input_size() || call.output_size() > function.output_size()) {
    throw Error("the call has more inputs or outputs than its function");
  }
  pb::GraphProto& copy = new_graph();
  instantiate(function, call, copy);
  Renaming renaming{{"", ""}};
  for (int i = 0; i < function.input_size(); ++i)
    renaming[function.input(i)] = i < call.input_size() ? call.input(i) : "";
  // The model's names do not reach into a function, so each of its own is replaced, also one that is never defined.
  rename_values(copy, [&](const std::string& name) {
    if (!renaming.contains(name)) renaming[name] = unused_name(name);
  });
  for (pb::NodeProto& node : *copy.mutable_node()) {
    if (!node.name().empty()) node.set_name(unused_name(node.name()));
  }
  connect(copy, std::move(renaming), call);
  return *(known = &copy);
}

}  // namespace tautomer::onnx
