#pragma once

#include "budget.hpp"
#include "graph.hpp"
#include "terms.hpp"

namespace tautomer::extract {

/// What follows from the classes that occur in every term of another class.
struct Needs {
  /// Classes that every solution has.
  std::vector<ClassIndex> classes;
  /// Nodes with a child that cannot do without the node's own class.
  std::vector<NodeIndex> circular;
};

/// Looks only at `candidates`, and at no more of them than the budget allows. The `removed` nodes must include all
/// that have a child without a term.
Needs find_needs(const Graph& graph, const std::vector<bool>& removed, const Terms& terms,
                 std::span<const ClassIndex> candidates, Budget& budget);

}  // namespace tautomer::extract
