#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tautomer/support/stop.hpp"
#include "tautomer/synth/cluster.hpp"
#include "term_store.hpp"

namespace tautomer::synth {

/// Prepares the productions of the store's next level, and returns the number of its candidates: each production on the
/// best terms of classes whose operators add up to the level, where an operand that occurs within the other is free.
std::uint64_t plan_level(TermStore& store);

/// Fingerprints the `planned` candidates, and returns those that fall to this rank, ordered by fingerprint and then
/// cheapest first. `proceed` is told now and then what part is done; all ranks must get the same answers from it, and
/// false abandons the level. Once `stop` is requested, candidates are missing.
std::vector<Candidate> enumerate_level(const TermStore& store, std::uint64_t planned, Cluster& cluster,
                                       const Stop& stop, const std::function<bool(double)>& proceed);

}  // namespace tautomer::synth
