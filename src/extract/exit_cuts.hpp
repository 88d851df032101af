#pragma once

#include "budget.hpp"
#include "graph.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::extract {

/// Take any set of classes that holds `anchor`. If that is chosen, the set's lowest chosen class has a node with no
/// child in the set: an exit. So the exits' values add up to the anchor's at least. This forbids every cycle, and
/// also fractional solutions that pay half for a class which two half-chosen alternatives both need.
struct ExitCut {
  ClassIndex anchor;
  std::vector<NodeIndex> exits;
};

/// Some cuts that the nodes' `values` violate. If the values are whole and hold a cycle, there is at least one.
std::vector<ExitCut> find_exit_cuts(const Graph& graph, std::span<const double> values, Random& random, Budget& budget);

}  // namespace tautomer::extract
