#pragma once

#include <optional>

#include "claim.hpp"

namespace tautomer::prove {

struct Attempt {
  bool proved = false;
  /// After a failure: a size whose sign, were it known, might let the proof go on.
  std::optional<ir::Size> wish;
};

/// Compares the normal forms of an arbitrary element of each side, which have the same shape and meet their
/// `requirements`. Of `when` it knows only that `facts` are not negative. Throws `Overflow` for a coefficient.
Attempt compare_elements(const Claim& claim, std::span<const ir::Size> facts);

}  // namespace tautomer::prove
