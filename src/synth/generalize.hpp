#pragma once

#include <vector>

#include "identities.hpp"

namespace tautomer::synth {

/// A most general form of a normalized identity that still holds on samples. Subterms and constants become variables,
/// uses of one variable become different ones, and sizes that agree by coincidence get names of their own.
/// Telling shared subterms apart may lengthen a side, up to `max_ops` operators.
Identity generalize(Identity identity, std::size_t max_ops);

/// The forms of an identity with leading axes `*B` that the prover accepts for all sizes; possibly none. Each has the
/// identity as an instance.
std::vector<Identity> widen(const Identity& identity);

}  // namespace tautomer::synth
