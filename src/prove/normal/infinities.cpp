#include "infinities.hpp"

namespace tautomer::prove {
namespace {

using ir::Function;

/// Conditions are formulas that are 1 or 0.
class ExtendedArithmetic {
 public:
  explicit ExtendedArithmetic(Algebra& algebra) : algebra_(algebra) {}

  ExtendedResult of(Function function, const Extended& a, const Extended& b, const Extended& c) {
    switch (function) {
      using enum Function;
      case add: return sum(a, b);
      case sub: return sum(a, negated(b));
      case mul: return product(a, b);
      case div: return quotient(a, b);
      case neg: return {negated(a)};
      case maximum: return {greater(a, b)};
      case minimum: return {negated(greater(negated(a), negated(b)))};
      case abs: return {{plain(abs, a.value), infinite(a)}};
      case equal:
        return {{plus(plus(times(a.above, b.above), times(a.below, b.below)),
                      if_finite(a, b, plain(equal, a.value, b.value)))}};
      case less:
        return {{plus(plus(times(a.below, unless(b.below)), times(finite(a), b.above)),
                      if_finite(a, b, plain(less, a.value, b.value)))}};
      case select: return {{chosen(a, b.value, c.value), chosen(a, b.above, c.above), chosen(a, b.below, c.below)}};
      case exp: return {{times(plain(exp, a.value), finite(a)), a.above}};
      case log:
      case sqrt: return from_zero(function, a);
      case tanh:
      case erf: return {{plus(plain(function, a.value), algebra_.subtract(a.above, a.below))}};
      case sin:
      case cos: return {{plain(function, a.value)}, is_positive(algebra_, infinite(a))};
      case floor:
      case round: return {{times(plain(function, a.value), finite(a)), a.above, a.below}};
      case pow:
      case remainder: break;
    }
    throw GiveUp();
  }

  ExtendedResult fold(ir::Fold how, const Formulas& variables, const Extended& body, Formula huge) {
    const auto somewhere = [&](Formula condition) {
      return algebra_.depends_on(condition, variables) ? is_positive(algebra_, sum_over(algebra_, variables, condition))
                                                       : condition;
    };
    switch (how) {
      case ir::Fold::sum:
        return settled({sum_over(algebra_, variables, body.value), somewhere(body.above), somewhere(body.below)});
      case ir::Fold::min: return {negated(fold(ir::Fold::max, variables, negated(body), huge).number)};
      case ir::Fold::max: {
        const Formula greatest = max_over(algebra_, variables, algebra_.subtract(body.value, times(huge, body.below)));
        const Formula above = somewhere(body.above);
        const Formula below = unless(somewhere(unless(body.below)));
        return {{times(greatest, times(unless(above), unless(below))), above, below}};
      }
      case ir::Fold::prod: break;
    }
    throw GiveUp();
  }

 private:
  Formula plus(Formula a, Formula b) { return algebra_.add(a, b); }
  Formula times(Formula a, Formula b) { return algebra_.multiply(a, b); }
  Formula unless(Formula condition) { return algebra_.subtract(Algebra::one(), condition); }
  Formula either(Formula a, Formula b) { return plus(a, times(unless(a), b)); }
  Formula plain(Function function, Formula a, Formula b = Algebra::zero()) {
    return apply(algebra_, function, a, b, b);
  }
  Formula chosen(const Extended& condition, Formula a, Formula b) {
    return apply(algebra_, Function::select, condition.value, a, b);
  }

  Formula infinite(const Extended& x) { return plus(x.above, x.below); }
  Formula finite(const Extended& x) { return unless(infinite(x)); }
  Formula if_finite(const Extended& a, const Extended& b, Formula value) {
    return times(times(finite(a), finite(b)), value);
  }
  Formula positive(const Extended& x) { return plus(x.above, is_positive(algebra_, x.value)); }
  Extended negated(const Extended& x) { return {algebra_.negate(x.value), x.below, x.above}; }

  /// Of a sum that may have met both infinities.
  ExtendedResult settled(const Extended& x) {
    return {{times(x.value, times(unless(x.above), unless(x.below))), x.above, x.below},
            is_positive(algebra_, times(x.above, x.below))};
  }

  ExtendedResult sum(const Extended& a, const Extended& b) {
    return settled({plus(a.value, b.value), either(a.above, b.above), either(a.below, b.below)});
  }

  /// An infinity with the sign of `a * b` where `is_infinite`, and else `value`.
  Extended signed_as(const Extended& a, const Extended& b, Formula is_infinite, Formula value) {
    const auto agree = [&](const Extended& x, const Extended& y) {
      return plus(times(positive(x), positive(y)), times(positive(negated(x)), positive(negated(y))));
    };
    return {value, times(is_infinite, agree(a, b)), times(is_infinite, agree(a, negated(b)))};
  }

  /// Where `x` is infinite and `y` is 0.
  Formula meets_zero(const Extended& x, const Extended& y) {
    return times(is_positive(algebra_, infinite(x)), is_zero(algebra_, plus(y.value, infinite(y))));
  }

  ExtendedResult product(const Extended& a, const Extended& b) {
    return {signed_as(a, b, either(infinite(a), infinite(b)), times(a.value, b.value)),
            plus(meets_zero(a, b), meets_zero(b, a))};
  }

  ExtendedResult quotient(const Extended& a, const Extended& b) {
    const Formula divisor = plus(b.value, infinite(b));
    return {
        signed_as(a, b, infinite(a), times(plain(Function::div, a.value, divisor), finite(b))),
        plus(poles(algebra_, Function::div, a.value, divisor), is_positive(algebra_, times(infinite(a), infinite(b))))};
  }

  Extended greater(const Extended& a, const Extended& b) {
    const Formula above = either(a.above, b.above);
    const Formula value =
        maximum(algebra_, {plus(a.value, times(a.below, b.value)), plus(b.value, times(b.below, a.value))});
    return {times(value, unless(above)), above, times(a.below, b.below)};
  }

  /// A function that is undefined below 0, and grows without bound.
  ExtendedResult from_zero(Function function, const Extended& a) {
    const Formula argument = plus(a.value, infinite(a));
    return {{times(plain(function, argument), finite(a)), a.above},
            plus(poles(algebra_, function, argument, argument), is_positive(algebra_, a.below))};
  }

  Algebra& algebra_;
};

}  // namespace

ExtendedResult apply(Algebra& algebra, Function function, const Extended& a, const Extended& b, const Extended& c) {
  if (!a.is_finite() || !b.is_finite() || !c.is_finite()) return ExtendedArithmetic(algebra).of(function, a, b, c);
  return {{apply(algebra, function, a.value, b.value, c.value)}, poles(algebra, function, a.value, b.value)};
}

ExtendedResult fold_over(Algebra& algebra, ir::Fold fold, const Formulas& variables, const Extended& body,
                         Formula huge) {
  if (!body.is_finite()) return ExtendedArithmetic(algebra).fold(fold, variables, body, huge);
  if (fold == ir::Fold::sum) return {{sum_over(algebra, variables, body.value)}};
  if (fold == ir::Fold::prod) return {{prod_over(algebra, variables, body.value)}};
  if (fold == ir::Fold::max) return {{max_over(algebra, variables, body.value)}};
  return {{algebra.negate(max_over(algebra, variables, algebra.negate(body.value)))}};
}

}  // namespace tautomer::prove
