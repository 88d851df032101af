#pragma once

#include "budget.hpp"
#include "graph.hpp"

// Bottom-up constructions. They take negative costs as 0.
namespace tautomer::extract {

/// A term for every class that has one.
struct Terms {
  Choice choice;
  /// No less than the term's cost with sharing. `infinite` where there is no term, or where the sum is too large.
  std::vector<Cost> cost;
  /// The classes that have a term, each after the children of its chosen node.
  std::vector<ClassIndex> order;
};

/// The cheapest trees under `costs`, without the `removed` nodes.
Terms tree_terms(const Graph& graph, std::span<const Cost> costs, const std::vector<bool>& removed = {});

/// Gives each class in turn the node whose term is cheapest, counting what its children's terms share once. Once the
/// budget is exhausted, the remaining nodes are priced as trees.
Terms shared_terms(const Graph& graph, Budget& budget);

/// A solution that follows `weights`, one for each node from 0 (shun) to 1 (take), as far as it can.
Solution guided_solution(const Graph& graph, std::span<const double> weights);

}  // namespace tautomer::extract
