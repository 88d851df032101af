#include <fmt/core.h>

#include "tautomer/egraph/serialized.hpp"
#include "tautomer/support/json.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::egraph {
namespace {

/// The nodes of each class.
std::vector<std::vector<std::size_t>> members_of(const Serialized& graph) {
  std::vector<std::vector<std::size_t>> members(graph.classes.size());
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) members[graph.nodes[node].eclass].push_back(node);
  return members;
}

}  // namespace

std::string to_json(const Serialized& graph) {
  const auto members = members_of(graph);
  Json::Object nodes;
  nodes.reserve(graph.nodes.size());
  for (const Serialized::Node& node : graph.nodes) {
    Json::Array children;
    for (const std::uint32_t child : node.children) children.emplace_back(graph.nodes[members[child].front()].id);
    Json::Object fields;
    fields.reserve(node.subsumed ? 5 : 4);
    fields.emplace_back("op", node.op);
    fields.emplace_back("children", std::move(children));
    fields.emplace_back("eclass", graph.classes[node.eclass].id);
    fields.emplace_back("cost", node.cost);
    if (node.subsumed) fields.emplace_back("subsumed", true);
    nodes.emplace_back(node.id, std::move(fields));
  }
  Json::Array roots;
  for (const std::uint32_t root : graph.roots) roots.emplace_back(graph.classes[root].id);
  Json::Object data;
  for (const Serialized::Class& eclass : graph.classes) {
    if (!eclass.data.empty()) data.emplace_back(eclass.id, Json::Object(eclass.data.begin(), eclass.data.end()));
  }
  Json::Object document;
  document.emplace_back("nodes", std::move(nodes));
  document.emplace_back("root_eclasses", std::move(roots));
  document.emplace_back("class_data", std::move(data));
  return Json(std::move(document)).dump();
}

std::string to_dot(const Serialized& graph) {
  const auto members = members_of(graph);
  std::vector<bool> is_root(graph.classes.size());
  for (const std::uint32_t root : graph.roots) is_root[root] = true;

  std::string dot = "digraph egraph {\n  compound=true\n  ordering=out\n  node [shape=box, style=rounded]\n";
  for (std::size_t eclass = 0; eclass < members.size(); ++eclass) {
    dot += fmt::format("  subgraph cluster_{} {{\n    label={}\n    style={}\n", eclass,
                       dot_string(graph.classes[eclass].id), is_root[eclass] ? "bold" : "dashed");
    for (const std::size_t node : members[eclass]) {
      dot += fmt::format("    n{} [label={}{}]\n", node, dot_string(graph.nodes[node].op),
                         graph.nodes[node].subsumed ? ", color=gray, fontcolor=gray" : "");
    }
    dot += "  }\n";
  }
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    const std::vector<std::uint32_t>& children = graph.nodes[node].children;
    for (std::size_t position = 0; position < children.size(); ++position) {
      // An edge cannot end at the box that it starts in, so one to the node's own class is drawn as a loop.
      const std::uint32_t child = children[position];
      const bool loop = child == graph.nodes[node].eclass;
      dot += fmt::format("  n{} -> n{} [taillabel=\"{}\"{}]\n", node, loop ? node : members[child].front(),
                         children.size() > 1 ? std::to_string(position) : "",
                         loop ? "" : fmt::format(", lhead=cluster_{}", child));
    }
  }
  return dot + "}\n";
}

}  // namespace tautomer::egraph
