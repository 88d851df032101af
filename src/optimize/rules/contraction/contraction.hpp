#pragma once

#include <span>

#include "analysis/sizes.hpp"
#include "tautomer/rewrite/tensor_egraph.hpp"
#include "tautomer/target/target.hpp"

namespace tautomer::optimize {

/// Reads each multilinear part of `source` as a sum of einsums, finds the cheapest order at each of `points`, and adds
/// those orders to `graph`, where they compete with every other form. `classes` has the class of each value. Plain
/// associativity would need O(n^4) matches for a chain of n matrices; this takes O(n^3) steps.
void add_contraction_orders(const ir::Graph& source, std::span<const rewrite::ClassId> classes,
                            rewrite::TensorEGraph& graph, std::span<const SizePoint> points,
                            const target::Target& target, egraph::Reason reason);

}  // namespace tautomer::optimize
