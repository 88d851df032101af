#pragma once

#include <cstdint>
#include <string>

#include "tautomer/eval/evaluate.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::testing {

/// A small `f64` graph with broadcasts, vectors, named sizes, weights, shared values and several outputs.
ir::Graph random_graph(std::uint64_t seed);

ir::Tensor random_tensor(const ir::Type& type, const ir::SizeValues& sizes, Random& random);
eval::Bindings random_inputs(const ir::Graph& graph, const ir::SizeValues& sizes, Random& random);

/// Whether `got` has the shape of `wanted`, and nearly its values where those are finite.
bool nearly_equal(const ir::Tensor& wanted, const ir::Tensor& got);

}  // namespace tautomer::testing
