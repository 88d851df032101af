#pragma once

#include "budget.hpp"
#include "graph.hpp"
#include "terms.hpp"

// Each function returns a solution that is no dearer than `start`. Every class of the graph must be in `terms`.
namespace tautomer::extract {

/// Changes one node at a time while that pays. Then tries every kick, until none pays or the cost is down to `goal`.
/// A kick forces a node in or a shared class out, whatever that costs, and lets the classes nearby adapt: so it finds
/// changes that pay only together.
Solution polish(const Graph& graph, const Terms& terms, const Solution& start, Cost goal, Budget& budget);

/// Simulated annealing over random kicks, until the budget is exhausted or the cost is down to `goal`.
Solution anneal(const Graph& graph, const Terms& terms, const Solution& start, Cost goal, std::uint64_t seed,
                Budget& budget);

/// Goes back to the nodes of `preferred` wherever that costs nothing.
Solution prefer(const Graph& graph, const Solution& start, const Choice& preferred, Budget& budget);

}  // namespace tautomer::extract
