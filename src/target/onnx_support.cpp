#include "tautomer/target/onnx_support.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "tautomer/support/text.hpp"
#include "tautomer/target/onnx_forms.hpp"
#include "tautomer/target/onnxruntime_bugs.hpp"

namespace tautomer::target {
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

struct KernelTypes {
  std::string_view name;
  std::string_view onnx_name;
  std::array<Since, 2> since;
};

constexpr std::array<Since, 2> arithmetic{{{7, reals | wide | wide_unsigned}, {14, narrow}}};
constexpr std::array<Since, 2> extremes{{{8, reals}, {12, wide | wide_unsigned | bytes}}};
constexpr std::array<Since, 2> extreme_reductions{{{7, reals | wide}, {12, bytes}}};
constexpr std::array<Since, 2> movement{{{7, common}, {13, types(bf16)}}};
constexpr std::array<Since, 2> only(Types set, std::int64_t opset = oldest_opset) { return {{{opset, set}}}; }

constexpr auto kernels = std::to_array<KernelTypes>({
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
    {"floor", "Floor", only(floats)},
    {"ceil", "Ceil", only(floats)},
    {"round", "Round", only(reals, 11)},
    {"sign", "Sign", only(numbers, 9)},
    {"mod", "Mod", only(wide | wide_unsigned | narrow, 10)},
    {"fmod", "Mod", only(reals, 10)},
    {"prelu", "PRelu", only(floats)},
    {"less_equal", "LessOrEqual", only(reals | wide, 12)},
    {"isnan", "IsNaN", only(reals, 9)},
    {"isinf", "IsInf", only(types(f32, f64), 10)},
    {"logical_not", "Not", only(types(boolean))},
    {"logical_and", "And", only(types(boolean))},
    {"logical_or", "Or", only(types(boolean))},
    {"logical_xor", "Xor", only(types(boolean))},
    {"strided_slice", "Slice", only(common, 10)},
    {"pad_with", "Pad", only(reals | wide | wide_unsigned | bytes, 11)},
    {"pad_from", "Pad", {{{7, reals}, {11, wide | wide_unsigned | bytes}}}},
    {"tile", "Tile", only(common)},
    {"stretch", "Expand", only(common, 8)},
    {"arange", "Range", only(wide | types(f32, f64), 11)},
    {"triangle", "Trilu", only(reals | types(i64), 14)},
    {"gather_elements", "GatherElements", only(common, 11)},
    {"gather_nd", "GatherND", only(common, 11)},
    {"scatter_elements", "ScatterElements", only(common, 11)},
    {"scatter_nd", "ScatterND", only(common, 11)},
    {"l1_norm", "ReduceL1", only(floats | wide)},
    {"l2_norm", "ReduceL2", only(floats)},
    {"sum_of_squares", "ReduceSumSquare", only(reals | wide)},
    {"log_sum", "ReduceLogSum", only(floats)},
    {"log_sum_exp", "ReduceLogSumExp", only(reals)},
    {"argmax", "ArgMax", only(floats | types(i32))},
    {"argmin", "ArgMin", only(floats | types(i32))},
    {"cumsum", "CumSum", {{{11, wide | types(f32, f64)}, {14, types(f16)}}}},
    {"instance_norm", "InstanceNormalization", only(floats)},
    {"group_norm", "GroupNormalization", only(floats, 21)},
    {"normalize", "LpNormalization", only(reals)},
    {"local_response_norm", "LRN", only(floats)},
    {"conv_transpose", "ConvTranspose", only(floats)},
    {"max_pool", "MaxPool", {{{7, floats}, {12, bytes | types(f64)}}}},
    {"resize", "Resize", only(floats, 13)},
    {"attention", "Attention", only(floats, 23)},
    {"rotary_embedding", "RotaryEmbedding", only(floats, 23)},
});

/// The types that the specification allows from opset 19 on, for the operators that have more there than those above.
struct ValidTypes {
  std::string_view names;
  Types types;
};

constexpr Types all_reals = reals | types(bf16);
constexpr Types all_numbers = numbers | types(bf16);
constexpr Types long_numbers = all_reals | wide | wide_unsigned;

constexpr auto valid_types = std::to_array<ValidTypes>({
    {"add sub mul div maximum minimum less less_equal abs clip fmod argmax argmin", all_numbers},
    {"equal where broadcast_to pad pad_with pad_from triangle", all_numbers | types(boolean)},
    {"neg relu", all_reals | wide | types(i8, i16)},
    {"pow", all_reals | wide},
    {"exp log sqrt sigmoid tanh erf gelu leaky_relu softmax log_softmax layer_norm batch_norm", all_reals},
    {"matmul gemm sum mean prod", long_numbers},
    {"max min", long_numbers | bytes},
    {"einsum", numbers},
});

bool is_specified(std::string_view name, ir::ElementType element, std::int64_t opset) {
  constexpr std::int64_t listed_opset = 19;
  if (!has_kernel(name, f32, opset)) return false;
  if (element == f64 || (name == "rms_norm" && element == bf16)) return true;
  return opset >= listed_opset && std::ranges::any_of(valid_types, [&](const ValidTypes& row) {
           return (row.types & types(element)) != 0 && std::ranges::count(split(row.names, ' '), name) != 0;
         });
}

const KernelTypes* find_kernel(std::string_view name) {
  const auto* found = std::ranges::find(kernels, name, &KernelTypes::name);
  return found == kernels.end() ? nullptr : found;
}

/// ONNX's shape inference does not broadcast along a letter.
bool einsum_broadcasts(const OnnxNode& node) {
  std::map<char, Size> sizes;
  auto letter = node.operation.text("equation").begin();
  for (const ir::Type& operand : node.operands) {
    for (const Size& size : operand.shape) {
      if (sizes.try_emplace(*letter++, size).first->second != size) return true;
    }
    ++letter;
  }
  return false;
}

bool attributes_are_floats(const OnnxNode& node) {
  return node.operands.empty() || node.operands[0].element != f64 ||
         std::ranges::all_of(node.operation.attributes(), [](const ir::Attribute& attribute) {
           const double* real = std::get_if<double>(&attribute);
           return real == nullptr || *real == static_cast<float>(*real);
         });
}

/// Some attributes are newer than their operators.
bool has_attributes_in_opset(const OnnxNode& node) {
  const auto& [operation, operands, opset, ranges] = node;
  if (operation.is("pad_from")) {
    return opset >= (operation.text("mode") == "wrap"                ? 19
                     : ir::constant_extents(operation.sizes("pads")) ? oldest_opset
                                                                     : 11);
  }
  if (operation.is("scatter_elements") || operation.is("scatter_nd")) {
    const std::string& reduction = operation.text("reduction");
    return reduction == "none" || opset >= (reduction == "add" || reduction == "mul" ? 16 : 18);
  }
  if (operation.is("gather_nd")) return operation.integer("batch_axes") == 0 || opset >= 12;
  if (operation.is("argmax") || operation.is("argmin")) return !operation.flag("last") || opset >= 12;
  if (operation.is("max_pool")) return opset >= 10 || std::ranges::max(operation.integers("dilations")) == 1;
  return !operation.is("resize") || operation.text("coordinates") != "half_pixel_symmetric" || opset >= 19;
}

bool opset_expresses(const OnnxNode& node) {
  const auto& [operation, operands, opset, ranges] = node;
  if (operation.is("gemm")) return operands.size() == 3 || opset >= 11;
  if (operation.is("clip")) return operands[1].rank() == 0 && operands[2].rank() == 0;
  if (operation.op().index_operand < operands.size()) {
    const ir::ElementType index = operands[operation.op().index_operand].element;
    if (index != i64 && (index != i32 || operation.name().ends_with("_nd"))) return false;
  }
  if (operation.is("attention")) {
    return operands[1].rank() == operands[0].rank() && operands[2].rank() == operands[0].rank() &&
           operation.real("scale") > 0;
  }
  if (operation.is("prelu")) return ir::broadcast(operands[0].shape, operands[1].shape) == operands[0].shape;
  if (operation.is("strided_slice")) return strided_bounds(node).has_value();
  if (onnx_name(operation).starts_with("Reduce") && operation.axes().empty()) {
    return std::ranges::count(split("sum mean max min prod", ' '), operation.name()) > 0;
  }
  if (operation.is("cast")) return has_kernel("cast", ir::parse_element_type(operation.text("to")), opset);
  if (operation.is("softmax") || operation.is("log_softmax")) {
    return opset >= 13 || operation.axis() + 1 == operands[0].rank();
  }
  if (operation.is("slice") && opset < 10) return slice_bounds(node).are_numbers();
  return has_attributes_in_opset(node);
}

bool is_right_at_every_size(const OnnxNode& node) {
  if (node.operation.is("reshape")) return reshape_form(node).is_right_at_zero;
  return !node.operation.is("einsum") || !einsum_broadcasts(node);
}

}  // namespace

bool has_kernel(std::string_view name, ir::ElementType element, std::int64_t opset) {
  const KernelTypes* kernel = find_kernel(name);
  return kernel != nullptr && opset <= newest_opset && std::ranges::any_of(kernel->since, [&](const Since& since) {
           return since.opset <= opset && (since.types & types(element)) != 0;
         });
}

std::string_view onnx_name(const ir::Operation& operation) {
  const KernelTypes* kernel = find_kernel(operation.name());
  return kernel != nullptr ? kernel->onnx_name : std::string_view();
}

std::string_view extension_name(const OnnxNode& node) {
  const auto& [operation, operands, opset, ranges] = node;
  if (operands.empty() || operands[0].element != f32) return {};
  if (operation.is("gelu") && !has_kernel("gelu", f32, opset))
    return operation.flag("approximate") ? "FastGelu" : "Gelu";
  if (operation.is("multi_head_attention")) {
    return operands[1].rank() == operands[2].rank() && operation.real("scale") > 0 ? "MultiHeadAttention" : "";
  }
  const bool has_positions = operation.is("rotary_embedding") && operands.size() == 4 && operands[3].element == i64;
  return has_positions && !has_kernel("rotary_embedding", f32, opset) ? "RotaryEmbedding" : "";
}

Support support_of(const OnnxNode& node, bool reads_transpose) {
  const auto& [operation, operands, opset, ranges] = node;
  if (!extension_name(node).empty()) return avoids_bugs(node) ? Support::extension : Support::valid;
  if (operands.empty() && !operation.is("sizes") && !operation.is("arange")) return Support::none;
  const ir::ElementType element = operands.empty()        ? ir::parse_element_type(operation.text("type"))
                                  : operation.is("where") ? operands[1].element
                                                          : operands[0].element;
  const bool runs = has_kernel(operation.name(), element, opset);
  const bool is_valid = runs || is_specified(operation.name(), element, opset);
  if (!is_valid || !opset_expresses(node)) return Support::none;
  const bool is_right = runs && attributes_are_floats(node) && is_right_at_every_size(node) && avoids_bugs(node) &&
                        !(reads_transpose && misreads_transpose(operation, operands));
  return is_right ? Support::full : Support::valid;
}

}  // namespace tautomer::target
