#pragma once

#include <optional>
#include <vector>

#include "claim.hpp"

namespace tautomer::prove {

/// Claims that together imply `identity` for every number of starred axes: those in which each star has no axis or
/// one. That is enough where every step treats a star's axes as one block, which then acts as a single axis whose
/// length is their product. Empty if some step does not, as when it reverses them or counts an axis from the front.
std::optional<std::vector<Claim>> claims_for_all_ranks(const rewrite::Identity& identity);

/// The numbers of starred axes worth trying one by one, fewest first: enough to move every other axis past any place
/// that an attribute can name.
std::vector<std::vector<std::size_t>> rank_choices(const rewrite::Identity& identity);

/// Every way to give each star up to `most` axes. Empty if there are too many stars.
std::vector<std::vector<std::size_t>> all_rank_choices(const rewrite::Identity& identity, std::size_t most);

}  // namespace tautomer::prove
