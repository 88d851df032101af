#pragma once

#include <cstddef>

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::synth {

/// Whether the sides are well-formed and agree at the first `trials` assignments of sizes, with `lanes` samples each.
bool holds_on_samples(const rewrite::Identity& identity, std::size_t trials, std::size_t star_rank = 0);

}  // namespace tautomer::synth
