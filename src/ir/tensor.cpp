#include "tautomer/ir/tensor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>
#include <cstring>
#include <limits>

#include "tautomer/support/error.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::ir {
namespace {

static_assert(std::endian::native == std::endian::little, "narrow integers are stored as the low bytes of wide ones");

template <class T>
T load(std::string_view bytes, std::size_t index) {
  T value{};
  std::memcpy(&value, bytes.data() + (index * sizeof(T)), sizeof(T));
  return value;
}

/// The bits of an element of a float type.
std::uint64_t float_bits(ElementType element, double value) {
  if (element == ElementType::f64) return std::bit_cast<std::uint64_t>(value);
  if (element == ElementType::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return narrow_to_half(element, value);
}

std::uint64_t whole_bits(ElementType element, double value) {
  const int bits = element == ElementType::boolean ? 1 : 8 * static_cast<int>(byte_width(element));
  const bool is_signed = is_integer(element) && !is_unsigned(element);
  const double end = std::ldexp(1.0, is_signed ? bits - 1 : bits);
  if (value != std::trunc(value) || value >= end || value < (is_signed ? -end : 0)) {
    throw Error(fmt::format("{} is no value of type {}", value, to_string(element)));
  }
  return is_signed ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) : static_cast<std::uint64_t>(value);
}

template <class BitsAt>
Tensor pack(ElementType element, Extents extents, std::size_t count, const BitsAt& bits_at) {
  const std::size_t width = byte_width(element);
  std::string bytes(count * width, '\0');
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t bits = bits_at(i);
    std::memcpy(&bytes[i * width], &bits, width);
  }
  return {element, std::move(extents), std::move(bytes)};
}

/// Whether no element has all the bits of `exponent` set.
template <class Bits>
bool exponents_are_finite(std::string_view bytes, Bits exponent) {
  bool finite = true;
  for (std::size_t i = 0; i < bytes.size() / sizeof(Bits); ++i) finite &= (load<Bits>(bytes, i) & exponent) != exponent;
  return finite;
}

struct HalfFormat {
  int fraction_bits;
  int bias;
  unsigned infinity;
};

HalfFormat half_format(ElementType type) {
  return type == ElementType::f16 ? HalfFormat{10, 15, 0x7c00} : HalfFormat{7, 127, 0x7f80};
}

}  // namespace

Tensor::Tensor(ElementType element, Extents extents, std::string bytes)
    : element_(element), extents_(std::move(extents)) {
  auto owned = std::make_shared<const std::string>(std::move(bytes));
  bytes_ = *owned;
  owner_ = std::move(owned);
  check_byte_count();
}

Tensor::Tensor(ElementType element, Extents extents, std::string_view bytes, std::shared_ptr<const void> owner)
    : element_(element), extents_(std::move(extents)), owner_(std::move(owner)), bytes_(bytes) {
  check_byte_count();
}

void Tensor::check_byte_count() const {
  const std::size_t width = byte_width(element_);
  if (width == 0 || bytes_.size() % width != 0 || bytes_.size() / width != ir::element_count(extents_)) {
    throw Error(fmt::format("{} bytes of data do not fit {}", bytes_.size(), to_string(type())));
  }
}

Tensor Tensor::of_reals(ElementType element, Extents extents, std::span<const double> values) {
  return pack(element, std::move(extents), values.size(), [&](std::size_t i) {
    return is_float(element) ? float_bits(element, values[i]) : whole_bits(element, values[i]);
  });
}

Tensor Tensor::of_integers(ElementType element, Extents extents, std::span<const std::int64_t> values) {
  return pack(element, std::move(extents), values.size(), [&](std::size_t i) -> std::uint64_t {
    if (element == ElementType::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(values[i]));
    if (is_float(element)) return float_bits(element, static_cast<double>(values[i]));
    return element == ElementType::boolean ? (values[i] != 0 ? 1 : 0) : static_cast<std::uint64_t>(values[i]);
  });
}

double Tensor::real_at(std::size_t index) const {
  if (element_ == ElementType::f32) return load<float>(bytes_, index);
  if (element_ == ElementType::f64) return load<double>(bytes_, index);
  if (is_float(element_)) return widen_half(element_, load<std::uint16_t>(bytes_, index));
  if (element_ == ElementType::u64) return static_cast<double>(load<std::uint64_t>(bytes_, index));
  return static_cast<double>(integer_at(index));
}

std::int64_t Tensor::integer_at(std::size_t index) const {
  assert(!is_float(element_));
  const std::size_t width = byte_width(element_);
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes_.data() + (index * width), width);
  if (element_ == ElementType::boolean) return bits != 0 ? 1 : 0;
  const std::size_t unused = is_unsigned(element_) ? 0 : 64 - (8 * width);
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

bool Tensor::is_uniform() const {
  const std::size_t width = byte_width(element_);
  return !bytes_.empty() && bytes_.substr(width) == bytes_.substr(0, bytes_.size() - width);
}

bool Tensor::is_finite() const {
  if (element_ == ElementType::f32) return exponents_are_finite<std::uint32_t>(bytes_, 0x7f800000);
  if (element_ == ElementType::f64) return exponents_are_finite<std::uint64_t>(bytes_, 0x7ff0000000000000);
  return !is_float(element_) ||
         exponents_are_finite(bytes_, static_cast<std::uint16_t>(half_format(element_).infinity));
}

bool operator==(const Tensor& a, const Tensor& b) {
  return a.element_ == b.element_ && a.extents_ == b.extents_ &&
         (a.bytes_.data() == b.bytes_.data() || a.bytes_ == b.bytes_);
}

std::size_t hash_value(const Tensor& tensor) {
  constexpr std::size_t bytes_read = 256;
  std::uint64_t hash = std::hash<std::string_view>()(tensor.bytes_.substr(0, bytes_read));
  for (const std::int64_t extent : tensor.extents_) hash = mix(hash, static_cast<std::uint64_t>(extent));
  return mix(hash, static_cast<std::uint64_t>(tensor.element_));
}

std::size_t element_count(const Extents& extents) {
  if (std::ranges::any_of(extents, [](std::int64_t extent) { return extent < 0; })) {
    throw Error(fmt::format("the shape {} has a negative size", to_string(to_shape(extents))));
  }
  if (std::ranges::count(extents, 0) != 0) return 0;
  Size count = 1;
  for (const std::int64_t extent : extents) count *= extent;
  return static_cast<std::size_t>(count.constant_part());
}

float widen_half(ElementType type, std::uint16_t bits) {
  if (type == ElementType::bf16) return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16U);
  const std::uint32_t sign = (bits & 0x8000U) << 16U;
  const std::uint32_t moved = (bits & 0x7fffU) << 13U;
  if ((bits & 0x7c00U) == 0x7c00U) return std::bit_cast<float>(sign | 0x7f800000U | moved);
  // The product moves the exponent from a bias of 15 to one of 127, subnormal numbers included.
  return std::bit_cast<float>(sign | moved) * 0x1p112F;
}

std::uint16_t narrow_to_half(ElementType type, double value) {
  const HalfFormat format = half_format(type);
  const unsigned sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return static_cast<std::uint16_t>(sign | format.infinity | (1U << (format.fraction_bits - 1)));
  const double magnitude = std::abs(value);
  if (magnitude >= std::ldexp(1.0, format.bias + 1)) return static_cast<std::uint16_t>(sign | format.infinity);
  const int exponent = std::max(magnitude == 0 ? -format.bias : std::ilogb(magnitude), 1 - format.bias);
  // The significand's leading 1 adds to the exponent field, and so does a carry from rounding.
  const auto significand =
      static_cast<unsigned>(std::nearbyint(std::ldexp(magnitude, format.fraction_bits - exponent)));
  const auto field = static_cast<unsigned>(exponent + format.bias - 1);
  return static_cast<std::uint16_t>(sign | ((field << format.fraction_bits) + significand));
}

}  // namespace tautomer::ir
