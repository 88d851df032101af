// Elementwise operators that round, compare or choose.
#include <limits>

#include "expression.hpp"
#include "families.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::ir::ops {
namespace {

using Scalar = const Expression&;

Operator of_one(std::string name, Expression (*define)(Scalar)) {
  const auto steps = [define](Definition& d, const Operation&) -> StepId { return define({d, first}); };
  return {std::move(name), 1, 1, {}, steps, one_flop_a_result};
}

Operator of_two(std::string name, Expression (*define)(Scalar, Scalar)) {
  const auto steps = [define](Definition& d, const Operation&) -> StepId { return define({d, first}, {d, second}); };
  return {std::move(name), 2, 2, {}, steps, one_flop_a_result};
}

Expression truth(Scalar x) {
  if (x.element() != ElementType::boolean) throw Error("needs bool");
  return x;
}

Expression sign(Scalar x) {
  const Expression unit = (x > 0).cast(x.element()) - (x < 0).cast(x.element());
  return is_float(x.element()) ? choose(x.equals(x), unit, x) : unit;
}

/// With the sign of the divisor.
Expression floored_remainder(Scalar a, Scalar b) {
  const Expression rest = a % b;
  return choose(rest.equals(0), rest, choose((rest < 0).equals(b < 0), rest, rest + b));
}

Expression at_most(Scalar a, Scalar b) { return is_float(a.element()) ? choose(a < b, a < b, a.equals(b)) : !(b < a); }

Expression is_infinite(Scalar x) {
  if (!is_float(x.element())) throw Error("needs floating-point numbers");
  return x.map(Function::abs).equals(std::numeric_limits<double>::infinity());
}

}  // namespace

std::vector<Operator> logic() {
  return {
      of_one("floor", [](Scalar x) { return x.map(Function::floor); }),
      of_one("ceil", [](Scalar x) { return -(-x).map(Function::floor); }),
      of_one("round", [](Scalar x) { return x.map(Function::round); }),
      of_one("sign", sign),
      of_two("mod", floored_remainder),
      of_two("fmod", [](Scalar a, Scalar b) { return a % b; }),
      of_two("prelu", [](Scalar x, Scalar slope) { return choose(x < 0, x * slope, x); }),
      of_two("less_equal", at_most),
      of_one("isnan", [](Scalar x) { return !x.equals(x); }),
      of_one("isinf", is_infinite),
      of_one("logical_not", [](Scalar x) { return !truth(x); }),
      of_two("logical_and", [](Scalar a, Scalar b) { return choose(a, b, a); }),
      of_two("logical_or", [](Scalar a, Scalar b) { return choose(a, a, b); }),
      of_two("logical_xor", [](Scalar a, Scalar b) { return !truth(a).equals(b); }),
  };
}

}  // namespace tautomer::ir::ops
