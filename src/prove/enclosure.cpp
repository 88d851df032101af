#include "enclosure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "tautomer/ir/tensor.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::prove {
namespace {

using ir::Function;
using State = Enclosure::State;

constexpr std::uint64_t prime = (std::uint64_t{1} << 61U) - 1;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double exact_integers = 0x1p53;
/// The relative error allowed for in the C library's functions: some fifty times what it documents.
constexpr double library_error = 1e-14;

const Enclosure unknown{-infinity, infinity, std::nullopt, State::perhaps_undefined};
const Enclosure undefined{-infinity, infinity, std::nullopt, State::undefined};

std::uint64_t residue_of(std::int64_t value) {
  constexpr auto modulus = static_cast<std::int64_t>(prime);
  return static_cast<std::uint64_t>(value % modulus + modulus) % prime;
}

std::uint64_t times(std::uint64_t a, std::uint64_t b) {
  const auto product = static_cast<__uint128_t>(a) * b;
  return (static_cast<std::uint64_t>(product >> 61U) + (static_cast<std::uint64_t>(product) & prime)) % prime;
}

std::uint64_t to_the(std::uint64_t base, std::uint64_t exponent) {
  std::uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1U, base = times(base, base)) {
    if ((exponent & 1U) != 0) result = times(result, base);
  }
  return result;
}

bool is_point(const Enclosure& x) { return x.low == x.high; }
bool is_whole(const Enclosure& x) {
  return is_point(x) && x.low == std::trunc(x.low) && std::abs(x.low) < exact_integers;
}

/// An interval from ends that are right to within `error` times their size.
Enclosure widened(double low, double high, double error = 0x1p-51) {
  const auto slack = [&](double end) { return std::abs(end) * error + std::numeric_limits<double>::min(); };
  return {std::isfinite(low) ? low - slack(low) : -infinity, std::isfinite(high) ? high + slack(high) : infinity};
}

Enclosure negated(const Enclosure& x) {
  return {-x.high, -x.low, x.residue ? std::optional((prime - *x.residue) % prime) : std::nullopt};
}

Enclosure sum(const Enclosure& a, const Enclosure& b) {
  const double low = a.low + b.low;
  const bool exact = is_point(a) && is_point(b) && low - a.low == b.low && low - b.low == a.low;
  Enclosure result = exact ? Enclosure{low, low} : widened(low, a.high + b.high);
  if (a.residue && b.residue) result.residue = (*a.residue + *b.residue) % prime;
  return result;
}

Enclosure product(const Enclosure& a, const Enclosure& b) {
  if ((is_point(a) && a.low == 0) || (is_point(b) && b.low == 0)) return {0, 0, 0};
  const std::array ends{a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
  Enclosure result{-infinity, infinity};
  // The error of a very small product would itself underflow.
  if (is_point(a) && is_point(b) && std::abs(ends[0]) > 0x1p-900 && std::fma(a.low, b.low, -ends[0]) == 0) {
    result = {ends[0], ends[0]};
  } else if (std::ranges::all_of(ends, [](double end) { return std::isfinite(end); })) {
    result = widened(std::ranges::min(ends), std::ranges::max(ends));
  }
  if (a.residue && b.residue) result.residue = times(*a.residue, *b.residue);
  return result;
}

Enclosure reciprocal(const Enclosure& x) {
  if (x.low <= 0 && x.high >= 0) return is_point(x) ? undefined : unknown;
  const double high = 1 / x.low;
  Enclosure result = is_point(x) && std::fma(high, x.low, -1) == 0 ? Enclosure{high, high} : widened(1 / x.high, high);
  if (x.residue.value_or(0) != 0) result.residue = to_the(*x.residue, prime - 2);
  return result;
}

Enclosure quotient(const Enclosure& a, const Enclosure& b) {
  const Enclosure inverse = reciprocal(b);
  return inverse.state == State::defined ? product(a, inverse) : inverse;
}

Enclosure greater_of(const Enclosure& a, const Enclosure& b) {
  if (a.low >= b.high || b.low >= a.high) return a.low >= b.high ? a : b;
  return {std::max(a.low, b.low), std::max(a.high, b.high), a.residue == b.residue ? a.residue : std::nullopt};
}

Enclosure truth(bool certainly, bool certainly_not) {
  return certainly || certainly_not ? EnclosureArithmetic::integer(certainly ? 1 : 0) : Enclosure{0, 1};
}

Enclosure increasing(double (*function)(double), const Enclosure& x) {
  return widened(function(x.low), function(x.high), library_error);
}

/// For a function whose slope is at most 1.
Enclosure gentle(double (*function)(double), const Enclosure& x) {
  const double reach = (x.high - x.low) * 2 + library_error;
  return widened(function(x.low) - reach, function(x.low) + reach);
}

Enclosure logarithm(const Enclosure& x) {
  if (x.low <= 0) return x.high <= 0 ? undefined : unknown;
  return increasing(std::log, x);
}

Enclosure square_root(const Enclosure& x) {
  if (x.low < 0) return x.high < 0 ? undefined : unknown;
  return is_point(x) && (x.low == 0 || x.low == 1) ? x : increasing(std::sqrt, x);
}

Enclosure power(const Enclosure& base, const Enclosure& exponent) {
  if (is_whole(exponent) && std::abs(exponent.low) <= 64) {
    Enclosure result = EnclosureArithmetic::integer(1);
    for (int i = 0; i < std::abs(exponent.low); ++i) result = product(result, base);
    return exponent.low < 0 ? reciprocal(result) : result;
  }
  if (base.low > 0) return increasing(std::exp, product(exponent, logarithm(base)));
  const bool is_fraction = std::ceil(exponent.low) > exponent.high;
  return base.high < 0 && is_fraction ? undefined : unknown;
}

/// Any other interval holds a real number, even if its ends have overflowed.
bool is_infinite(const Enclosure& x) { return is_point(x) && std::isinf(x.low); }

/// An infinity times a number of the sign of `factor`.
Enclosure scaled_infinity(const Enclosure& x, const Enclosure& factor) {
  if (factor.low > 0 || factor.high < 0) return factor.low > 0 ? x : negated(x);
  return is_point(factor) ? undefined : unknown;
}

/// Where an operand is infinite; empty for the functions that only compare and negate.
std::optional<Enclosure> at_infinity(Function function, const Enclosure& a, const Enclosure& b) {
  const bool both = is_infinite(a) && is_infinite(b);
  switch (function) {
    using enum Function;
    case add: return both && a.low != b.low ? undefined : is_infinite(a) ? a : b;
    case sub: return at_infinity(add, a, negated(b));
    case mul: return is_infinite(a) ? scaled_infinity(a, b) : scaled_infinity(b, a);
    case div: return both ? undefined : is_infinite(a) ? scaled_infinity(a, b) : EnclosureArithmetic::integer(0);
    case exp: return a.low > 0 ? a : EnclosureArithmetic::integer(0);
    case log:
    case sqrt: return a.low > 0 ? a : undefined;
    case tanh:
    case erf: return EnclosureArithmetic::integer(a.low > 0 ? 1 : -1);
    case sin:
    case cos: return undefined;
    case floor:
    case round: return a;
    case pow:
    case remainder: return unknown;
    default: return std::nullopt;
  }
}

Enclosure choose(const Enclosure& condition, const Enclosure& a, const Enclosure& b) {
  if (condition.state != State::defined) return condition;
  if (is_point(condition)) return condition.low != 0 ? a : b;
  if (a.state != State::defined || b.state != State::defined || is_infinite(a) || is_infinite(b)) return unknown;
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.residue == b.residue ? a.residue : std::nullopt};
}

/// Rounding keeps order, so the ends bound the result.
Enclosure rounded(const Enclosure& x, ir::ElementType element) {
  const auto round = [&](double value) -> double {
    if (element != ir::ElementType::f32) return ir::widen_half(element, ir::narrow_to_half(element, value));
    return std::abs(value) < 1e38 ? static_cast<float>(value) : infinity;
  };
  const Enclosure result{round(x.low), round(x.high)};
  if (!std::isfinite(result.low) || !std::isfinite(result.high)) return unknown;
  return is_point(x) && result.low == x.low ? x : result;
}

/// For a function that rounds to a whole number.
Enclosure whole(double (*function)(double), const Enclosure& x) {
  const Enclosure ends{function(x.low), function(x.high)};
  return is_whole(ends) ? EnclosureArithmetic::integer(static_cast<std::int64_t>(ends.low)) : ends;
}

Enclosure remainder_of(const Enclosure& a, const Enclosure& b) {
  if (!is_point(a) || !is_point(b)) return unknown;
  if (b.low == 0) return undefined;
  const Enclosure rest{std::fmod(a.low, b.low), std::fmod(a.low, b.low)};
  return is_whole(rest) ? EnclosureArithmetic::integer(static_cast<std::int64_t>(rest.low)) : rest;
}

}  // namespace

bool certainly_differ(const Enclosure& a, const Enclosure& b) {
  if (a.state == State::perhaps_undefined || b.state == State::perhaps_undefined) return false;
  if (a.state != b.state) return true;
  return a.high < b.low || b.high < a.low || (a.residue && b.residue && a.residue != b.residue);
}

std::string to_string(const Enclosure& number) {
  if (number.state != State::defined) return "undefined";
  if (is_point(number)) return fmt::format("{}", number.low + 0.0);
  if (number.residue == 0U && number.low <= 0 && number.high >= 0) return "0";
  const double middle = number.low / 2 + number.high / 2;
  return std::isfinite(middle) ? fmt::format("about {:.12g}", middle) : "beyond the range of f64";
}

Enclosure EnclosureArithmetic::integer(std::int64_t value) {
  const auto real = static_cast<double>(value);
  Enclosure result = std::abs(real) < exact_integers ? Enclosure{real, real} : widened(real, real);
  result.residue = residue_of(value);
  return result;
}

Enclosure EnclosureArithmetic::number(double value) {
  if (std::isnan(value)) return undefined;
  if (std::isinf(value)) return {value, value};
  if (is_whole({value, value})) return integer(static_cast<std::int64_t>(value));
  // Such a number has at most 15 digits, so it is its own shortest decimal. 2^53 is the inverse of 2^8.
  if (const double scaled = value * 256; std::abs(value) < 1e7 && scaled == std::trunc(scaled)) {
    return {value, value, times(residue_of(static_cast<std::int64_t>(scaled)), std::uint64_t{1} << 53U)};
  }
  const Decimal decimal = shortest_decimal(value);
  const std::uint64_t ten = decimal.exponent < 0 ? to_the(10, prime - 2) : 10;
  Enclosure result = widened(value, value);
  result.residue =
      times(residue_of(decimal.digits), to_the(ten, static_cast<std::uint64_t>(std::abs(decimal.exponent))));
  return result;
}

Enclosure EnclosureArithmetic::apply(Function function, const Enclosure& a, const Enclosure& b, const Enclosure& c) {
  if (function != Function::select && (a.state != State::defined || b.state != State::defined)) {
    return a.state > b.state ? a : b;
  }
  if (is_infinite(a) || is_infinite(b)) {
    if (const std::optional<Enclosure> limit = at_infinity(function, a, b)) return *limit;
  }
  switch (function) {
    case Function::add: return sum(a, b);
    case Function::sub: return sum(a, negated(b));
    case Function::mul: return product(a, b);
    case Function::div: return quotient(a, b);
    case Function::maximum: return greater_of(a, b);
    case Function::minimum: return negated(greater_of(negated(a), negated(b)));
    case Function::pow: return power(a, b);
    case Function::equal: return truth(is_point(a) && is_point(b) && a.low == b.low, certainly_differ(a, b));
    case Function::less: return truth(a.high < b.low, a.low >= b.high);
    case Function::select: return choose(a, b, c);
    case Function::neg: return negated(a);
    case Function::abs: return greater_of(a, negated(a));
    case Function::exp: return increasing(std::exp, a);
    case Function::log: return logarithm(a);
    case Function::sqrt: return square_root(a);
    case Function::tanh: return increasing(std::tanh, a);
    case Function::erf: return increasing(std::erf, a);
    case Function::sin: return gentle(std::sin, a);
    case Function::floor: return whole(std::floor, a);
    case Function::round: return whole(std::nearbyint, a);
    case Function::remainder: return remainder_of(a, b);
    case Function::cos: break;
  }
  return gentle(std::cos, a);
}

Enclosure EnclosureArithmetic::cast(const Enclosure& x, ir::ElementType from, ir::ElementType to) {
  if (x.state != State::defined || from == to || from == ir::ElementType::boolean || to == ir::ElementType::f64)
    return x;
  if (to == ir::ElementType::boolean) return truth(x.low > 0 || x.high < 0, is_point(x) && x.low == 0);
  if (ir::is_float(to)) return rounded(x, to);
  // Every integer type holds these.
  const bool is_small = x.high < 128 && x.low > (ir::is_unsigned(to) ? -1 : -128);
  return is_small && std::trunc(x.low) == std::trunc(x.high) ? integer(static_cast<std::int64_t>(x.low)) : unknown;
}

std::int64_t EnclosureArithmetic::index(const Enclosure& x) {
  if (!is_whole(x)) throw Error("an index is not known exactly");
  return static_cast<std::int64_t>(x.low);
}

}  // namespace tautomer::prove
