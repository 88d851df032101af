#pragma once

#include <optional>
#include <span>
#include <vector>

#include "rules/context.hpp"

namespace tautomer::optimize {

/// One of the graphs that an e-graph holds.
struct GraphView {
  ir::Graph graph;
  /// The id of the exact term of each value.
  std::vector<ClassId> classes;
};

/// `source` with each node that is not multilinear replaced by a form that is, where its class has one: the slice of a
/// product by the product of a slice, say. That joins the products on both sides of the node into one contraction.
/// Empty if there is no such node.
std::optional<GraphView> multilinear_view(const ir::Graph& source, std::span<const ClassId> classes,
                                          const EGraphBuilder& builder);

}  // namespace tautomer::optimize
