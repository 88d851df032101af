#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>

#include "tautomer/ir/ranges.hpp"
#include "tautomer/ir/type.hpp"

// ONNX Runtime's `MatMul` fails, or leaves its result unwritten, for some shapes in which a size is 0. A new product
// that may have such a shape is written in another form, and that form is read back as the product.
namespace tautomer::onnx {

inline bool may_be_zero(const ir::Size& size, const ir::Ranges& ranges) {
  return size.is_constant() ? size == 0 : !ir::provably_at_most(1, size, ranges);
}

/// The `Einsum` equation for a tensor of rank 1 to 26 times a vector.
inline std::string vector_product_equation(std::size_t rank) {
  const std::string rows = std::string("abcdefghijlmnopqrstuvwxyz").substr(0, rank - 1);
  return rows + "k,k->" + rows;
}

/// The shapes to which two matrices or stacks of them must be expanded first. A batch axis must not broadcast to size
/// 0, nor the left operand at all if the inner size is 0. One matrix on the right is always safe.
inline std::array<ir::Shape, 2> safe_operand_shapes(const ir::Shape& a, const ir::Shape& b, const ir::Ranges& ranges) {
  const std::size_t rank = std::max(a.size(), b.size());
  const auto is_one = [](const ir::Size& size) { return size == 1; };
  if (b.size() <= a.size() && std::all_of(b.begin(), b.end() - 2, is_one)) return {a, b};
  const std::array given{a, b};
  std::array padded = given;
  for (ir::Shape& shape : padded) shape.insert(shape.begin(), rank - shape.size(), 1);
  const bool may_be_empty_sum = may_be_zero(a.back(), ranges);
  std::array safe = given;
  if (may_be_empty_sum) safe[0] = padded[0];
  for (std::size_t axis = 0; axis + 2 < rank; ++axis) {
    for (const std::size_t side : {0, 1}) {
      const ir::Size& other = padded[1 - side][axis];
      if (padded[side][axis] != 1 || !(may_be_zero(other, ranges) || (side == 0 && may_be_empty_sum))) continue;
      padded[side][axis] = other;
      safe[side] = padded[side];
    }
  }
  return safe;
}

}  // namespace tautomer::onnx
