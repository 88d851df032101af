// Operators whose result has the shape of their broadcast inputs.
#include <algorithm>
#include <cmath>
#include <limits>

#include "read/readers.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Operation;
using ir::Size;
using ir::ValueId;

void broadcast_inputs(NodeContext& context) {
  ir::Shape shape;
  for (std::size_t i = 0; i < context.inputs().size(); ++i) shape = broadcast_shape(context, shape, context.shape(i));
  context.set_shape(std::move(shape));
}

ElementType common_element(const NodeContext& context, std::size_t first = 0) {
  ElementType element = context.element(first);
  for (std::size_t i = first + 1; i < context.inputs().size(); ++i) {
    if (context.element(i) == ElementType::other) continue;
    if (element != ElementType::other && element != context.element(i)) context.reject("the element types differ");
    element = context.element(i);
  }
  return element;
}

ValueId scalar(NodeContext& context, ElementType element, double value) {
  return context.add_constant(ir::Tensor::of_reals(element, {}, std::span(&value, 1)));
}

auto unary(const char* name) {
  return [operation = Operation(name)](NodeContext& context) {
    if (!context.yield(operation, context.inputs())) keep_shape(context);
  };
}

/// Of any number of inputs, from left to right.
auto folded(const char* name) {
  return [operation = Operation(name)](NodeContext& context) {
    context.set_element(common_element(context));
    ValueId result =
        context.inputs().size() == 1 ? context.add(Operation("identity"), {context.input(0)}) : context.input(0);
    for (std::size_t i = 1; i < context.inputs().size(); ++i)
      result = context.add(operation, {result, context.input(i)});
    if (!context.yield(result)) broadcast_inputs(context);
  };
}

auto comparison(const char* name, std::size_t left) {
  return [operation = Operation(name), left](NodeContext& context) {
    context.set_element(ElementType::boolean);
    if (!context.yield(operation, {context.input(left), context.input(1 - left)})) broadcast_inputs(context);
  };
}

/// For an operator that the graph lacks, but that shape arithmetic needs: `compose` spells it with those that it has.
auto evaluated(ValueId (*compose)(NodeContext&, ValueId, ValueId), bool is_boolean) {
  return [=](NodeContext& context) {
    if (is_boolean) context.set_element(ElementType::boolean);
    broadcast_inputs(context);
    const std::size_t last = context.inputs().size() - 1;
    if (!context.contents(0) || !context.contents(last)) return;
    if (auto contents = context.contents_of(compose(context, context.input(0), context.input(last))))
      context.set_contents(*contents);
  };
}

ValueId choose(NodeContext& context, ValueId condition, ValueId a, ValueId b) {
  return context.add(Operation("where"), {condition, a, b});
}
ValueId either(NodeContext& context, ValueId a, ValueId b) { return choose(context, a, a, b); }
ValueId both(NodeContext& context, ValueId a, ValueId b) { return choose(context, a, b, a); }
ValueId negation(NodeContext& context, ValueId a, ValueId /*same*/) {
  return choose(context, a, scalar(context, ElementType::boolean, 0), scalar(context, ElementType::boolean, 1));
}
ValueId at_most(NodeContext& context, ValueId a, ValueId b) {
  if (is_float(context.element(0))) {
    return either(context, context.add(Operation("less"), {a, b}), context.add(Operation("equal"), {a, b}));
  }
  return negation(context, context.add(Operation("less"), {b, a}), {});
}
ValueId at_least(NodeContext& context, ValueId a, ValueId b) { return at_most(context, b, a); }

/// Without negative numbers, both kinds of remainder agree.
ValueId remainder(NodeContext& context, ValueId a, ValueId b) {
  const auto is_nonnegative = [&](std::size_t input) {
    const auto sizes = context.sizes(input);
    return sizes &&
           std::ranges::all_of(*sizes, [&](const Size& size) { return provably_nonnegative(size, context.ranges()); });
  };
  context.integer("fmod");
  if (!is_nonnegative(0) || !is_nonnegative(1)) return {};
  return context.add(Operation("sub"), {a, context.add(Operation("mul"), {context.add(Operation("div"), {a, b}), b})});
}

void rounding(NodeContext& context) {
  keep_shape(context);
  std::optional<Contents> contents = context.contents(0);
  if (!contents || !is_float(contents->element)) return;
  for (Size& value : contents->values) {
    value =
        held_real(context.op() == "Floor" ? std::floor(real_of(value)) : std::ceil(real_of(value)), contents->element);
  }
  context.set_contents(std::move(*contents));
}

void power(NodeContext& context) {
  constexpr double exact_in_every_float = 256;
  ValueId exponent = context.input(1);
  const ElementType element = context.element(0);
  if (const std::optional<ir::Tensor> data = context.constant(1);
      data && is_float(element) && is_integer(data->element()) && data->extents().empty() &&
      std::abs(data->real_at(0)) <= exact_in_every_float) {
    exponent = scalar(context, element, data->real_at(0));
  }
  if (!is_float(element) || !context.yield(Operation("pow"), {context.input(0), exponent})) broadcast_inputs(context);
}

void where(NodeContext& context) {
  context.set_element(common_element(context, 1));
  if (!context.yield(Operation("where"), context.inputs())) broadcast_inputs(context);
}

void reciprocal(NodeContext& context) {
  keep_shape(context);
  if (is_float(context.element(0)))
    context.yield(Operation("div"), {scalar(context, context.element(0), 1), context.input(0)});
}

/// For an operator whose attributes are real numbers, and have the same names and defaults in the graph.
auto activation(const char* name) {
  return [defaults = Operation(name)](NodeContext& context) {
    keep_shape(context);
    Operation operation = defaults;
    for (const ir::AttributeSpec& spec : defaults.op().attributes) {
      const auto fallback = static_cast<float>(defaults.real(spec.name));
      operation = operation.with(spec.name, context.real(spec.name).value_or(fallback));
    }
    context.yield(operation, context.inputs());
  };
}

void clip(NodeContext& context) {
  keep_shape(context);
  const ElementType element = context.element(0);
  const auto bound = [&](std::size_t index, std::string_view name, double sign) {
    if (context.has(index)) return context.shape(index).empty() ? context.input(index) : ValueId();
    if (element != ElementType::f32 && element != ElementType::f64) return ValueId();
    const bool is_double = element == ElementType::f64 && context.opset() >= 11;
    const double largest = is_double ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
    return scalar(context, element, context.real(name).value_or(sign * largest));
  };
  context.yield(Operation("clip"), {context.input(0), bound(1, "min", -1), bound(2, "max", 1)});
}

void gelu(NodeContext& context) {
  keep_shape(context);
  const std::string form = context.text("approximate").value_or("none");
  if (form != "none" && form != "tanh") return;
  context.yield(Operation("gelu", {{"approximate", Size(form == "tanh" ? 1 : 0)}}), context.inputs());
}

void cast(NodeContext& context) {
  context.set_element(ElementType::other);
  const ElementType to = element_of(context.integer("to").value_or(0));
  context.set_element(to);
  keep_shape(context);
  // These concern 8-bit floats alone.
  context.integer("saturate");
  context.text("round_mode");
  if (to != ElementType::other)
    context.yield(Operation("cast", {{"to", std::string(to_string(to))}}), context.inputs());
}

void identity(NodeContext& context) {
  keep_shape(context);
  context.yield(Operation("identity"), {context.input(0)});
}

void dropout(NodeContext& context) {
  context.set_element(context.opset() < 10 ? ElementType::other : ElementType::boolean, 1);
  context.set_shape(context.shape(0), 1);
  context.real("ratio");
  context.integer("seed");
  const std::optional<Contents> training = context.has(2) ? context.contents(2) : std::nullopt;
  if (context.has(2) && !(training && training->values == std::vector<Size>{0})) return keep_shape(context);
  identity(context);
}

auto with_element(ElementType element) {
  return [element](NodeContext& context) {
    context.set_element(element);
    keep_shape(context);
  };
}

void like_second_input(NodeContext& context) { with_element(context.element(1))(context); }

/// `attribute` gives the element type if it is there, and else input `index`.
auto converting(std::string_view attribute, std::size_t index) {
  return [=](NodeContext& context) {
    context.set_element(ElementType::other);
    const std::int64_t data_type = context.integer(attribute).value_or(0);
    const ElementType implied = context.has(index) ? context.element(index) : ElementType::u8;
    with_element(data_type != 0 ? element_of(data_type) : implied)(context);
  };
}

void dynamic_quantize(NodeContext& context) {
  context.set_type({ElementType::f32}, 1);
  context.set_type({ElementType::u8}, 2);
  with_element(ElementType::u8)(context);
}

}  // namespace

std::vector<Reader> elementwise_readers() {
  return {
      {"Add Sum", folded("add")},
      {"Sub", folded("sub")},
      {"Mul", folded("mul")},
      {"Div", folded("div")},
      {"Max", folded("maximum")},
      {"Min", folded("minimum")},
      {"Pow", power},
      {"Reciprocal", reciprocal},
      {"Equal", comparison("equal", 0)},
      {"Less", comparison("less", 0)},
      {"Greater", comparison("less", 1)},
      {"Where", where},
      {"Neg", unary("neg")},
      {"Abs", unary("abs")},
      {"Relu", unary("relu")},
      {"Exp", unary("exp")},
      {"Log", unary("log")},
      {"Sqrt", unary("sqrt")},
      {"Sigmoid", unary("sigmoid")},
      {"Tanh", unary("tanh")},
      {"Erf", unary("erf")},
      {"Sin", unary("sin")},
      {"Cos", unary("cos")},
      {"Softplus", unary("softplus")},
      {"Mish", unary("mish")},
      {"Softsign", unary("softsign")},
      {"HardSwish", unary("hard_swish")},
      {"LeakyRelu", activation("leaky_relu")},
      {"Elu", activation("elu")},
      {"Selu", activation("selu")},
      {"HardSigmoid", activation("hard_sigmoid")},
      {"Clip", clip},
      {"Gelu", gelu},
      {"Cast", cast},
      {"Identity", identity},
      {"Dropout", dropout, false},

      {"Not", evaluated(negation, true)},
      {"And", evaluated(both, true)},
      {"Or", evaluated(either, true)},
      {"LessOrEqual", evaluated(at_most, true)},
      {"GreaterOrEqual", evaluated(at_least, true)},
      {"Mod", evaluated(remainder, false)},
      {"Floor Ceil", rounding},

      {"Xor Mean BitShift BitwiseAnd BitwiseOr BitwiseXor", broadcast_inputs},
      {"Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cosh PRelu Round Shrink Sign Sinh Swish Tan ThresholdedRelu",
       keep_shape},
      {"com.microsoft.BiasGelu com.microsoft.FastGelu com.microsoft.Gelu com.microsoft.QuickGelu", keep_shape, false},
      {"IsInf IsNaN", with_element(ElementType::boolean)},
      {"CastLike", like_second_input},
      {"Bernoulli RandomNormalLike RandomUniformLike", converting("dtype", 0), false},
      {"QuantizeLinear com.microsoft.QuantizeLinear", converting("output_dtype", 2), false},
      {"DequantizeLinear com.microsoft.DequantizeLinear", converting("output_dtype", 1), false},
      {"DynamicQuantizeLinear", dynamic_quantize, false},
  };
}

}  // namespace tautomer::onnx
