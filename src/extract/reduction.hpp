#pragma once

#include <optional>

#include "budget.hpp"
#include "graph.hpp"

namespace tautomer::extract {

/// A smaller graph whose solutions stand for solutions of a source graph that cost `offset` more.
struct Reduction {
  Graph graph;
  /// For each node, the source's.
  std::vector<NodeIndex> origins;
  /// The source's nodes for classes that need no search.
  std::vector<NodeIndex> settled;
  Cost offset = 0;

  /// Goes on to a reduction of `graph`.
  void extend(Reduction next);
  /// Writes a choice for `graph` into one for `source`.
  void lift(const Graph& source, const Choice& choice, Choice& lifted) const;
};

/// Drops the `removed` nodes, then whatever can go without changing the optimum. In the result every class has a term
/// and is reachable. Returns nothing if a root is left without a term.
std::optional<Reduction> reduce(const Graph& graph, const std::vector<bool>& removed, Budget& budget);

/// The parts of a graph that share no class, so that their optima add up. The smallest comes first.
std::vector<Reduction> split(const Graph& graph);

}  // namespace tautomer::extract
