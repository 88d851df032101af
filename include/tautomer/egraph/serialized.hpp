#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tautomer/egraph/egraph.hpp"

namespace tautomer::egraph {

/// An e-graph as plain data, as the egraph-serialize JSON format holds it. Classes are referred to by their position
/// in `classes`. Nodes keep the order of the file, and classes that of their first nodes.
///
/// ```
/// Language language;
/// EGraph graph;
/// const std::vector roots{graph.add(parse_term("(f x)", language))};
/// graph.rebuild();
/// const std::string json = to_json(serialize(graph, roots, [&](Op op) { return std::string(language.name(op)); }));
/// EGraph again;
/// deserialize(parse_serialized(json, "f.json"), again, [&](std::string_view name) { return language.op(name); });
/// assert(again.node_count() == 2);
/// ```
struct Serialized {
  struct Node {
    std::string id;
    std::string op;
    std::uint32_t eclass = 0;
    /// Classes, although the file names a node of each.
    std::vector<std::uint32_t> children;
    double cost = 1;
    bool subsumed = false;
  };

  struct Class {
    std::string id;
    /// The members of its `class_data` whose values are strings, such as "type".
    std::vector<std::pair<std::string, std::string>> data;
  };

  std::vector<Node> nodes;
  /// Each has at least one node.
  std::vector<Class> classes;
  /// As the file lists them, repeats included.
  std::vector<std::uint32_t> roots;
};

/// Throws an `Error` that names `file` and the place or the node at fault. A root that names no class is one.
Serialized parse_serialized(std::string_view text, const std::string& file);
Serialized read_serialized(const std::string& path);

std::string to_json(const Serialized& graph);
/// A Graphviz drawing, with a box around each class.
std::string to_dot(const Serialized& graph);

/// A rebuilt e-graph, with `name` for its operators. Every node costs 1.
Serialized serialize(const EGraph& graph, std::span<const ClassId> roots, const std::function<std::string(Op)>& name);

/// Adds every node to `graph`, with `op` for its operator, and rebuilds. Returns the id of each class. Costs are
/// dropped. Throws an `Error` if a class holds no finite term.
std::vector<ClassId> deserialize(const Serialized& source, EGraph& graph,
                                 const std::function<Op(std::string_view)>& op);

}  // namespace tautomer::egraph
