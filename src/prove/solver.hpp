#pragma once

#include <span>

#include "claim.hpp"
#include "tautomer/prove/prove.hpp"

namespace tautomer::prove {

/// Asks Z3 whether the sides can differ, for any real values, at each of a few small sizes. The sides must have equal
/// shapes and meet their `requirements` at the claims' `size_samples`. A counterexample's variables have no names.
Verdict solve_bounded(std::span<const Claim> claims, const Stop& stop);

}  // namespace tautomer::prove
