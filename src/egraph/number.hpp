#pragma once

#include <boost/multiprecision/cpp_int.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// The numbers that leaves spell, and the arithmetic that operators name, for constant folding and for conditions.
namespace tautomer::egraph {

using Number =
    boost::multiprecision::number<boost::multiprecision::cpp_rational_backend, boost::multiprecision::et_off>;

/// A numerator or a denominator has at most this many bits, since a rule that squares a number would not stop.
inline constexpr std::size_t max_number_bits = 4096;

/// `-12`, `3/4`, `1.5` or `2e-3`.
std::optional<Number> read_number(std::string_view name);
/// An integer, or a fraction in lowest terms.
std::string write_number(const Number& number);
inline bool is_integer(const Number& number) { return denominator(number) == 1; }

enum class Arithmetic : std::uint8_t {
  none,
  add,
  subtract,
  multiply,
  divide,
  modulo,
  power,
  negate,
  abs,
  min,
  max,
  /// Comparisons give 1 or 0.
  less,
  at_most,
  greater,
  at_least,
  equal,
  unequal,
};

Arithmetic arithmetic_named(std::string_view name);

struct Evaluated {
  /// Nothing if the result is undefined, irrational, a matter of convention, or too large.
  std::optional<Number> value;
  bool is_too_large = false;
};

Evaluated evaluate(Arithmetic arithmetic, std::span<const Number* const> operands);

}  // namespace tautomer::egraph
