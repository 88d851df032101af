#pragma once

#include "claim.hpp"

namespace tautomer::prove {

/// Whether the normal form proves `claim` for all sizes, with case splits on how they compare. False means unknown.
bool holds_in_every_case(const Claim& claim);

}  // namespace tautomer::prove
