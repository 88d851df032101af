#include <algorithm>
#include <bit>
#include <cmath>

#include "forms.hpp"

namespace tautomer::prove {
namespace {

using ir::Function;

/// Whole powers up to this are multiplied out.
constexpr std::int64_t max_exponent = 16;

std::optional<std::int64_t> small_exponent(const Algebra& algebra, Formula exponent) {
  const std::optional<Ratio> constant = algebra.as_constant(exponent);
  return constant ? small_integer(*constant) : std::nullopt;
}

/// 1 for a square root, and -1 for its reciprocal.
std::optional<std::int64_t> root_exponent(Algebra& algebra, Formula exponent) {
  const std::optional<std::int64_t> twice = small_exponent(algebra, algebra.scale(exponent, 2));
  return twice == 1 || twice == -1 ? twice : std::nullopt;
}

/// An odd or an even function, whose argument is given a sign that does not depend on how it was written.
Formula symmetric(Algebra& algebra, Function function, Formula a) {
  const bool is_even = function == Function::cos;
  if (a == Algebra::zero()) return is_even ? Algebra::one() : a;
  const Ratio sign = algebra.leading_coefficient(a).leans_negative() ? -1 : 1;
  return algebra.scale(uninterpreted(algebra, Kind::function, function, {algebra.scale(a, sign)}), is_even ? 1 : sign);
}

/// Where `divisor` is 0: where one of its factors is.
Formula zeros(Algebra& algebra, Formula divisor) {
  if (divisor == Algebra::zero()) return Algebra::one();
  if (signs(algebra, divisor).nonzero) return Algebra::zero();
  const Provenance* known = algebra.origin(divisor);
  if (known != nullptr && known->step == Provenance::Step::product && algebra.terms(divisor).size() > 1) {
    const Provenance origin = *known;
    return algebra.add(zeros(algebra, origin.first), zeros(algebra, origin.second));
  }
  const Factored parts = algebra.factor(divisor);
  Formula result = is_zero(algebra, parts.primitive);
  for (const Part& factor : algebra.factors(parts.monomial)) {
    if (factor.weight.leans_negative() || algebra[factor.formula].kind == Kind::inverse) continue;
    result = algebra.add(result, is_zero(algebra, factor.formula));
  }
  return result;
}

}  // namespace

std::optional<std::int64_t> small_integer(const Ratio& ratio) {
  const std::optional<std::int64_t> value = ratio.as_integer();
  return value && *value >= -max_exponent && *value <= max_exponent ? value : std::nullopt;
}

Formula uninterpreted(Algebra& algebra, Kind kind, Function function, const Formulas& operands) {
  return algebra.atom(kind, span_of(operands), static_cast<std::int64_t>(function));
}

Formula number(Algebra& algebra, double value) {
  if (!std::isfinite(value)) throw GiveUp();
  if (const std::optional<Ratio> ratio = short_decimal(value)) return algebra.constant(*ratio);
  const auto bits = std::bit_cast<std::int64_t>(std::abs(value));
  return algebra.scale(algebra.atom(Kind::constant, std::span<const Formula>(), bits), value < 0 ? -1 : 1);
}

Formula guarded(Algebra& algebra, Formula mask, Formula value) {
  if (mask == Algebra::zero() || value == Algebra::zero()) return Algebra::zero();
  return mask == Algebra::one() ? value : algebra.atom(Kind::guarded, span_of({mask, value}));
}

Formula apply(Algebra& algebra, Function function, Formula a, Formula b, Formula c) {
  switch (function) {
    case Function::add: return algebra.add(a, b);
    case Function::sub: return algebra.subtract(a, b);
    case Function::mul: return algebra.multiply(a, b);
    case Function::div: return algebra.multiply(a, algebra.raise(b, -1));
    case Function::neg: return algebra.negate(a);
    case Function::maximum: return maximum(algebra, {a, b});
    case Function::minimum: return minimum(algebra, {a, b});
    case Function::abs: return maximum(algebra, {a, algebra.negate(a)});
    case Function::equal: return is_zero(algebra, algebra.subtract(a, b));
    case Function::less: return is_positive(algebra, algebra.subtract(b, a));
    case Function::select: return algebra.add(c, algebra.multiply(a, algebra.subtract(b, c)));
    case Function::exp: return exponential(algebra, a);
    case Function::pow:
      if (const std::optional<std::int64_t> exponent = small_exponent(algebra, b)) {
        return algebra.raise(a, *exponent);
      }
      if (const std::optional<std::int64_t> exponent = root_exponent(algebra, b)) {
        return algebra.raise(apply(algebra, Function::sqrt, a, b, c), *exponent);
      }
      if (signs(algebra, a).positive()) return exponential(algebra, algebra.multiply(b, logarithm(algebra, a)));
      return uninterpreted(algebra, Kind::function, function, {a, b});
    case Function::sqrt: return square_root(algebra, a);
    case Function::log: return logarithm(algebra, a);
    case Function::tanh:
    case Function::erf:
    case Function::sin:
    case Function::cos:
    case Function::round: return symmetric(algebra, function, a);
    case Function::remainder: return uninterpreted(algebra, Kind::function, function, {a, b});
    case Function::floor: break;
  }
  return uninterpreted(algebra, Kind::function, function, {a});
}

void remember_provenance(Algebra& algebra, Formula value, Function function, Formula a, Formula b) {
  using enum Provenance::Step;
  if (function == Function::add) algebra.remember(value, {sum, a, b});
  if (function == Function::sub) algebra.remember(value, {difference, a, b});
  if (function == Function::mul) algebra.remember(value, {product, a, b});
  if (function == Function::div) algebra.remember(value, {quotient, a, b});
  if (function == Function::pow && small_exponent(algebra, b) == 2) algebra.remember(value, {product, a, a});
}

Formula without_denominators(Algebra& algebra, Formula value) {
  const Algebra::Nesting nesting(algebra);
  const Parts terms = algebra.terms(value);
  for (const Part& holder : terms) {
    for (const Part& factor : algebra.factors(holder.formula)) {
      const Node& node = algebra[factor.formula];
      if (node.kind != Kind::inverse || factor.weight.leans_negative()) continue;
      Formula cleared = Algebra::zero();
      for (const Part& term : terms) {
        const Parts factors = algebra.factors(term.formula);
        const bool divides = std::ranges::count(factors, factor.formula, &Part::formula) > 0;
        const Formula whole = algebra.sum({term});
        cleared = algebra.add(cleared, divides ? algebra.without(whole, {{factor.formula}})
                                               : algebra.multiply(whole, node.parts[0].formula));
      }
      return without_denominators(algebra, cleared);
    }
  }
  return value;
}

Formula poles(Algebra& algebra, Function function, Formula a, Formula b) {
  if (function == Function::div || function == Function::remainder) return zeros(algebra, b);
  if (function == Function::sqrt) return is_positive(algebra, algebra.negate(a));
  if (function == Function::log) return algebra.add(is_positive(algebra, algebra.negate(a)), zeros(algebra, a));
  if (function != Function::pow || signs(algebra, a).positive()) return Algebra::zero();
  if (const std::optional<std::int64_t> sign = root_exponent(algebra, b)) {
    const Formula root = apply(algebra, Function::sqrt, a, b, b);
    return algebra.add(poles(algebra, Function::sqrt, a, b), *sign < 0 ? zeros(algebra, root) : Algebra::zero());
  }
  const std::optional<std::int64_t> exponent = small_exponent(algebra, b);
  if (!exponent) return uninterpreted(algebra, Kind::is_pole, function, {a, b});
  return *exponent < 0 ? zeros(algebra, a) : Algebra::zero();
}

Formula support(Algebra& algebra, Formula poles) {
  if (poles == Algebra::zero()) return poles;
  Parts terms = algebra.terms(poles);
  for (Part& term : terms) term.weight = 1;
  return algebra.sum(std::move(terms));
}

}  // namespace tautomer::prove
