#pragma once

#include "budget.hpp"
#include "graph.hpp"
#include "landmarks.hpp"

namespace tautomer::extract {

/// Looks for the best solution that costs less than `limit`. Each step fixes or drops a node of a root, then reduces,
/// splits and bounds by landmarks afresh. If the budget lasts, the bound meets the solution's cost, or else `limit`.
Outcome branch_and_reduce(const Graph& graph, const Landmarks& landmarks, Cost limit, Budget& budget);

}  // namespace tautomer::extract
