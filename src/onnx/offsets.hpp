#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "tautomer/ir/ranges.hpp"

namespace tautomer::onnx {

/// Where a bound of a forward `Slice` falls on an axis: a negative one counts from the end, and both are clamped.
/// Empty if its sign is unknown.
inline std::optional<ir::Size> clamped_offset(const ir::Size& bound, const ir::Size& length, const ir::Ranges& ranges) {
  // Exporters spell "to the end" as the largest number of 32 or of 64 bits.
  constexpr std::int64_t endless = std::numeric_limits<std::int32_t>::max();
  if (bound.is_constant() && !length.is_constant()) {
    if (bound.constant_part() >= endless) return length;
    if (bound.constant_part() <= -endless) return ir::Size(0);
  }
  if (bound == length || bound == 0) return bound;
  if (ir::provably_nonnegative(bound, ranges)) return ir::simplify(ir::minimum(bound, length), ranges);
  if (bound.is_constant() || ir::provably_at_most(bound, -1, ranges)) {
    return ir::simplify(ir::maximum(length + bound, 0), ranges);
  }
  return std::nullopt;
}

}  // namespace tautomer::onnx
