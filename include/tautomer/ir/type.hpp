#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/ir/size.hpp"

namespace tautomer::ir {

/// `other` is anything that only opaque operators handle: strings, 8-bit floats, sequences, or an unknown type.
enum class ElementType : std::uint8_t { f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, boolean, other };

constexpr bool is_float(ElementType type) {
  return type == ElementType::f16 || type == ElementType::bf16 || type == ElementType::f32 || type == ElementType::f64;
}
constexpr bool is_integer(ElementType type) {
  return !is_float(type) && type != ElementType::boolean && type != ElementType::other;
}
constexpr bool is_unsigned(ElementType type) {
  return type == ElementType::u8 || type == ElementType::u16 || type == ElementType::u32 || type == ElementType::u64;
}
/// 0 for `other`.
std::size_t byte_width(ElementType type);
/// "f32", "bool" and so on.
std::string_view to_string(ElementType type);
/// Throws `Error` for an unknown name.
ElementType parse_element_type(std::string_view name);

using Shape = std::vector<Size>;
/// A shape with every size known.
using Extents = std::vector<std::int64_t>;

inline constexpr std::size_t max_rank = 32;

struct Type {
  ElementType element = ElementType::f32;
  Shape shape;
  /// False where not even the rank is known; `shape` is then empty.
  bool ranked = true;

  std::size_t rank() const { return shape.size(); }
  /// Whether operators other than opaque ones accept it.
  bool is_modelled() const { return ranked && element != ElementType::other; }

  friend bool operator==(const Type&, const Type&) = default;
  friend std::size_t hash_value(const Type& type);
};

/// NumPy's broadcasting. Empty unless each pair of sizes is equal as polynomials or has the constant 1 in it.
std::optional<Shape> broadcast(const Shape& a, const Shape& b);
/// Empty unless every size is constant.
std::optional<Extents> constant_extents(const Shape& shape);
Extents evaluate(const Shape& shape, const SizeValues& values);
Shape substitute(const Shape& shape, const Substitution& substitution);
inline Shape to_shape(const Extents& extents) { return {extents.begin(), extents.end()}; }

/// `[batch, 4]`
std::string to_string(const Shape& shape);
/// `f32[batch, 4]`, or `f32[...]` if the rank is unknown.
std::string to_string(const Type& type);

}  // namespace tautomer::ir
