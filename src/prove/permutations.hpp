#pragma once

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::prove {

/// Whether an identity that holds where its permutations move nothing holds for all of them.
///
/// Think of the axes of a starred name as labelled. A transposition among them changes no labelled tensor, and neither
/// does it change what an operator does that treats them as a block, unless that reshapes them. So it is enough that
/// operands which meet, and the two results, have the labels in the same order: that the same permutations were applied
/// to them, one after the other. Throws an `Error` without a place if a side is ill-formed.
bool permutes_alike(const rewrite::Identity& identity);

}  // namespace tautomer::prove
