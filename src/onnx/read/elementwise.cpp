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

void broadcast_inputs(Site& site) {
  ir::Shape shape;
  for (std::size_t i = 0; i < site.inputs().size(); ++i) shape = broadcast_shape(site, shape, site.shape(i));
  site.set_shape(std::move(shape));
}

ElementType common_element(const Site& site, std::size_t first = 0) {
  ElementType element = site.element(first);
  for (std::size_t i = first + 1; i < site.inputs().size(); ++i) {
    if (site.element(i) == ElementType::other) continue;
    if (element != ElementType::other && element != site.element(i)) site.clash("the element types differ");
    element = site.element(i);
  }
  return element;
}

ValueId scalar(Site& site, ElementType element, double value) {
  return site.add_constant(ir::Tensor::of_reals(element, {}, std::span(&value, 1)));
}

auto unary(const char* name) {
  return [operation = Operation(name)](Site& site) {
    if (!site.yield(operation, site.inputs())) keep_shape(site);
  };
}

/// Of any number of inputs, from left to right.
auto folded(const char* name) {
  return [operation = Operation(name)](Site& site) {
    site.set_element(common_element(site));
    ValueId result = site.inputs().size() == 1 ? site.add(Operation("identity"), {site.input(0)}) : site.input(0);
    for (std::size_t i = 1; i < site.inputs().size(); ++i) result = site.add(operation, {result, site.input(i)});
    if (!site.yield(result)) broadcast_inputs(site);
  };
}

auto comparison(const char* name, std::size_t left) {
  return [operation = Operation(name), left](Site& site) {
    site.set_element(ElementType::boolean);
    if (!site.yield(operation, {site.input(left), site.input(1 - left)})) broadcast_inputs(site);
  };
}

/// For an operator that the graph lacks, but that shape arithmetic needs: `compose` spells it with those that it has.
auto evaluated(ValueId (*compose)(Site&, ValueId, ValueId), bool is_boolean) {
  return [=](Site& site) {
    if (is_boolean) site.set_element(ElementType::boolean);
    broadcast_inputs(site);
    const std::size_t last = site.inputs().size() - 1;
    if (!site.contents(0) || !site.contents(last)) return;
    if (auto contents = site.contents_of(compose(site, site.input(0), site.input(last)))) site.set_contents(*contents);
  };
}

ValueId choose(Site& site, ValueId condition, ValueId a, ValueId b) {
  return site.add(Operation("where"), {condition, a, b});
}
ValueId either(Site& site, ValueId a, ValueId b) { return choose(site, a, a, b); }
ValueId both(Site& site, ValueId a, ValueId b) { return choose(site, a, b, a); }
ValueId negation(Site& site, ValueId a, ValueId /*same*/) {
  return choose(site, a, scalar(site, ElementType::boolean, 0), scalar(site, ElementType::boolean, 1));
}
ValueId at_most(Site& site, ValueId a, ValueId b) {
  if (is_float(site.element(0))) {
    return either(site, site.add(Operation("less"), {a, b}), site.add(Operation("equal"), {a, b}));
  }
  return negation(site, site.add(Operation("less"), {b, a}), {});
}
ValueId at_least(Site& site, ValueId a, ValueId b) { return at_most(site, b, a); }

/// Without negative numbers, both kinds of remainder agree.
ValueId remainder(Site& site, ValueId a, ValueId b) {
  const auto is_nonnegative = [&](std::size_t input) {
    const auto sizes = site.sizes(input);
    return sizes &&
           std::ranges::all_of(*sizes, [&](const Size& size) { return provably_nonnegative(size, site.ranges()); });
  };
  site.integer("fmod");
  if (!is_nonnegative(0) || !is_nonnegative(1)) return {};
  return site.add(Operation("sub"), {a, site.add(Operation("mul"), {site.add(Operation("div"), {a, b}), b})});
}

void rounding(Site& site) {
  keep_shape(site);
  std::optional<Contents> contents = site.contents(0);
  if (!contents || !is_float(contents->element)) return;
  for (Size& value : contents->values) {
    value = held_real(site.op() == "Floor" ? std::floor(real_of(value)) : std::ceil(real_of(value)), contents->element);
  }
  site.set_contents(std::move(*contents));
}

void power(Site& site) {
  constexpr double exact_in_every_float = 256;
  ValueId exponent = site.input(1);
  const ElementType element = site.element(0);
  if (const std::optional<ir::Tensor> data = site.constant(1); data && is_float(element) &&
                                                               is_integer(data->element()) && data->extents().empty() &&
                                                               std::abs(data->real_at(0)) <= exact_in_every_float) {
    exponent = scalar(site, element, data->real_at(0));
  }
  if (!is_float(element) || !site.yield(Operation("pow"), {site.input(0), exponent})) broadcast_inputs(site);
}

void where(Site& site) {
  site.set_element(common_element(site, 1));
  if (!site.yield(Operation("where"), site.inputs())) broadcast_inputs(site);
}

void reciprocal(Site& site) {
  keep_shape(site);
  if (is_float(site.element(0))) site.yield(Operation("div"), {scalar(site, site.element(0), 1), site.input(0)});
}

/// For an operator whose attributes are real numbers, and have the same names and defaults in the graph.
auto activation(const char* name) {
  return [defaults = Operation(name)](Site& site) {
    keep_shape(site);
    Operation operation = defaults;
    for (const ir::AttributeSpec& spec : defaults.op().attributes) {
      const auto fallback = static_cast<float>(defaults.real(spec.name));
      operation = operation.with(spec.name, site.real(spec.name).value_or(fallback));
    }
    site.yield(operation, site.inputs());
  };
}

void clip(Site& site) {
  keep_shape(site);
  const ElementType element = site.element(0);
  const auto bound = [&](std::size_t index, std::string_view name, double sign) {
    if (site.has(index)) return site.shape(index).empty() ? site.input(index) : ValueId();
    if (element != ElementType::f32 && element != ElementType::f64) return ValueId();
    const bool is_double = element == ElementType::f64 && site.opset() >= 11;
    const double largest = is_double ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
    return scalar(site, element, site.real(name).value_or(sign * largest));
  };
  site.yield(Operation("clip"), {site.input(0), bound(1, "min", -1), bound(2, "max", 1)});
}

void gelu(Site& site) {
  keep_shape(site);
  const std::string form = site.text("approximate").value_or("none");
  if (form != "none" && form != "tanh") return;
  site.yield(Operation("gelu", {{"approximate", Size(form == "tanh" ? 1 : 0)}}), site.inputs());
}

void cast(Site& site) {
  site.set_element(ElementType::other);
  const ElementType to = element_of(site.integer("to").value_or(0));
  site.set_element(to);
  keep_shape(site);
  // These concern 8-bit floats alone.
  site.integer("saturate");
  site.text("round_mode");
  if (to != ElementType::other) site.yield(Operation("cast", {{"to", std::string(to_string(to))}}), site.inputs());
}

void identity(Site& site) {
  keep_shape(site);
  site.yield(Operation("identity"), {site.input(0)});
}

void dropout(Site& site) {
  site.set_element(site.opset() < 10 ? ElementType::other : ElementType::boolean, 1);
  site.set_shape(site.shape(0), 1);
  site.real("ratio");
  site.integer("seed");
  const std::optional<Contents> training = site.has(2) ? site.contents(2) : std::nullopt;
  if (site.has(2) && !(training && training->values == std::vector<Size>{0})) return keep_shape(site);
  identity(site);
}

auto with_element(ElementType element) {
  return [element](Site& site) {
    site.set_element(element);
    keep_shape(site);
  };
}

void like_second_input(Site& site) { with_element(site.element(1))(site); }

/// `attribute` gives the element type if it is there, and else input `index`.
auto converting(std::string_view attribute, std::size_t index) {
  return [=](Site& site) {
    site.set_element(ElementType::other);
    const std::int64_t data_type = site.integer(attribute).value_or(0);
    const ElementType implied = site.has(index) ? site.element(index) : ElementType::u8;
    with_element(data_type != 0 ? element_of(data_type) : implied)(site);
  };
}

void dynamic_quantize(Site& site) {
  site.set_type({ElementType::f32}, 1);
  site.set_type({ElementType::u8}, 2);
  with_element(ElementType::u8)(site);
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
