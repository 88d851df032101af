#include "write/kernels.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "offsets.hpp"
#include "safe_products.hpp"

namespace tautomer::onnx {
namespace {

using enum ir::ElementType;
using ir::Shape;
using ir::Size;

/// A set of element types.
using Types = std::uint32_t;

template <class... Elements>
constexpr Types types(Elements... elements) {
  return ((Types{1} << static_cast<unsigned>(elements)) | ...);
}

// ONNX Runtime runs f16 through the f32 kernel where it has no other.
constexpr Types floats = types(f16, f32);
constexpr Types reals = floats | types(f64);
constexpr Types wide = types(i32, i64);
constexpr Types wide_unsigned = types(u32, u64);
constexpr Types bytes = types(i8, u8);
constexpr Types narrow = bytes | types(i16, u16);
constexpr Types numbers = reals | wide | wide_unsigned | narrow;
constexpr Types common = numbers | types(boolean);

struct Since {
  std::int64_t opset = 0;
  Types types = 0;
};

struct Kernel {
  std::string_view name;
  std::string_view onnx_name;
  std::array<Since, 2> since;
};

constexpr std::array<Since, 2> arithmetic{{{7, reals | wide | wide_unsigned}, {14, narrow}}};
constexpr std::array<Since, 2> extremes{{{8, reals}, {12, wide | wide_unsigned | bytes}}};
constexpr std::array<Since, 2> extreme_reductions{{{7, reals | wide}, {12, bytes}}};
constexpr std::array<Since, 2> movement{{{7, common}, {13, types(bf16)}}};
constexpr std::array<Since, 2> only(Types set, std::int64_t opset = oldest_opset) { return {{{opset, set}}}; }

constexpr auto kernels = std::to_array<Kernel>({
    {"add", "Add", arithmetic},
    {"sub", "Sub", arithmetic},
    {"mul", "Mul", arithmetic},
    {"div", "Div", arithmetic},
    {"pow", "Pow", only(reals)},
    {"maximum", "Max", extremes},
    {"minimum", "Min", extremes},
    {"equal", "Equal", {{{7, wide | types(boolean)}, {11, numbers}}}},
    {"less", "Less", {{{7, reals}, {9, numbers}}}},
    {"where", "Where", only(reals | wide | types(u8), 9)},
    {"neg", "Neg", only(reals | wide | types(i8, i16))},
    {"abs", "Abs", only(numbers)},
    {"relu", "Relu", {{{7, reals}, {14, types(i8, i32)}}}},
    {"exp", "Exp", only(reals)},
    {"log", "Log", only(reals)},
    {"sqrt", "Sqrt", only(reals)},
    {"sigmoid", "Sigmoid", only(reals)},
    {"tanh", "Tanh", only(reals)},
    {"erf", "Erf", only(floats, 9)},
    {"sin", "Sin", only(reals)},
    {"cos", "Cos", only(floats)},
    {"softplus", "Softplus", only(floats)},
    {"mish", "Mish", only(floats, 18)},
    {"gelu", "Gelu", only(floats, 20)},
    {"leaky_relu", "LeakyRelu", only(floats)},
    {"elu", "Elu", only(floats)},
    {"selu", "Selu", only(floats)},
    {"softsign", "Softsign", only(floats)},
    {"hard_sigmoid", "HardSigmoid", only(floats)},
    {"hard_swish", "HardSwish", only(floats, 14)},
    {"clip", "Clip", {{{11, floats}, {12, reals | wide | wide_unsigned | bytes}}}},
    {"matmul", "MatMul", {{{7, reals}, {9, wide | wide_unsigned}}}},
    {"einsum", "Einsum", only(reals | wide, 12)},
    {"gemm", "Gemm", only(reals)},
    {"sum", "ReduceSum", only(reals | wide)},
    {"mean", "ReduceMean", only(reals)},
    {"max", "ReduceMax", extreme_reductions},
    {"min", "ReduceMin", extreme_reductions},
    {"prod", "ReduceProd", only(reals | wide)},
    {"softmax", "Softmax", only(reals)},
    {"log_softmax", "LogSoftmax", only(reals)},
    {"layer_norm", "LayerNormalization", only(reals, 17)},
    {"rms_norm", "RMSNormalization", only(reals, 23)},
    {"batch_norm", "BatchNormalization", only(reals)},
    {"conv", "Conv", only(floats)},
    {"avg_pool", "AveragePool", only(floats)},
    {"transpose", "Transpose", movement},
    {"reshape", "Reshape", movement},
    {"expand_dims", "Unsqueeze", movement},
    {"broadcast_to", "Expand", only(common, 8)},
    {"concat", "Concat", movement},
    {"slice", "Slice", movement},
    {"gather", "Gather", movement},
    {"pad", "Pad", {{{7, reals}, {11, wide | wide_unsigned | bytes}}}},
    {"cast", "Cast", movement},
    {"identity", "Identity", movement},
    {"sizes", "Cast", movement},
});

const Kernel* find_kernel(std::string_view name) {
  const auto* found = std::ranges::find(kernels, name, &Kernel::name);
  return found == kernels.end() ? nullptr : found;
}

bool has_kernel(std::string_view name, ir::ElementType element, std::int64_t opset) {
  const Kernel* kernel = find_kernel(name);
  return kernel != nullptr && opset <= newest_opset && std::ranges::any_of(kernel->since, [&](const Since& since) {
           return since.opset <= opset && (since.types & types(element)) != 0;
         });
}

bool may_be_empty(const ir::Type& type, const ir::Ranges& ranges) {
  return std::ranges::any_of(type.shape, [&](const Size& size) { return may_be_zero(size, ranges); });
}

bool matmul_runs(const Request& request) {
  const auto& [operation, operands, opset, ranges] = request;
  const Shape& a = operands[0].shape;
  const Shape& b = operands[1].shape;
  if (b.size() == 1) return a.size() == 1 || !may_be_empty(operands[0], ranges) || needs_einsum(request);
  if (a.size() == 1) return safe_operand_shapes({1, a[0]}, b, ranges)[0].size() == 2;
  return has_kernel("broadcast_to", operands[0].element, opset) ||
         safe_operand_shapes(a, b, ranges) == std::array{a, b};
}

/// ONNX's shape inference does not broadcast along a letter.
bool einsum_broadcasts(const Request& request) {
  std::map<char, Size> sizes;
  auto letter = request.operation.text("equation").begin();
  for (const ir::Type& operand : request.operands) {
    for (const Size& size : operand.shape) {
      if (sizes.try_emplace(*letter++, size).first->second != size) return true;
    }
    ++letter;
  }
  return false;
}

bool pool_has_kernel(const ir::Operation& operation) {
  const Integers kernel = operation.integers("kernel");
  const Integers pads = operation.integers("pads");
  for (std::size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return false;
  }
  return kernel.size() <= 3;
}

bool attributes_are_floats(const Request& request) {
  return request.operands.empty() || request.operands[0].element != f64 ||
         std::ranges::all_of(request.operation.attributes(), [](const ir::Attribute& attribute) {
           const double* real = std::get_if<double>(&attribute);
           return real == nullptr || *real == static_cast<float>(*real);
         });
}

bool opset_expresses(const Request& request) {
  const auto& [operation, operands, opset, ranges] = request;
  if (operation.is("gemm")) return operands.size() == 3 || opset >= 11;
  if (operation.is("clip")) return operands[1].rank() == 0 && operands[2].rank() == 0;
  if (operation.is("gather")) return operands[1].element == i32 || operands[1].element == i64;
  if (operation.is("cast")) return has_kernel("cast", ir::parse_element_type(operation.text("to")), opset);
  if (operation.is("softmax") || operation.is("log_softmax")) {
    return opset >= 13 || operation.axis() + 1 == operands[0].rank();
  }
  if (operation.is("slice") && opset < 10) {
    return slice_bound(request, "start").is_constant() && slice_bound(request, "stop").is_constant();
  }
  return true;
}

bool runs_at_every_size(const Request& request) {
  const auto& [operation, operands, opset, ranges] = request;
  if (operation.is("matmul")) return matmul_runs(request);
  if (operation.is("reshape")) return reshape_form(request).is_right_at_zero;
  if (operation.is("einsum")) {
    // `Einsum` divides by zero when it transposes some empty tensors.
    const auto is_risk = [&](const ir::Type& type) { return may_be_empty(type, request.ranges); };
    return !einsum_broadcasts(request) && std::ranges::none_of(operands, is_risk);
  }
  if (operation.is("avg_pool")) return pool_has_kernel(operation);
  if (operation.is("gemm") && operands.size() == 3 && operation.real("beta") != 1) {
    // `Gemm` forgets `beta` if the inner size is 0.
    return !may_be_zero(operands[0].shape[operation.flag("trans_a") ? 0 : 1], ranges);
  }
  if (operation.is("layer_norm") || operation.is("rms_norm")) {
    const Shape normalized(operands[0].shape.begin() + operation.integer("axis"), operands[0].shape.end());
    return std::ranges::all_of(operands.subspan(1), [&](const ir::Type& type) { return type.shape == normalized; });
  }
  return true;
}

/// The axes of size 1 that `longer` has and `shorter` lacks, if they are all that tells the two apart.
std::optional<Shape> unit_axes(const Shape& longer, const Shape& shorter) {
  Shape axes;
  std::size_t matched = 0;
  for (std::size_t axis = 0; axis < longer.size(); ++axis) {
    if (matched < shorter.size() && longer[axis] == shorter[matched]) {
      ++matched;
    } else if (longer[axis] == 1) {
      axes.emplace_back(static_cast<std::int64_t>(axis));
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() && !axes.empty() ? std::optional(axes) : std::nullopt;
}

bool zero_implies_zero(const Size& size, const Size& other) {
  if (size.is_constant()) return other == 0;
  const bool is_product = size.monomials().size() == 1 && size.constant_part() == 0;
  const Size factor = is_product ? Size(std::vector<ir::Monomial>{{size.monomials().front().symbols, 1}}) : size;
  return ir::exact_quotient(other, factor).has_value();
}

/// The new shape in numbers: 0 copies a size, and -1 is the rest, which no other size may leave undetermined by being
/// 0.
std::optional<Shape> shape_in_numbers(const Shape& from, const Shape& to, const ir::Ranges& ranges) {
  Shape sizes;
  bool has_zero = false;
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    const bool is_positive_number = to[axis].is_constant() && to[axis] != 0;
    const bool is_copied = !is_positive_number && axis < from.size() && from[axis] == to[axis];
    sizes.push_back(is_positive_number ? to[axis] : is_copied ? 0 : -1);
    has_zero |= is_copied && may_be_zero(to[axis], ranges);
  }
  const auto open = std::ranges::count(sizes, Size(-1));
  return open == 0 || (open == 1 && !has_zero) ? std::optional(sizes) : std::nullopt;
}

}  // namespace

std::string_view onnx_name(const ir::Operation& operation) {
  const Kernel* kernel = find_kernel(operation.name());
  return kernel != nullptr ? kernel->onnx_name : std::string_view();
}

bool needs_einsum(const Request& request) {
  constexpr std::size_t letters = 26;
  const ir::Type& left = request.operands[0];
  return request.operands[1].rank() == 1 && left.rank() > 1 && left.rank() <= letters &&
         may_be_empty(left, request.ranges) && has_kernel("einsum", left.element, request.opset);
}

ReshapeForm reshape_form(const Request& request) {
  const Shape& from = request.operands[0].shape;
  const Shape& to = request.operation.sizes("shape");
  if (std::optional<Shape> sizes = shape_in_numbers(from, to, request.ranges)) return {"Reshape", std::move(*sizes)};
  if (std::optional<Shape> axes = unit_axes(from, to)) return {"Squeeze", std::move(*axes)};
  if (std::optional<Shape> axes = unit_axes(to, from)) return {"Unsqueeze", std::move(*axes)};
  if (request.opset >= 14) return {"Reshape", to, true};
  // Here a size that turns out 0 is copied from the input, which is right only if that is 0 too.
  ReshapeForm form{"Reshape", to};
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    form.is_right_at_zero &=
        !may_be_zero(to[axis], request.ranges) || (axis < from.size() && zero_implies_zero(to[axis], from[axis]));
  }
  return form;
}

Size slice_bound(const Request& request, std::string_view name) {
  const Size& offset = request.operation.size(name);
  const Size& length = request.operands[0].shape[request.operation.axis()];
  if (offset.is_constant()) return offset;
  if (offset == length) return std::numeric_limits<std::int64_t>::max();
  if (const Size back = offset - length; back.is_constant() && back.constant_part() < 0) return back;
  if (const ir::Symbol* clamp = offset.as_symbol(); clamp != nullptr && clamp->kind() != ir::Symbol::Kind::named) {
    for (const Size& bound : {clamp->left(), clamp->right(), clamp->left() - length, clamp->right() - length}) {
      if (bound.is_constant() && clamped_offset(bound, length, request.ranges) == offset) return bound;
    }
  }
  return offset;
}

Support support_of(const Request& request) {
  const auto& [operation, operands, opset, ranges] = request;
  if (operands.empty() && !operation.is("sizes")) return Support::none;
  const ir::ElementType element = operands.empty()        ? ir::parse_element_type(operation.text("type"))
                                  : operation.is("where") ? operands[1].element
                                                          : operands[0].element;
  const bool runs = has_kernel(operation.name(), element, opset);
  const bool is_valid = runs || (element == f64 && has_kernel(operation.name(), f32, opset));
  if (!is_valid || !opset_expresses(request)) return Support::none;
  return runs && attributes_are_floats(request) && runs_at_every_size(request) ? Support::full : Support::valid;
}

}  // namespace tautomer::onnx
