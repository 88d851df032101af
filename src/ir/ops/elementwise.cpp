#include <cmath>
#include <numbers>

#include "families.hpp"

namespace tautomer::ir::ops {
namespace {

using enum Function;

Operator mapped(std::string name, Function function, std::size_t arity) {
  return {std::move(name), arity, arity, {}, [function](Definition& d, const Operation&) {
            return d.map(function, all_operands(d));
          }};
}

Operator activation(std::string name, StepId (*define)(Definition&, const Operation&),
                    std::vector<AttributeSpec> attributes = {}) {
  return {std::move(name), 1, 1, std::move(attributes), define, one_flop_a_result};
}

StepId scaled(Definition& d, StepId x, double factor) { return d.map(mul, {x, d.number(factor, x)}); }
StepId one_plus(Definition& d, StepId x) { return d.map(add, {x, d.number(1, x)}); }

StepId relu(Definition& d, const Operation& /*operation*/) { return d.map(maximum, {first, d.number(0, first)}); }

StepId leaky_relu(Definition& d, const Operation& operation) {
  const StepId is_negative = d.map(less, {first, d.number(0, first)});
  return d.map(select, {is_negative, scaled(d, first, operation.real("alpha")), first});
}

StepId elu(Definition& d, const Operation& operation) {
  const StepId tail = d.map(sub, {d.map(exp, {first}), d.number(1, first)});
  const StepId is_negative = d.map(less, {first, d.number(0, first)});
  return d.map(select, {is_negative, scaled(d, tail, operation.real("alpha")), first});
}

StepId selu(Definition& d, const Operation& operation) { return scaled(d, elu(d, operation), operation.real("gamma")); }

StepId clamped(Definition& d, StepId x, StepId low, StepId high) {
  return d.map(minimum, {d.map(maximum, {x, low}), high});
}

StepId clip(Definition& d, const Operation& /*operation*/) { return clamped(d, first, second, third); }

StepId ramp(Definition& d, double slope, double offset) {
  const StepId line = d.map(add, {scaled(d, first, slope), d.number(offset, first)});
  return clamped(d, line, d.number(0, first), d.number(1, first));
}

StepId hard_sigmoid(Definition& d, const Operation& operation) {
  return ramp(d, operation.real("alpha"), operation.real("beta"));
}

StepId hard_swish(Definition& d, const Operation& /*operation*/) { return d.map(mul, {first, ramp(d, 1.0 / 6, 0.5)}); }

StepId softsign(Definition& d, const Operation& /*operation*/) {
  return d.map(div, {first, one_plus(d, d.map(abs, {first}))});
}

StepId sigmoid(Definition& d, const Operation& /*operation*/) {
  return d.map(div, {d.number(1, first), one_plus(d, d.map(exp, {d.map(neg, {first})}))});
}

/// log(1 + exp(x)), in a form that does not overflow.
StepId softplus(Definition& d, const Operation& operation) {
  const StepId tail = d.map(exp, {d.map(neg, {d.map(abs, {first})})});
  return d.map(add, {relu(d, operation), d.map(log, {one_plus(d, tail)})});
}

StepId mish(Definition& d, const Operation& operation) {
  return d.map(mul, {first, d.map(tanh, {softplus(d, operation)})});
}

StepId gelu(Definition& d, const Operation& operation) {
  StepId gate;
  if (operation.flag("approximate")) {
    const StepId cube = d.map(mul, {d.map(mul, {first, first}), first});
    gate = d.map(tanh, {scaled(d, d.map(add, {first, scaled(d, cube, 0.044715)}), std::sqrt(2 / std::numbers::pi))});
  } else {
    gate = d.map(erf, {scaled(d, first, std::numbers::sqrt2 / 2)});
  }
  return d.map(mul, {scaled(d, first, 0.5), one_plus(d, gate)});
}

}  // namespace

std::vector<Operator> elementwise() {
  return {
      mapped("add", add, 2),
      mapped("sub", sub, 2),
      mapped("mul", mul, 2),
      mapped("div", div, 2),
      mapped("pow", pow, 2),
      mapped("maximum", maximum, 2),
      mapped("minimum", minimum, 2),
      mapped("equal", equal, 2),
      mapped("less", less, 2),
      mapped("where", select, 3),
      mapped("neg", neg, 1),
      mapped("abs", abs, 1),
      mapped("exp", exp, 1),
      mapped("log", log, 1),
      mapped("sqrt", sqrt, 1),
      mapped("tanh", tanh, 1),
      mapped("erf", erf, 1),
      mapped("sin", sin, 1),
      mapped("cos", cos, 1),
      activation("relu", relu),
      activation("leaky_relu", leaky_relu, {optional("alpha", AttributeKind::real, 0.01)}),
      activation("elu", elu, {optional("alpha", AttributeKind::real, 1.0)}),
      activation("selu", selu,
                 {optional("alpha", AttributeKind::real, double{1.6732632F}),
                  optional("gamma", AttributeKind::real, double{1.050701F})}),
      activation("hard_sigmoid", hard_sigmoid,
                 {optional("alpha", AttributeKind::real, 0.2), optional("beta", AttributeKind::real, 0.5)}),
      activation("hard_swish", hard_swish),
      activation("softsign", softsign),
      {"clip", 3, 3, {}, clip, one_flop_a_result},
      activation("sigmoid", sigmoid),
      activation("softplus", softplus),
      activation("mish", mish),
      activation("gelu", gelu, {optional("approximate", AttributeKind::flag, Size(0))}),
      {"cast",
       1,
       1,
       {{"to", AttributeKind::text}},
       [](Definition& d, const Operation& operation) {
         return d.cast(first, parse_element_type(operation.text("to")));
       }},
  };
}

}  // namespace tautomer::ir::ops
