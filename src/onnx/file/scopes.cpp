#include "file/scopes.hpp"

#include <fmt/core.h>
#include <google/protobuf/unknown_field_set.h>

#include <array>
#include <boost/unordered/unordered_flat_set.hpp>
#include <numeric>

#include "file/document.hpp"
#include "file/order.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::onnx {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

/// `path` has the number of a field at each depth.
void change_strings(UnknownFieldSet& fields, std::span<const int> path,
                    const std::function<void(std::string&)>& change) {
  for (int i = 0; i < fields.field_count(); ++i) {
    UnknownField& field = *fields.mutable_field(i);
    if (field.number() != path.front() || field.type() != UnknownField::TYPE_LENGTH_DELIMITED) continue;
    std::string& bytes = *field.mutable_length_delimited();
    if (path.size() == 1) {
      change(bytes);
    } else if (UnknownFieldSet inner; inner.ParseFromString(bytes)) {
      change_strings(inner, path.subspan(1), change);
      inner.SerializeToString(&bytes);
    }
  }
}

}  // namespace

std::string describe(const pb::NodeProto& node) {
  const std::string op = quote(node.op_type());
  if (!node.name().empty()) return fmt::format("node {} ({})", quote(node.name()), op);
  if (node.output_size() > 0) return fmt::format("the {} node that makes {}", op, quote(node.output(0)));
  return fmt::format("a {} node", op);
}

void for_each_subgraph(const pb::NodeProto& node, const std::function<void(const pb::GraphProto&)>& visit) {
  for (const pb::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_g()) visit(attribute.g());
    for (const pb::GraphProto& graph : attribute.graphs()) visit(graph);
  }
}

void for_each_definition(const pb::GraphProto& graph, const std::function<void(const std::string&)>& visit) {
  for (const pb::ValueInfoProto& input : graph.input()) visit(input.name());
  for (const pb::TensorProto& tensor : graph.initializer()) visit(tensor.name());
  for (const pb::SparseTensorProto& tensor : graph.sparse_initializer()) visit(tensor.values().name());
  for (const pb::NodeProto& node : graph.node()) {
    for (const std::string& name : node.output()) {
      if (!name.empty()) visit(name);
    }
  }
}

std::vector<std::string_view> captured_names(const pb::NodeProto& node) {
  std::vector<std::string_view> captured;
  boost::unordered_flat_set<std::string_view> listed;
  for_each_subgraph(node, [&](const pb::GraphProto& graph) {
    boost::unordered_flat_set<std::string_view> own;
    for_each_definition(graph, [&](const std::string& name) { own.insert(name); });
    const auto read = [&](std::string_view name) {
      if (!name.empty() && !own.contains(name) && listed.insert(name).second) captured.push_back(name);
    };
    for (const pb::NodeProto& inner : graph.node()) {
      for (const std::string& name : inner.input()) read(name);
      for (const std::string_view name : captured_names(inner)) read(name);
    }
    for (const pb::ValueInfoProto& output : graph.output()) read(output.name());
  });
  return captured;
}

std::vector<const pb::NodeProto*> sorted_nodes(const pb::GraphProto& graph) {
  const std::vector<const pb::NodeProto*> nodes(graph.node().pointer_begin(), graph.node().pointer_end());
  boost::unordered_flat_map<std::string_view, std::size_t> producers(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i]->output()) {
      if (name.empty() || producers.emplace(name, i).second) continue;
      throw Error(describe(*nodes[i]), fmt::format("the value {} is defined twice", quote(name)));
    }
  }
  std::vector<std::vector<std::size_t>> needs(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto read = [&](std::string_view name) {
      if (const auto found = producers.find(name); found != producers.end()) needs[i].push_back(found->second);
    };
    for (const std::string& name : nodes[i]->input()) read(name);
    for (const std::string_view name : captured_names(*nodes[i])) read(name);
  }
  std::vector<std::size_t> all(nodes.size());
  std::iota(all.begin(), all.end(), 0);
  const TopologicalOrder order = needed_first(all, needs);
  if (order.has_cycle) throw Error(describe(*nodes[order.items.back()]), "a cycle: the node needs its own result");
  std::vector<const pb::NodeProto*> sorted;
  sorted.reserve(nodes.size());
  for (const std::size_t i : order.items) sorted.push_back(nodes[i]);
  return sorted;
}

void for_each_node(const pb::NodeProto& node, const std::function<void(const pb::NodeProto&)>& visit) {
  visit(node);
  for_each_subgraph(node, [&](const pb::GraphProto& graph) {
    for (const pb::NodeProto& inner : graph.node()) for_each_node(inner, visit);
  });
}

std::vector<const pb::NodeProto*> nodes_needed_by(const pb::NodeProto& reader,
                                                  std::span<const pb::GraphProto* const> graphs) {
  boost::unordered_flat_map<std::string_view, const pb::NodeProto*> unvisited;
  for (const pb::GraphProto* graph : graphs) {
    for (const pb::NodeProto& node : graph->node()) {
      for (const std::string& name : node.output()) unvisited[name] = &node;
    }
  }
  unvisited.erase("");
  std::vector readers{&reader};
  for (std::size_t at = 0; at < readers.size(); ++at) {
    std::vector<std::string_view> names = captured_names(*readers[at]);
    names.insert(names.end(), readers[at]->input().begin(), readers[at]->input().end());
    for (const std::string_view name : names) {
      const auto found = unvisited.find(name);
      if (found == unvisited.end()) continue;
      readers.push_back(found->second);
      for (const std::string& output : readers.back()->output()) unvisited.erase(output);
    }
  }
  return {readers.begin() + 1, readers.end()};
}

void rename_sharded_tensors(pb::NodeProto& node, const std::function<void(std::string&)>& rename) {
  // The schema in use is older than these fields: `device_configurations`, its `sharding_spec`, and its `tensor_name`.
  constexpr std::array path{10, 2, 1};
  if (!node.unknown_fields().empty()) change_strings(*node.mutable_unknown_fields(), path, rename);
}

void rename_values(pb::GraphProto& graph, const std::function<void(std::string&)>& rename) {
  for (auto* list : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
    for (pb::ValueInfoProto& value : *list) rename(*value.mutable_name());
  }
  for (pb::TensorProto& tensor : *graph.mutable_initializer()) rename(*tensor.mutable_name());
  for (pb::SparseTensorProto& tensor : *graph.mutable_sparse_initializer()) {
    rename(*tensor.mutable_values()->mutable_name());
  }
  for (pb::NodeProto& node : *graph.mutable_node()) {
    for (std::string& name : *node.mutable_input()) rename(name);
    for (std::string& name : *node.mutable_output()) rename(name);
    rename_sharded_tensors(node, rename);
    for (pb::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) rename_values(*attribute.mutable_g(), rename);
      for (pb::GraphProto& inner : *attribute.mutable_graphs()) rename_values(inner, rename);
    }
  }
}

}  // namespace tautomer::onnx
