#pragma once

#include <cstdint>

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::optimize {

/// What gets a plain name before the prover sees a graph's sizes.
enum class SizeNaming : std::uint8_t {
  factors,  ///< Each factor, so that the prover need not know what a convolution or a slice made of it.
  symbols,  ///< Each name, minimum and maximum, so that sums and quotients stay.
};

/// Whether an identity between parts of a graph holds at all sizes from 1. False if it is ill-formed.
bool is_provable(rewrite::Identity identity, SizeNaming naming);

}  // namespace tautomer::optimize
