// Converts between an e-graph and its plain form.
#include "tautomer/egraph/serialized.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tautomer/support/error.hpp"

namespace tautomer::egraph {

Serialized serialize(const EGraph& graph, std::span<const ClassId> roots, const std::function<std::string(Op)>& name) {
  Serialized result;
  std::vector<std::uint32_t> positions(graph.id_bound());
  for (const ClassId id : graph.classes()) {
    positions[id.index()] = static_cast<std::uint32_t>(result.classes.size());
    result.classes.push_back({.id = std::to_string(id.index())});
  }
  result.nodes.reserve(graph.node_count());
  for (const ClassId id : graph.classes()) {
    std::size_t number = 0;
    for (const bool subsumed : {false, true}) {
      for (const Node node : subsumed ? graph.subsumed_nodes(id) : graph.nodes(id)) {
        result.nodes.push_back({.id = fmt::format("{}.{}", id.index(), number++),
                                .op = name(node.op),
                                .eclass = positions[id.index()],
                                .subsumed = subsumed});
        for (const ClassId child : node.children) result.nodes.back().children.push_back(positions[child.index()]);
      }
    }
    if (number == 0)
      throw Error(fmt::format("class {} cannot be written, since all its nodes were removed", id.index()));
  }
  for (const ClassId root : roots) result.roots.push_back(positions[graph.find(root).index()]);
  return result;
}

std::vector<ClassId> deserialize(const Serialized& source, EGraph& graph,
                                 const std::function<Op(std::string_view)>& op) {
  // A node can be added once each of its children has a node.
  std::vector<std::vector<std::size_t>> users(source.classes.size());
  std::vector<std::size_t> children_left;
  std::vector<std::size_t> ready;
  for (std::size_t node = 0; node < source.nodes.size(); ++node) {
    for (const std::uint32_t child : source.nodes[node].children) users[child].push_back(node);
    children_left.push_back(source.nodes[node].children.size());
    if (children_left.back() == 0) ready.push_back(node);
  }

  std::vector<ClassId> ids(source.classes.size());
  std::vector<ClassId> children;
  for (std::size_t next = 0; next < ready.size(); ++next) {
    const Serialized::Node& node = source.nodes[ready[next]];
    children.clear();
    for (const std::uint32_t child : node.children) children.push_back(ids[child]);
    const ClassId id = graph.add(op(node.op), children);
    if (node.subsumed) graph.subsume({op(node.op), children});
    if (ids[node.eclass].valid()) {
      graph.merge(ids[node.eclass], id);
      continue;
    }
    ids[node.eclass] = id;
    for (const std::size_t user : users[node.eclass]) {
      if (--children_left[user] == 0) ready.push_back(user);
    }
  }
  graph.rebuild();
  if (const auto empty = std::ranges::find(ids, ClassId()); empty != ids.end()) {
    const std::string& id = source.classes[static_cast<std::size_t>(empty - ids.begin())].id;
    throw Error(fmt::format("class {} holds no finite term", quote(id)));
  }
  return ids;
}

}  // namespace tautomer::egraph
