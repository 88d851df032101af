#pragma once

#include <vector>

#include "term_store.hpp"

namespace tautomer::synth {

/// Conjectures with two outputs, the smallest first. A term `S` has a *part* where one more operator on it equals a
/// term without some of its variables, as a slice of `matmul(a, concat(b, c))` equals `matmul(a, b)`. No rule of one
/// output can lead from a part to `S`. Two parts can, if they share a variable and have all between them.
std::vector<rewrite::Identity> joint_identities(const TermStore& store);

}  // namespace tautomer::synth
