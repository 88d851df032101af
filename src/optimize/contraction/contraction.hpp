#pragma once

#include <cstdint>
#include <span>

#include "cost.hpp"
#include "tautomer/rewrite/tensor_egraph.hpp"

namespace tautomer::optimize {

/// Gathers each multilinear part of `source` into a sum of contractions, finds the cheapest order at each of `points`,
/// and adds those orders to `graph`, where they compete with every other form. `classes` has the class of each value.
/// Plain associativity would need O(n^4) matches for a chain of n matrices; this takes O(n^3) steps.
void add_contraction_orders(const ir::Graph& source, std::span<const rewrite::ClassId> classes,
                            rewrite::TensorEGraph& graph, std::span<const Point> points, std::int64_t op_cost,
                            egraph::Reason reason);

}  // namespace tautomer::optimize
