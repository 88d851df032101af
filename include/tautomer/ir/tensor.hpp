#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tautomer/ir/type.hpp"

namespace tautomer::ir {

/// Immutable numbers in row-major order and the machine's byte order. Copies share the bytes, which need not be
/// aligned: they may lie in a mapped file, and are then loaded only when read.
class Tensor {
 public:
  /// Both throw `Error` if the byte count does not fit the type and extents.
  Tensor(ElementType element, Extents extents, std::string bytes);
  /// `owner` keeps `bytes` alive.
  Tensor(ElementType element, Extents extents, std::string_view bytes, std::shared_ptr<const void> owner);

  /// Rounds to nearest, ties to even. For integer types the values must be whole and in range, or this throws `Error`.
  static Tensor of_reals(ElementType element, Extents extents, std::span<const double> values);
  /// Integer types keep the low bits.
  static Tensor of_integers(ElementType element, Extents extents, std::span<const std::int64_t> values);

  ElementType element() const { return element_; }
  const Extents& extents() const { return extents_; }
  Type type() const { return {element_, to_shape(extents_)}; }
  std::size_t element_count() const { return bytes_.size() / byte_width(element_); }
  std::string_view bytes() const { return bytes_; }

  /// One element of any type. Integers beyond 2^53 are rounded.
  double real_at(std::size_t index) const;
  /// One element of an integer or boolean type. A u64 keeps its bits.
  std::int64_t integer_at(std::size_t index) const;

  /// The same bytes under other extents.
  Tensor reshaped(Extents extents) const { return {element_, std::move(extents), bytes_, owner_}; }
  /// Whether there are elements, and all have the same bits.
  bool is_uniform() const;
  bool is_finite() const;

  /// Bit for bit.
  friend bool operator==(const Tensor& a, const Tensor& b);
  /// Reads only the first few elements.
  friend std::size_t hash_value(const Tensor& tensor);

 private:
  void check_byte_count() const;

  ElementType element_;
  Extents extents_;
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

/// The product of `extents`. Throws `Error` on overflow or a negative extent.
std::size_t element_count(const Extents& extents);

/// Conversions for `f16` and `bf16`. Narrowing rounds to nearest, ties to even.
float widen_half(ElementType type, std::uint16_t bits);
std::uint16_t narrow_to_half(ElementType type, double value);

}  // namespace tautomer::ir
