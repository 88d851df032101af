#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "conjecture.hpp"
#include "tautomer/synth/cluster.hpp"

namespace tautomer::synth {

/// The result of `test` for each number below `count`, on every rank. Ranks take turns at the numbers. Results always
/// travel as text, so that one process sees exactly what several would.
std::vector<ConjectureResult> test_across_ranks(Cluster& cluster, const ir::OperatorTable& operators, std::size_t count,
                                                const std::function<ConjectureResult(std::size_t)>& test);

}  // namespace tautomer::synth
