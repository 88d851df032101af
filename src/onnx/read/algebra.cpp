// Products, reductions, normalizations and the layers made of them.
#include <algorithm>
#include <cctype>
#include <numeric>

#include "read/readers.hpp"
#include "tautomer/target/onnxruntime_bugs.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Operation;
using ir::Shape;
using ir::Size;

Size flag(bool value) { return value ? 1 : 0; }

void product_shape(NodeContext& context, std::size_t second_input) {
  Shape a = context.shape(0);
  Shape b = context.shape(second_input);
  if (a.empty() || b.empty()) context.reject("a scalar is no matrix");
  Shape tail;
  if (a.size() > 1) tail.push_back(a[a.size() - 2]);
  if (b.size() > 1) tail.push_back(b.back());
  common_size(context, a.back(), b[b.size() > 1 ? b.size() - 2 : 0]);
  for (Shape* batch : {&a, &b}) batch->resize(std::max<std::size_t>(batch->size(), 2) - 2);
  Shape shape = broadcast_shape(context, a, b);
  shape.insert(shape.end(), tail.begin(), tail.end());
  context.set_shape(std::move(shape));
}

/// The operands before they were expanded to their safe shapes, if they were.
std::vector<ir::ValueId> plain_operands(NodeContext& context) {
  const std::array plain{context.before_broadcast(0), context.before_broadcast(1)};
  for (const std::vector<ir::ValueId>& operands :
       {std::vector{plain[0], plain[1]}, {plain[0], context.input(1)}, {context.input(0), plain[1]}}) {
    if (!operands[0].valid() || !operands[1].valid()) continue;
    const Shape a = context.type_of(operands[0]).shape;
    const Shape b = context.type_of(operands[1]).shape;
    if (a.size() < 2 || b.size() < 2) continue;
    if (target::safe_operand_shapes(a, b, context.ranges()) == std::array{context.shape(0), context.shape(1)})
      return operands;
  }
  return context.inputs();
}

void matmul(NodeContext& context) {
  static const Operation operation("matmul");
  if (!context.yield(operation, plain_operands(context))) product_shape(context, 1);
}

void integer_matmul(NodeContext& context) {
  context.set_element(ElementType::i32);
  product_shape(context, 1);
}

void quantized_matmul(NodeContext& context) {
  context.set_element(context.element(7));
  product_shape(context, 3);
}

/// The weights are packed, and attribute `N` is the width of the result.
void packed_matmul(NodeContext& context) {
  Shape shape = context.shape(0);
  const std::optional<std::int64_t> width = context.integer("N");
  if (shape.empty() || !width) return;
  shape.back() = *width;
  context.set_shape(std::move(shape));
}

void gemm(NodeContext& context) {
  const bool trans_a = context.integer("transA").value_or(0) != 0;
  const bool trans_b = context.integer("transB").value_or(0) != 0;
  const Operation operation("gemm", {{"alpha", context.real("alpha").value_or(1)},
                                     {"beta", context.real("beta").value_or(1)},
                                     {"trans_a", flag(trans_a)},
                                     {"trans_b", flag(trans_b)}});
  // As in BLAS, C is not read if beta is 0, so that a NaN in it does no harm.
  std::vector<ir::ValueId> operands = context.inputs();
  if (operands.size() == 3 && operation.real("beta") == 0 && context.opset() >= 11) operands.pop_back();
  const bool is_plain = is_float(context.element(0)) && (operands.size() == 2 || operation.real("beta") != 0);
  if (is_plain && context.yield(operation, operands)) return;
  const Shape a = context.is_ranked(0) ? context.shape(0) : context.fresh_shape(2);
  const Shape b = context.is_ranked(1) ? context.shape(1) : context.fresh_shape(2);
  if (a.size() != 2 || b.size() != 2) context.reject("it needs two matrices");
  common_size(context, a[trans_a ? 0 : 1], b[trans_b ? 1 : 0]);
  context.set_shape({a[trans_a ? 1 : 0], b[trans_b ? 0 : 1]});
}

void einsum(NodeContext& context) {
  const std::string equation = context.text("equation").value_or("");
  const auto has = [&](auto is_letter) {
    return std::ranges::any_of(equation, [&](unsigned char c) { return is_letter(c) != 0; });
  };
  // Run-times disagree on which case comes first in an implicit result.
  if (equation.find("->") == std::string::npos && has(::isupper) && has(::islower)) return;
  const bool is_product = context.inputs().size() == 2 && context.shape(0).size() > 1 &&
                          equation == target::vector_product_equation(context.shape(0).size());
  if (is_product && context.yield(Operation("matmul"), context.inputs())) return;
  context.yield(Operation("einsum", {{"equation", equation}}), context.inputs());
}

/// Yields `name` of the first input, if that is not null, and else gives its shape.
void yield_reduced(NodeContext& context, const char* name, const Integers& axes, bool keep) {
  const Shape sizes = context.shape(0);
  const std::vector<bool> is_reduced = axis_mask(context, axes, sizes.size());
  Shape shape;
  Shape listed;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (is_reduced[axis]) listed.emplace_back(static_cast<std::int64_t>(axis));
    if (!is_reduced[axis] || keep) shape.push_back(is_reduced[axis] ? Size(1) : sizes[axis]);
  }
  context.set_shape(std::move(shape));
  const ElementType element = context.element(0);
  if (name == nullptr || !(is_float(element) || (is_integer(element) && name != std::string_view("mean")))) return;
  context.yield(listed.empty() ? Operation("identity") : Operation(name, {{"axis", listed}, {"keepdims", flag(keep)}}),
                {context.input(0)});
}

Integers axes_from(std::int64_t first, std::size_t rank) {
  Integers axes;
  for (std::int64_t axis = first; axis < static_cast<std::int64_t>(rank); ++axis) axes.push_back(axis);
  return axes;
}

auto reduction(const char* name) {
  return [name](NodeContext& context) {
    const std::size_t rank = context.shape(0).size();
    const bool keep = context.integer("keepdims").value_or(1) != 0;
    const bool none_means_all = context.integer("noop_with_empty_axes").value_or(0) == 0;
    const std::optional<Integers> axes = context.list("axes", context.op() == "ReduceSum" ? 13 : 18, 1);
    if (axes) return yield_reduced(context, name, axes->empty() && none_means_all ? axes_from(0, rank) : *axes, keep);
    if (keep) context.set_shape(context.fresh_shape(rank));
  };
}

auto global_pool(const char* name) {
  return [name](NodeContext& context) {
    if (context.shape(0).size() > 2) yield_reduced(context, name, axes_from(2, context.shape(0).size()), true);
  };
}

void arg_extreme(NodeContext& context) {
  context.set_element(ElementType::i64);
  yield_reduced(context, nullptr, {context.integer("axis").value_or(0)}, context.integer("keepdims").value_or(1) != 0);
}

auto softmax(const char* name) {
  return [name](NodeContext& context) {
    keep_shape(context);
    const std::size_t rank = context.shape(0).size();
    const std::int64_t axis = context.integer("axis").value_or(context.opset() < 13 ? 1 : -1);
    // Before opset 13 the operator works on all axes from `axis` on.
    if (context.opset() < 13 && axis != -1 && axis != static_cast<std::int64_t>(rank) - 1) return;
    context.yield(Operation(name, {{"axis", Size(axis)}}), context.inputs());
  };
}

void yield_normalized(NodeContext& context, const char* name, std::int64_t first_opset) {
  keep_shape(context);
  if (context.opset() < first_opset || context.integer("stash_type").value_or(1) != 1) return;
  const Size axis = context.integer("axis").value_or(-1);
  context.yield(Operation(name, {{"axis", axis}, {"epsilon", context.real("epsilon").value_or(1e-5F)}}),
                context.inputs());
}

void layer_norm(NodeContext& context) { yield_normalized(context, "layer_norm", 17); }

void batch_norm(NodeContext& context) {
  keep_shape(context);
  context.real("momentum");
  const bool trains = context.integer("training_mode").value_or(0) != 0 || context.output_count() > 1;
  if (trains || context.integer("spatial").value_or(1) != 1) return;
  context.yield(Operation("batch_norm", {{"epsilon", context.real("epsilon").value_or(1e-5F)}}), context.inputs());
}

void rms_norm(NodeContext& context) {
  if (context.element(0) != context.element(1)) context.set_element(ElementType::other);
  yield_normalized(context, "rms_norm", 23);
}

/// The fourth output is the sum before it is normalized.
void skip_norm(NodeContext& context) {
  keep_shape(context);
  context.set_type(context.type_of(context.input(0)), 3);
}

void attention(NodeContext& context) {
  Shape shape = context.shape(0);
  const Shape values = context.shape(2);
  if (shape.size() < 3 || shape.size() != values.size()) return;
  shape.back() = values.back();
  if (shape.size() == 3) {
    const std::int64_t heads = context.integer("kv_num_heads").value_or(0);
    if (heads < 1) return;
    shape.back() = ir::floor_div(values.back(), heads) * context.integer("q_num_heads").value_or(heads);
  }
  context.set_shape(std::move(shape));
}

void recurrent(NodeContext& context) {
  for (std::size_t i = 1; i < context.output_count(); ++i) context.set_element(context.element(0), i);
  const Shape input = context.shape(0);
  const std::optional<std::int64_t> hidden = context.integer("hidden_size");
  if (input.size() != 3 || !hidden || context.integer("layout").value_or(0) != 0) return;
  const Size directions = context.text("direction") == "bidirectional" ? 2 : 1;
  context.set_shape({input[0], directions, input[1], *hidden});
  for (std::size_t i = 1; i < context.output_count(); ++i) context.set_shape({directions, input[1], *hidden}, i);
}

}  // namespace

std::vector<Reader> algebra_readers() {
  return {
      {"MatMul", matmul},
      {"Gemm", gemm},
      {"Einsum", einsum},
      {"ReduceSum", reduction("sum")},
      {"ReduceMean", reduction("mean")},
      {"ReduceMax", reduction("max")},
      {"ReduceMin", reduction("min")},
      {"ReduceProd", reduction("prod")},
      {"GlobalAveragePool", global_pool("mean")},
      {"Softmax", softmax("softmax")},
      {"LogSoftmax", softmax("log_softmax")},
      {"LayerNormalization", layer_norm},
      {"RMSNormalization", rms_norm},
      {"BatchNormalization", batch_norm},

      {"MatMulInteger", integer_matmul},
      {"QLinearMatMul", quantized_matmul},
      {"com.microsoft.MatMulNBits", packed_matmul, false},
      {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare", reduction(nullptr)},
      {"GlobalLpPool GlobalMaxPool", global_pool(nullptr)},
      {"ArgMax ArgMin", arg_extreme},
      {"CumProd CumSum GroupNormalization Hardmax InstanceNormalization LRN LpNormalization MeanVarianceNormalization "
       "RotaryEmbedding",
       keep_shape},
      {"SimplifiedLayerNormalization", rms_norm, false},
      {"com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization", skip_norm, false},
      {"com.microsoft.RotaryEmbedding", keep_shape, false},
      {"Attention", attention},
      {"GRU LSTM RNN", recurrent},
  };
}

}  // namespace tautomer::onnx
