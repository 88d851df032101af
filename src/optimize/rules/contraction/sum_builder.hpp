#pragma once

#include "analysis/sizes.hpp"
#include "rules/contraction/einsum_reader.hpp"

namespace tautomer::optimize {

/// Adds `sum` to the e-graph as operators, each product in its cheapest order at `point`, and again with like terms
/// collected if it has any. Returns the class of each form that could be built, with the shape `type` has.
/// `most_elements` is as in `OrderProblem`.
std::vector<ClassId> build_sum(const EGraphBuilder& builder, const EinsumSum& sum, const ir::Type& type,
                               const SizePoint& point, const target::Target& target, double most_elements);

}  // namespace tautomer::optimize
