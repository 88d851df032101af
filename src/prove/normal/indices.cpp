#include <algorithm>

#include "forms.hpp"

namespace tautomer::prove {
namespace {

using ir::Size;

/// The greatest value of an index atom.
Size greatest(const Algebra& algebra, Formula atom) {
  const Node& node = algebra[atom];
  if (!is_index_atom(node.kind)) throw GiveUp();
  if (node.kind != Kind::quotient) return node.size - 1;
  const Size high = bounds(algebra, node.parts[0].formula).high;
  return ir::exact_quotient(high + 1, node.size).value_or(high + 1) - 1;
}

/// A quotient that cancels what monomials of `dividend` it can with the first monomial of `divisor`.
Size leading_quotient(const Size& dividend, const Size& divisor) {
  const Size leading = divisor.is_constant() ? divisor : Size(std::vector{divisor.monomials().front()});
  Size quotient = divisor.is_constant() ? ir::floor_div(dividend.constant_part(), divisor) : 0;
  for (const ir::Monomial& monomial : dividend.monomials()) {
    quotient += ir::exact_quotient(Size(std::vector{monomial}), leading).value_or(0);
  }
  return quotient;
}

}  // namespace

Bounds bounds(const Algebra& algebra, Formula index) {
  Bounds result;
  for (const Part& term : algebra.terms(index)) {
    const Size& weight = term.weight.numerator();
    if (term.formula == Algebra::one()) {
      result.low += weight;
      result.high += weight;
    } else if (never_negative(weight)) {
      result.high += weight * greatest(algebra, term.formula);
    } else {
      throw GiveUp();
    }
  }
  return result;
}

std::pair<Size, Size> divide_sizes(const Size& dividend, const Size& divisor) {
  if (const std::optional<Size> exact = ir::exact_quotient(dividend, divisor)) return {*exact, 0};
  const Size quotient = leading_quotient(dividend, divisor);
  const Size remainder = dividend - quotient * divisor;
  if (never_negative(remainder)) return {quotient, remainder};
  if (never_negative(remainder + divisor)) return {quotient - 1, remainder + divisor};
  return {0, dividend};
}

Division divide_index(Algebra& algebra, Formula index, const Size& divisor) {
  if (divisor == 1) return {index, Algebra::zero(), Algebra::zero()};
  Parts whole;
  Parts rest;
  for (const Part& term : algebra.terms(recombine(algebra, index))) {
    if (term.formula == Algebra::one()) {
      auto [quotient, remainder] = divide_sizes(term.weight.numerator(), divisor);
      whole.push_back({term.formula, std::move(quotient)});
      rest.push_back({term.formula, std::move(remainder)});
    } else if (std::optional<Size> quotient = ir::exact_quotient(term.weight.numerator(), divisor)) {
      whole.push_back({term.formula, std::move(*quotient)});
    } else {
      rest.push_back(term);
    }
  }
  const Formula quotient = algebra.sum(std::move(whole));
  const Formula remainder = algebra.sum(std::move(rest));
  const Bounds range = bounds(algebra, remainder);
  if (!never_negative(range.low)) throw GiveUp();
  if (always_less(range.high, divisor)) return {quotient, remainder, Algebra::zero()};
  return {algebra.add(quotient, algebra.atom(Kind::quotient, remainder, 0, divisor)),
          algebra.atom(Kind::remainder, remainder, 0, divisor), remainder};
}

Formula recombine(Algebra& algebra, Formula index) {
  for (const Part& term : algebra.terms(index)) {
    const Node& node = algebra[term.formula];
    if (node.kind != Kind::remainder) continue;
    const Formula dividend = node.parts[0].formula;
    const Formula quotient = algebra.atom(Kind::quotient, dividend, 0, node.size);
    if (algebra.coefficient(index, quotient) != term.weight * node.size) continue;
    const Formula pair = algebra.sum({{term.formula}, {quotient, node.size}});
    return recombine(algebra, algebra.add(index, algebra.scale(algebra.subtract(dividend, pair), term.weight)));
  }
  return index;
}

Formula is_within(Algebra& algebra, Formula index, const Size& length) {
  const Bounds range = bounds(algebra, index);
  if (never_negative(range.low) && always_less(range.high, length)) return Algebra::one();
  if (length == 0 || always_less(range.high, 0) || never_negative(range.low - length)) return Algebra::zero();
  return algebra.atom(Kind::is_within, index, 0, length);
}

}  // namespace tautomer::prove
