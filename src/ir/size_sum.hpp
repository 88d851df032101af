#pragma once

#include <span>

#include "tautomer/ir/size.hpp"

namespace tautomer::ir {

/// Adds halves, since adding thousands of different sizes one by one takes quadratic time.
inline Size sum_of(std::span<const Size> sizes) {
  if (sizes.size() < 2) return sizes.empty() ? Size() : sizes.front();
  return sum_of(sizes.first(sizes.size() / 2)) + sum_of(sizes.subspan(sizes.size() / 2));
}

}  // namespace tautomer::ir
