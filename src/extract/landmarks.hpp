#pragma once

#include "budget.hpp"
#include "graph.hpp"

namespace tautomer::extract {

/// A lower bound by the LM-cut method of classical planning. A landmark is a set of nodes of which every solution has
/// one, so its cheapest cost can be taken off all of them and added to the bound.
struct Landmarks {
  Cost bound = 0;
  /// By node: no solution that has it is cheaper.
  std::vector<Cost> bound_with;
  /// By node: the share of its cost that the landmarks took. Good solutions are made of nodes near 1.
  std::vector<double> weights;
  Lists sets;
};

/// Every class must have a term. The bound holds wherever the budget ends.
Landmarks find_landmarks(const Graph& graph, Budget& budget);

}  // namespace tautomer::extract
