#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "bank.hpp"
#include "tautomer/synth/cluster.hpp"

namespace tautomer::synth {

/// Prepares the moves of the bank's next level, and returns the number of its candidates: each move on the best terms
/// of classes whose operators add up to the level, where an operand that occurs within the other is free.
std::uint64_t plan_level(Bank& bank);

/// Fingerprints the `planned` candidates, and returns those that fall to this rank, ordered by fingerprint and then
/// cheapest first. `proceed` is told now and then what part is done; all ranks must get the same answers from it, and
/// false abandons the level.
std::vector<Candidate> enumerate_level(const Bank& bank, std::uint64_t planned, Cluster& cluster,
                                       const std::function<bool(double)>& proceed);

}  // namespace tautomer::synth
