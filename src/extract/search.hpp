#pragma once

#include "graph.hpp"
#include "tautomer/extract/extract.hpp"

namespace tautomer::extract {

struct Outcome {
  Solution best;
  /// No solution is cheaper.
  Cost bound = -infinite;
};

/// Improves on `start` by the greedy or the exact method. `cost_of_unit` converts costs for progress reports.
Outcome search(const Graph& graph, Solution start, const Options& options, double cost_of_unit);

}  // namespace tautomer::extract
