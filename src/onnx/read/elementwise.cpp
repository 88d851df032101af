// Operators whose result has the shape of their broadcast inputs.
#include <algorithm>
#include <cmath>
#include <limits>

#include "read/chain.hpp"
#include "read/kernel.hpp"
#include "read/readers.hpp"
#include "tautomer/eval/evaluate.hpp"
#include "tautomer/support/error.hpp"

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
  context.count_flops();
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

auto unary(const char* name) {
  return [operation = Operation(name)](NodeContext& context) {
    if (!context.yield(operation, context.inputs())) keep_shape_and_count(context);
  };
}

/// Of any number of inputs, from left to right.
auto folded(const char* name) {
  return [operation = Operation(name)](NodeContext& context) {
    context.set_element(common_element(context));
    ValueId result =
        context.inputs().size() == 1 ? context.add(Operation("identity"), {context.input(0)}) : context.input(0);
    for (std::size_t i = 1; i < context.inputs().size(); ++i)
      result = context.add_broadcasting(operation, {result, context.input(i)});
    if (!context.yield(result)) broadcast_inputs(context);
  };
}

auto comparison(const char* name, std::size_t left) {
  return [operation = Operation(name), left](NodeContext& context) {
    context.set_element(ElementType::boolean);
    if (!context.yield(context.add_broadcasting(operation, {context.input(left), context.input(1 - left)})))
      broadcast_inputs(context);
  };
}

void mean_of_inputs(NodeContext& context) {
  broadcast_inputs(context);
  ValueId total = context.input(0);
  for (std::size_t i = 1; i < context.inputs().size(); ++i) total = input_term(context, i) + total;
  yield_whole(context, Term{context, total} / static_cast<double>(context.inputs().size()));
}

void remainder(NodeContext& context) {
  const auto is_nonnegative = [&](std::size_t input) {
    const auto sizes = context.sizes(input);
    return sizes &&
           std::ranges::all_of(*sizes, [&](const Size& size) { return provably_nonnegative(size, context.ranges()); });
  };
  // Without negative numbers both kinds agree, and shape arithmetic can follow the simpler.
  const bool truncates = context.integer("fmod").value_or(0) != 0 || (is_nonnegative(0) && is_nonnegative(1));
  if (!context.yield(input_term(context, 0).map(truncates ? "fmod" : "mod", context.input(1))))
    broadcast_inputs(context);
}

/// A kernel that combines two integer tensors, which broadcast.
void combine_integers(NodeContext& context, std::function<std::int64_t(std::int64_t, std::int64_t)> combine) {
  broadcast_inputs(context);
  const Operation widen("broadcast_to", {{"shape", context.outputs().front().type.shape}});
  set_kernel(
      context, Rounding::none, [widen, combine = std::move(combine)](std::span<const ir::Tensor> inputs) -> Tensors {
        const ir::Tensor left = eval::evaluate(widen, inputs.first(1));
        Integers values = integers_of(left);
        std::ranges::transform(values, integers_of(eval::evaluate(widen, inputs.last(1))), values.begin(), combine);
        return {ir::Tensor::of_integers(left.element(), left.extents(), values)};
      });
}

template <class Combine>
void bitwise(NodeContext& context) {
  combine_integers(context, Combine());
}

void bit_shift(NodeContext& context) {
  const bool is_left = context.text("direction") == "LEFT";
  const auto bits = static_cast<std::int64_t>(8 * byte_width(context.element(0)));
  combine_integers(context, [=](std::int64_t value, std::int64_t by) {
    if (by < 0 || by >= bits) throw Error("the shift is out of range");
    const auto word = static_cast<std::uint64_t>(value);
    return static_cast<std::int64_t>(is_left ? word << static_cast<unsigned>(by) : word >> static_cast<unsigned>(by));
  });
}

/// Run-times go through floating point, and so agree only on small results.
std::int64_t integer_power(std::int64_t base, std::int64_t exponent) {
  const double power = std::pow(static_cast<double>(base), static_cast<double>(exponent));
  if (exponent < 0 || !(std::abs(power) < 0x1p24)) throw Error("the power is not exact");
  return std::llround(power);
}

void power(NodeContext& context) {
  constexpr double exact_in_every_float = 256;
  ValueId exponent = context.input(1);
  const ElementType element = context.element(0);
  if (const std::optional<ir::Tensor> data = context.constant(1);
      data && is_float(element) && is_integer(data->element()) && data->extents().empty() &&
      std::abs(data->real_at(0)) <= exact_in_every_float) {
    exponent = context.add_scalar(element, data->real_at(0));
  }
  if (is_float(element) && context.type_of(exponent).element == element &&
      context.yield(input_term(context, 0).map("pow", exponent)))
    return;
  if (is_integer(element) && is_integer(context.element(1))) return combine_integers(context, integer_power);
  broadcast_inputs(context);
  // Whether a whole result falls just short, and is truncated, is up to the library.
  if (!is_float(element)) return;
  const Term wide = input_term(context, 0).cast(ElementType::f64);
  yield_whole(context, wide.map("pow", input_term(context, 1).cast(ElementType::f64)).cast(element));
}

void where(NodeContext& context) {
  context.set_element(common_element(context, 1));
  if (!context.yield(context.add_broadcasting(Operation("where"), context.inputs()))) broadcast_inputs(context);
}

/// The slope broadcasts to the input. ONNX Runtime also lets the input broadcast, which is left opaque.
void prelu(NodeContext& context) {
  keep_shape_and_count(context);
  const ir::Shape shape = context.shape(0);
  if (const ir::Shape both = broadcast_shape(context, shape, context.shape(1)); both != shape)
    return context.set_shape(both);
  const ValueId result =
      context.add(Operation("prelu"), {context.input(0), context.stretched(context.input(1), shape)});
  if (result.valid() && context.type_of(result).shape == shape) context.yield(result);
}

/// For a function of real numbers that the graph lacks.
auto library_function(double (*function)(double)) {
  return [function](NodeContext& context) {
    keep_shape_and_count(context);
    if (!is_float(context.element(0))) return;
    set_kernel(context, Rounding::some, [function](std::span<const ir::Tensor> inputs) -> Tensors {
      std::vector<double> values = reals_of(inputs[0]);
      std::ranges::transform(values, values.begin(), function);
      return {ir::Tensor::of_reals(inputs[0].element(), inputs[0].extents(), values)};
    });
  };
}

/// For an activation with the attribute `alpha` that the graph can spell, but lacks.
auto spelled(Term (*spell)(const Term& x, double alpha)) {
  return [spell](NodeContext& context) {
    keep_shape_and_count(context);
    if (is_float(context.element(0)))
      yield_whole(context, spell(input_term(context, 0), context.real("alpha").value_or(1)));
  };
}

Term celu(const Term& x, double alpha) {
  return x.map("relu") + (((x / alpha).map("exp") - 1.0) * alpha).map("minimum", 0.0);
}

void shrink(NodeContext& context) {
  keep_shape_and_count(context);
  const double bias = context.real("bias").value_or(0);
  const double edge = context.real("lambd").value_or(0.5);
  const Term x = input_term(context, 0);
  if (!is_float(context.element(0))) return;
  const Term above = (x > edge).map("where", x - bias, x.with(0.0));
  yield_whole(context, (x < -edge).map("where", x + bias, above));
}

void is_infinite(NodeContext& context) {
  context.set_element(ElementType::boolean);
  keep_shape_and_count(context);
  const bool below = context.integer("detect_negative").value_or(1) != 0;
  const bool above = context.integer("detect_positive").value_or(1) != 0;
  const Term x = input_term(context, 0);
  if (below && above) return void(context.yield(x.map("isinf")));
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (below || above) yield_whole(context, x.map("equal", above ? infinity : -infinity));
}

auto predicate(const char* name) {
  return [read = unary(name)](NodeContext& context) {
    context.set_element(ElementType::boolean);
    read(context);
  };
}

void reciprocal(NodeContext& context) {
  keep_shape(context);
  if (is_float(context.element(0)))
    context.yield(Operation("div"), {context.add_scalar(context.element(0), 1), context.input(0)});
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
    if (is_integer(element) && byte_width(element) < 8) {
      const double count = std::ldexp(1, static_cast<int>(8 * byte_width(element)));
      return context.add_scalar(element, (sign > 0 ? count - 1 : 0) - (is_unsigned(element) ? 0 : count / 2));
    }
    if (element != ElementType::f32 && element != ElementType::f64) return ValueId();
    const bool is_double = element == ElementType::f64 && context.opset() >= 11;
    const double largest = is_double ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
    return context.add_scalar(element, context.real(name).value_or(sign * largest));
  };
  context.yield(Operation("clip"), {context.input(0), bound(1, "min", -1), bound(2, "max", 1)});
}

void gelu(NodeContext& context) {
  keep_shape(context);
  const std::string form = context.text("approximate").value_or("none");
  if (form != "none" && form != "tanh") return;
  context.yield(Operation("gelu", {{"approximate", Size(form == "tanh" ? 1 : 0)}}), context.inputs());
}

/// ONNX Runtime's own two, of which the second may add a bias first.
void own_gelu(NodeContext& context) {
  keep_shape_and_count(context);
  if (!context.has(1))
    context.yield(Operation("gelu", {{"approximate", as_flag(context.op().ends_with("FastGelu"))}}), context.inputs());
}

void yield_cast(NodeContext& context, ElementType to) {
  context.set_element(to);
  keep_shape(context);
  // These concern 8-bit floats alone.
  context.integer("saturate");
  context.text("round_mode");
  if (to != ElementType::other) context.yield(input_term(context, 0).cast(to));
}

void cast(NodeContext& context) {
  context.set_element(ElementType::other);
  yield_cast(context, element_of(context.integer("to").value_or(0)));
}

void bit_cast(NodeContext& context) {
  context.set_element(ElementType::other);
  const ElementType to = element_of(context.integer("to").value_or(0));
  context.set_element(to);
  keep_shape(context);
  if (to == ElementType::boolean || byte_width(to) != byte_width(context.element(0))) return;
  set_kernel(context, Rounding::none, [to](std::span<const ir::Tensor> inputs) -> Tensors {
    return {{to, inputs[0].extents(), std::string(inputs[0].bytes())}};
  });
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
  if (context.output_count() < 2 || context.opset() < 12 || !context.has_constant_inputs()) return;
  yield_whole(context, Term{context, context.add_scalar(ElementType::boolean, 1)}.broadcast(context.shape(0)), 1);
}

auto with_element(ElementType element) {
  return [element](NodeContext& context) {
    context.set_element(element);
    keep_shape_and_count(context);
  };
}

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

      {"CastLike", [](NodeContext& context) { yield_cast(context, context.element(1)); }},
      {"Not", predicate("logical_not")},
      {"IsNaN", predicate("isnan")},
      {"IsInf", is_infinite},
      {"And", comparison("logical_and", 0)},
      {"Or", comparison("logical_or", 0)},
      {"Xor", comparison("logical_xor", 0)},
      {"LessOrEqual", comparison("less_equal", 0)},
      {"GreaterOrEqual", comparison("less_equal", 1)},
      {"Mod", remainder},
      {"Floor", unary("floor")},
      {"Ceil", unary("ceil")},
      {"Round", unary("round")},
      {"Sign", unary("sign")},
      {"PRelu", prelu},

      {"Mean", mean_of_inputs},
      {"Celu", spelled(celu)},
      {"Swish", spelled([](const Term& x, double alpha) { return x * (x * alpha).map("sigmoid"); })},
      {"ThresholdedRelu",
       spelled([](const Term& x, double alpha) { return (x > alpha).map("where", x, x.with(0.0)); })},
      {"Shrink", shrink},
      {"Acos", library_function(::acos)},
      {"Acosh", library_function(::acosh)},
      {"Asin", library_function(::asin)},
      {"Asinh", library_function(::asinh)},
      {"Atan", library_function(::atan)},
      {"Atanh", library_function(::atanh)},
      {"Cosh", library_function(::cosh)},
      {"Sinh", library_function(::sinh)},
      {"Tan", library_function(::tan)},
      {"BitCast", bit_cast},
      {"BitShift", bit_shift},
      {"BitwiseAnd", bitwise<std::bit_and<>>},
      {"BitwiseOr", bitwise<std::bit_or<>>},
      {"BitwiseXor", bitwise<std::bit_xor<>>},
      {"BitwiseNot",
       [](NodeContext& context) { combine_integers(context, [](std::int64_t a, std::int64_t) { return -1 - a; }); }},
      {"com.microsoft.Gelu com.microsoft.FastGelu", own_gelu},
      {"com.microsoft.BiasAdd com.microsoft.BiasGelu "
       "com.microsoft.QLinearLeakyRelu com.microsoft.QLinearSigmoid com.microsoft.QuickGelu",
       keep_shape_and_count, false},
      {"Bernoulli RandomNormalLike RandomUniformLike", converting("dtype", 0), false},
      {"QuantizeLinear com.microsoft.QuantizeLinear", converting("output_dtype", 2), false},
      {"DequantizeLinear com.microsoft.DequantizeLinear", converting("output_dtype", 1), false},
      {"DynamicQuantizeLinear", dynamic_quantize, false},
  };
}

}  // namespace tautomer::onnx
