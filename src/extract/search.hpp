#pragma once

#include "graph.hpp"
#include "tautomer/extract/extract.hpp"

namespace tautomer::extract {

/// Improves on `start` by the greedy or the exact method. `unit` converts costs for progress reports.
Outcome search(const Graph& graph, Solution start, const Options& options, double unit);

}  // namespace tautomer::extract
