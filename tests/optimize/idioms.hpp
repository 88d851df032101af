#pragma once

#include <cstdint>
#include <string>

#include "tautomer/eval/evaluate.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::testing {

/// The text of an `f32` graph of masks, guards, centring, rescaling and rounding, among layers that invite rewrites.
/// A value whose name starts with `exact` is meant to round just as it does.
std::string idiom_graph(std::uint64_t seed);

/// Each input is 0/1, saturated, offset or ordinary. An input whose name starts with `mask` is 0/1.
eval::Bindings hard_inputs(const ir::Graph& graph, Random& random);

}  // namespace tautomer::testing
