// The laws of exponentials, logarithms and roots. A product is split only into factors whose signs are known, so each
// atom that is made is defined wherever the whole is.

#include <algorithm>

#include "forms.hpp"

namespace tautomer::prove {
namespace {

using ir::Function;

bool is_function(const Node& node, Function function) {
  return node.kind == Kind::function && node.tag == static_cast<std::int64_t>(function);
}

/// Of a positive size, with its small prime factors apart.
Formula log_of_size(Algebra& algebra, ir::Size size) {
  Formula total = Algebra::zero();
  const auto add = [&](const ir::Size& factor) {
    total = algebra.add(total, uninterpreted(algebra, Kind::function, Function::log, {algebra.constant(factor)}));
  };
  for (const int divisor : {2, 3, 5, 7}) {
    while (const std::optional<ir::Size> rest = ir::exact_quotient(size, divisor)) {
      size = *rest;
      add(divisor);
    }
  }
  if (size != 1) add(size);
  return total;
}

/// Of a positive atom.
Formula log_of_atom(Algebra& algebra, Formula atom) {
  const Node& node = algebra[atom];
  if (is_function(node, Function::exp)) return node.parts[0].formula;
  if (is_function(node, Function::sqrt)) return algebra.scale(logarithm(algebra, node.parts[0].formula), Ratio(1, 2));
  if (node.kind == Kind::inverse) return algebra.negate(logarithm(algebra, node.parts[0].formula));
  if (node.kind == Kind::power && signs(algebra, node.parts[0].formula).positive()) {
    return algebra.scale(logarithm(algebra, node.parts[0].formula), node.size);
  }
  if (node.kind == Kind::prod_over) {
    Formulas variables;
    const Formula body = open(algebra, atom, variables);
    if (signs(algebra, body).positive()) return sum_over(algebra, variables, logarithm(algebra, body));
  }
  return uninterpreted(algebra, Kind::function, Function::log, {atom});
}

/// exp(weight * log(x)) as a power of x, if it is one.
std::optional<Formula> undone_logarithm(Algebra& algebra, const Part& term) {
  const Node& node = algebra[term.formula];
  if (!is_function(node, Function::log) || !signs(algebra, node.parts[0].formula).positive()) return std::nullopt;
  if (const std::optional<std::int64_t> whole = small_integer(term.weight))
    return algebra.raise(node.parts[0].formula, *whole);
  const std::optional<std::int64_t> halves = small_integer(term.weight * 2);
  return halves ? std::optional(algebra.raise(square_root(algebra, node.parts[0].formula), *halves)) : std::nullopt;
}

}  // namespace

Formula exponential(Algebra& algebra, Formula exponent) {
  Formula powers = Algebra::one();
  Parts factors;
  for (const Part& term : algebra.terms(exponent)) {
    if (const std::optional<Formula> power = undone_logarithm(algebra, term)) {
      powers = algebra.multiply(powers, *power);
      continue;
    }
    Ratio power = term.weight.leans_negative() ? -1 : 1;
    if (small_integer(term.weight)) power = term.weight;
    const Formula unit = algebra.scale(term.formula, term.weight * *power.reciprocal());
    factors.push_back({uninterpreted(algebra, Kind::function, Function::exp, {unit}), power});
  }
  return algebra.multiply(powers, algebra.product(std::move(factors)));
}

Formula logarithm(Algebra& algebra, Formula value) {
  const Algebra::Nesting nesting(algebra);
  if (value == Algebra::zero()) return uninterpreted(algebra, Kind::function, Function::log, {value});
  const Factored parts = algebra.factor(value);
  const bool is_negative = parts.coefficient.leans_negative();
  const Ratio magnitude = is_negative ? -parts.coefficient : parts.coefficient;
  Formula total =
      algebra.subtract(log_of_size(algebra, magnitude.numerator()), log_of_size(algebra, magnitude.denominator()));
  Formula rest = is_negative ? algebra.negate(parts.primitive) : parts.primitive;
  for (const Part& factor : algebra.factors(parts.monomial)) {
    if (signs(algebra, factor.formula).positive()) {
      total = algebra.add(total, algebra.scale(log_of_atom(algebra, factor.formula), factor.weight));
    } else {
      rest = algebra.multiply(rest, algebra.product({factor}));
    }
  }
  return rest == Algebra::one() ? total
                                : algebra.add(total, uninterpreted(algebra, Kind::function, Function::log, {rest}));
}

Formula square_root(Algebra& algebra, Formula value) {
  if (value == Algebra::zero() || value == Algebra::one()) return value;
  const auto root = [&](Formula of) {
    return of == Algebra::one() ? of : uninterpreted(algebra, Kind::function, Function::sqrt, {of});
  };
  const Parts terms = algebra.terms(value);
  if (terms.size() > 1 || !terms[0].weight.signs().positive()) return root(value);
  Formula result = root(algebra.constant(terms[0].weight));
  for (const Part& factor : algebra.factors(terms[0].formula)) {
    const std::int64_t exponent = exponent_of(factor);
    if (exponent % 2 == 0) {
      const Formula magnitude = maximum(algebra, {factor.formula, algebra.negate(factor.formula)});
      result = algebra.multiply(result, algebra.raise(magnitude, exponent / 2));
    } else if (signs(algebra, factor.formula).nonnegative) {
      result = algebra.multiply(result, algebra.raise(root(factor.formula), exponent));
    } else {
      return root(value);
    }
  }
  return result;
}

}  // namespace tautomer::prove
