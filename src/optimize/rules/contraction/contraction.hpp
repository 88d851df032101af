#pragma once

#include <span>

#include "analysis/memory.hpp"
#include "tautomer/rewrite/tensor_egraph.hpp"
#include "tautomer/target/target.hpp"

namespace tautomer::optimize {

struct ContractionSetting {
  /// Where orders are to be cheapest.
  std::span<const SizePoint> points;
  const target::Target& target;
  egraph::Reason reason;
};

/// Reads each multilinear part of `source`, and of its `multilinear_view`, as a sum of einsums. It adds their cheapest
/// orders to `graph`, where they compete with every other form. `classes` has the class of each value, and `limit` may
/// be null. Plain associativity would need O(n^4) matches for a chain of n matrices; this takes O(n^3) steps.
void add_contraction_orders(const ir::Graph& source, std::span<const rewrite::ClassId> classes,
                            rewrite::TensorEGraph& graph, const ContractionSetting& setting, const MemoryLimit* limit);

}  // namespace tautomer::optimize
