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
/// Unless it `keeps_axes`, a form for activations beside weights is given only if its star absorbs an axis.
std::vector<Identity> widen(const Identity& identity, bool keeps_axes = false);

// These take a proved identity and return a proved one, which has it as an instance.

/// With starred axes wherever it allows them, before, between and after those that it acts on. Of an identity that has
/// at most the star of `widen`.
Identity for_any_axis(const Identity& identity);
/// With variables for its permutations, if it has any and allows that. Of an identity without stars.
std::optional<Identity> for_any_permutation(const Identity& identity);
/// With variables for real attributes, and names for the sizes, strides, pads and groups of windows.
Identity for_any_attribute(Identity identity);
/// With the bounds of its slices from 0.
Identity for_any_offset(Identity identity);

}  // namespace tautomer::synth
