#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>

#include "tautomer/ir/type.hpp"

namespace tautomer::onnx {

/// The `Einsum` equation of a matrix product, in which no axis broadcasts: one of size 1 is summed away instead.
/// Empty where the letters do not suffice.
inline std::optional<std::string> matmul_equation(const ir::Shape& a, const ir::Shape& b) {
  constexpr std::size_t most_axes = 10;
  const std::size_t rank = std::max({a.size(), b.size(), std::size_t{2}});
  if (a.empty() || b.empty() || rank > most_axes) return std::nullopt;
  std::string left;
  std::string right;
  std::string result;
  for (std::size_t from_end = rank; from_end > 2; --from_end) {
    const ir::Size* of_a = from_end <= a.size() ? &a[a.size() - from_end] : nullptr;
    const ir::Size* of_b = from_end <= b.size() ? &b[b.size() - from_end] : nullptr;
    const bool differ = of_a != nullptr && of_b != nullptr && *of_a != *of_b;
    const auto shared = static_cast<char>('a' + (rank - from_end));
    const auto unit = static_cast<char>('p' + (rank - from_end));
    if (of_a != nullptr) left += differ && *of_a == 1 ? unit : shared;
    if (of_b != nullptr) right += differ && *of_b == 1 ? unit : shared;
    result += shared;
  }
  const std::string rows = a.size() > 1 ? "m" : "";
  const std::string columns = b.size() > 1 ? "n" : "";
  return left + rows + "k," + right + "k" + columns + "->" + result + rows + columns;
}

}  // namespace tautomer::onnx
