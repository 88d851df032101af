#include <algorithm>

#include "binders.hpp"

namespace tautomer::prove {
namespace {

using ir::Size;

Formula sum_monomial(Algebra& algebra, Formulas variables, Formula monomial) {
  const Parts factors = algebra.factors(monomial);
  for (const Part& factor : factors) {
    if (algebra[factor.formula].kind == Kind::sum_over && exponent_of(factor) > 0 &&
        algebra.depends_on(factor.formula, variables)) {
      const Formula inner = open(algebra, factor.formula, variables);
      return sum_over(algebra, variables, algebra.multiply(algebra.without(monomial, {{factor.formula}}), inner));
    }
  }
  Few<Parts> groups = connected(algebra, variables, factors);
  for (std::size_t i = 1; i < groups.size(); ++i) {
    const Formula body = algebra.product(groups[i]);
    groups[0].push_back({bind(algebra, Kind::sum_over, used(algebra, variables, body), body)});
  }
  return algebra.scale(algebra.product(groups[0]), repeats(algebra, variables, monomial));
}

/// `factor` is an atom or a primitive polynomial.
Formula prod_factor(Algebra& algebra, const Formulas& variables, Formula factor) {
  const Node& node = algebra[factor];
  Formulas own = used(algebra, variables, factor);
  Formula once;
  if (own.empty()) {
    once = factor;
  } else if (node.kind == Kind::power) {
    once = power(algebra, prod_over(algebra, own, node.parts[0].formula), node.size);
  } else if (node.kind == Kind::inverse) {
    once = algebra.raise(prod_over(algebra, own, node.parts[0].formula), -1);
  } else if (node.kind == Kind::prod_over) {
    const Formula inner = open(algebra, factor, own);
    once = prod_over(algebra, own, inner);
  } else {
    once = bind(algebra, Kind::prod_over, own, factor);
  }
  return power(algebra, once, repeats(algebra, variables, factor));
}

/// `base` is an atom, a primitive polynomial, a prime or -1.
Formula power_factor(Algebra& algebra, Formula base, const Size& exponent) {
  const Node& node = algebra[base];
  if (base == Algebra::one() || is_indicator(node.kind)) return base;
  if (node.kind == Kind::power) return power_factor(algebra, node.parts[0].formula, node.size * exponent);
  // Splitting `2*m - 1` would divide by a base that may be 0.
  const auto is_plain = [](const ir::Monomial& monomial) {
    return monomial.coefficient > 0 && std::ranges::all_of(monomial.symbols, [](const ir::Symbol& symbol) {
             return symbol.kind() == ir::Symbol::Kind::named;
           });
  };
  if (exponent.constant_part() < 0 || !std::ranges::all_of(exponent.monomials(), is_plain)) {
    return algebra.atom(Kind::power, base, 0, exponent);
  }
  Formula result = algebra.raise(base, exponent.constant_part());
  for (const ir::Monomial& monomial : exponent.monomials()) {
    const Formula atom = algebra.atom(Kind::power, base, 0, Size(std::vector<ir::Monomial>{{monomial.symbols, 1}}));
    result = algebra.multiply(result, algebra.raise(atom, monomial.coefficient));
  }
  return result;
}

/// Of a positive size, with its small prime factors apart.
Formula power_size(Algebra& algebra, Size base, const Size& exponent) {
  Formula result = Algebra::one();
  for (const int prime : {2, 3, 5, 7}) {
    while (const std::optional<Size> rest = ir::exact_quotient(base, prime)) {
      base = *rest;
      result = algebra.multiply(result, power_factor(algebra, algebra.constant(prime), exponent));
    }
  }
  return algebra.multiply(result, power_factor(algebra, algebra.constant(base), exponent));
}

/// Applies a function that distributes over products to `value`. It raises a constant to the power `count`.
template <class OfFactor>
Formula multiplicatively(Algebra& algebra, Formula value, const Size& count, const OfFactor& of_factor) {
  if (value == Algebra::zero()) return value;
  const Factored parts = algebra.factor(value);
  const bool negative = parts.coefficient.leans_negative();
  const Ratio magnitude = negative ? -parts.coefficient : parts.coefficient;
  Formula result = algebra.multiply(power_size(algebra, magnitude.numerator(), count),
                                    algebra.raise(power_size(algebra, magnitude.denominator(), count), -1));
  if (negative) result = algebra.multiply(result, power_factor(algebra, algebra.constant(-1), count));
  for (const Part& factor : algebra.factors(parts.monomial)) {
    result = algebra.multiply(result, algebra.raise(of_factor(factor.formula), exponent_of(factor)));
  }
  return algebra.multiply(result, of_factor(parts.primitive));
}

}  // namespace

Formula sum_over(Algebra& algebra, const Formulas& variables, Formula body) {
  if (variables.empty()) return body;
  const Algebra::Nesting nesting(algebra);
  Formula total = Algebra::zero();
  for (const Part& term : algebra.terms(body)) {
    total = algebra.add(total, algebra.scale(sum_monomial(algebra, variables, term.formula), term.weight));
  }
  return total;
}

Formula prod_over(Algebra& algebra, const Formulas& variables, Formula body) {
  if (variables.empty()) return body;
  const Provenance* known = algebra.origin(body);
  if (known != nullptr && known->step == Provenance::Step::product && algebra.terms(body).size() > 1) {
    const Provenance origin = *known;
    return algebra.multiply(prod_over(algebra, variables, origin.first), prod_over(algebra, variables, origin.second));
  }
  return multiplicatively(algebra, body, repeats(algebra, variables, Algebra::one()),
                          [&](Formula factor) { return prod_factor(algebra, variables, factor); });
}

Formula power(Algebra& algebra, Formula base, const Size& exponent) {
  if (exponent == 1) return base;
  return multiplicatively(algebra, base, exponent,
                          [&](Formula factor) { return power_factor(algebra, factor, exponent); });
}

}  // namespace tautomer::prove
