#pragma once

#include "budget.hpp"
#include "graph.hpp"
#include "landmarks.hpp"
#include "terms.hpp"

namespace tautomer::extract {

/// Improves on `start` and on the landmarks' bound by branch and cut, with CBC. `bound_with` holds a bound for each
/// node as `Landmarks` does, and is raised where the relaxation allows, though not beyond the cost of the result.
/// A proof of optimality holds to a billionth of the cost.
Outcome branch_and_cut(const Graph& graph, const Terms& terms, const Landmarks& landmarks, Solution start,
                       std::vector<Cost>& bound_with, Budget& budget);

}  // namespace tautomer::extract
