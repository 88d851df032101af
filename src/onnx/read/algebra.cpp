// Products, reductions, normalizations and the layers made of them.
#include <algorithm>
#include <cctype>
#include <numeric>

#include "read/readers.hpp"
#include "safe_products.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Operation;
using ir::Shape;
using ir::Size;

Size flag(bool value) { return value ? 1 : 0; }

void product_shape(Site& site, std::size_t second_input) {
  Shape a = site.shape(0);
  Shape b = site.shape(second_input);
  if (a.empty() || b.empty()) site.clash("a scalar is no matrix");
  Shape tail;
  if (a.size() > 1) tail.push_back(a[a.size() - 2]);
  if (b.size() > 1) tail.push_back(b.back());
  common_size(site, a.back(), b[b.size() > 1 ? b.size() - 2 : 0]);
  for (Shape* batch : {&a, &b}) batch->resize(std::max<std::size_t>(batch->size(), 2) - 2);
  Shape shape = broadcast_shape(site, a, b);
  shape.insert(shape.end(), tail.begin(), tail.end());
  site.set_shape(std::move(shape));
}

/// The operands before they were expanded to their safe shapes, if they were.
std::vector<ir::ValueId> plain_operands(Site& site) {
  const std::array plain{site.before_broadcast(0), site.before_broadcast(1)};
  for (const std::vector<ir::ValueId>& operands :
       {std::vector{plain[0], plain[1]}, {plain[0], site.input(1)}, {site.input(0), plain[1]}}) {
    if (!operands[0].valid() || !operands[1].valid()) continue;
    const Shape a = site.type_of(operands[0]).shape;
    const Shape b = site.type_of(operands[1]).shape;
    if (a.size() < 2 || b.size() < 2) continue;
    if (safe_operand_shapes(a, b, site.ranges()) == std::array{site.shape(0), site.shape(1)}) return operands;
  }
  return site.inputs();
}

void matmul(Site& site) {
  static const Operation operation("matmul");
  if (!site.yield(operation, plain_operands(site))) product_shape(site, 1);
}

void integer_matmul(Site& site) {
  site.set_element(ElementType::i32);
  product_shape(site, 1);
}

void quantized_matmul(Site& site) {
  site.set_element(site.element(7));
  product_shape(site, 3);
}

/// The weights are packed, and attribute `N` is the width of the result.
void packed_matmul(Site& site) {
  Shape shape = site.shape(0);
  const std::optional<std::int64_t> width = site.integer("N");
  if (shape.empty() || !width) return;
  shape.back() = *width;
  site.set_shape(std::move(shape));
}

void gemm(Site& site) {
  const bool trans_a = site.integer("transA").value_or(0) != 0;
  const bool trans_b = site.integer("transB").value_or(0) != 0;
  const Operation operation("gemm", {{"alpha", site.real("alpha").value_or(1)},
                                     {"beta", site.real("beta").value_or(1)},
                                     {"trans_a", flag(trans_a)},
                                     {"trans_b", flag(trans_b)}});
  if (is_float(site.element(0)) && site.yield(operation, site.inputs())) return;
  const Shape a = site.is_ranked(0) ? site.shape(0) : site.fresh_shape(2);
  const Shape b = site.is_ranked(1) ? site.shape(1) : site.fresh_shape(2);
  if (a.size() != 2 || b.size() != 2) site.clash("it needs two matrices");
  common_size(site, a[trans_a ? 0 : 1], b[trans_b ? 1 : 0]);
  site.set_shape({a[trans_a ? 1 : 0], b[trans_b ? 0 : 1]});
}

void einsum(Site& site) {
  const std::string equation = site.text("equation").value_or("");
  const auto has = [&](auto is_letter) {
    return std::ranges::any_of(equation, [&](unsigned char c) { return is_letter(c) != 0; });
  };
  // Run-times disagree on which case comes first in an implicit result.
  if (equation.find("->") == std::string::npos && has(::isupper) && has(::islower)) return;
  const bool is_product = site.inputs().size() == 2 && site.shape(0).size() > 1 &&
                          equation == vector_product_equation(site.shape(0).size());
  if (is_product && site.yield(Operation("matmul"), site.inputs())) return;
  site.yield(Operation("einsum", {{"equation", equation}}), site.inputs());
}

/// Yields `name` of the first input, if that is not null, and else gives its shape.
void yield_reduced(Site& site, const char* name, const Integers& axes, bool keep) {
  const Shape sizes = site.shape(0);
  const std::vector<bool> is_reduced = axis_mask(site, axes, sizes.size());
  Shape shape;
  Shape listed;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (is_reduced[axis]) listed.emplace_back(static_cast<std::int64_t>(axis));
    if (!is_reduced[axis] || keep) shape.push_back(is_reduced[axis] ? Size(1) : sizes[axis]);
  }
  site.set_shape(std::move(shape));
  const ElementType element = site.element(0);
  if (name == nullptr || !(is_float(element) || (is_integer(element) && name != std::string_view("mean")))) return;
  site.yield(listed.empty() ? Operation("identity") : Operation(name, {{"axis", listed}, {"keepdims", flag(keep)}}),
             {site.input(0)});
}

Integers axes_from(std::int64_t first, std::size_t rank) {
  Integers axes;
  for (std::int64_t axis = first; axis < static_cast<std::int64_t>(rank); ++axis) axes.push_back(axis);
  return axes;
}

auto reduction(const char* name) {
  return [name](Site& site) {
    const std::size_t rank = site.shape(0).size();
    const bool keep = site.integer("keepdims").value_or(1) != 0;
    const bool none_means_all = site.integer("noop_with_empty_axes").value_or(0) == 0;
    const std::optional<Integers> axes = site.list("axes", site.op() == "ReduceSum" ? 13 : 18, 1);
    if (axes) return yield_reduced(site, name, axes->empty() && none_means_all ? axes_from(0, rank) : *axes, keep);
    if (keep) site.set_shape(site.fresh_shape(rank));
  };
}

auto global_pool(const char* name) {
  return [name](Site& site) {
    if (site.shape(0).size() > 2) yield_reduced(site, name, axes_from(2, site.shape(0).size()), true);
  };
}

void arg_extreme(Site& site) {
  site.set_element(ElementType::i64);
  yield_reduced(site, nullptr, {site.integer("axis").value_or(0)}, site.integer("keepdims").value_or(1) != 0);
}

auto softmax(const char* name) {
  return [name](Site& site) {
    keep_shape(site);
    const std::size_t rank = site.shape(0).size();
    const std::int64_t axis = site.integer("axis").value_or(site.opset() < 13 ? 1 : -1);
    // Before opset 13 the operator works on all axes from `axis` on.
    if (site.opset() < 13 && axis != -1 && axis != static_cast<std::int64_t>(rank) - 1) return;
    site.yield(Operation(name, {{"axis", Size(axis)}}), site.inputs());
  };
}

void yield_normalized(Site& site, const char* name, std::int64_t first_opset) {
  keep_shape(site);
  if (site.opset() < first_opset || site.integer("stash_type").value_or(1) != 1) return;
  const Size axis = site.integer("axis").value_or(-1);
  site.yield(Operation(name, {{"axis", axis}, {"epsilon", site.real("epsilon").value_or(1e-5F)}}), site.inputs());
}

void layer_norm(Site& site) { yield_normalized(site, "layer_norm", 17); }

void batch_norm(Site& site) {
  keep_shape(site);
  site.real("momentum");
  const bool trains = site.integer("training_mode").value_or(0) != 0 || site.output_count() > 1;
  if (trains || site.integer("spatial").value_or(1) != 1) return;
  site.yield(Operation("batch_norm", {{"epsilon", site.real("epsilon").value_or(1e-5F)}}), site.inputs());
}

void rms_norm(Site& site) {
  if (site.element(0) != site.element(1)) site.set_element(ElementType::other);
  yield_normalized(site, "rms_norm", 23);
}

/// The fourth output is the sum before it is normalized.
void skip_norm(Site& site) {
  keep_shape(site);
  site.set_type(site.type_of(site.input(0)), 3);
}

void attention(Site& site) {
  Shape shape = site.shape(0);
  const Shape values = site.shape(2);
  if (shape.size() < 3 || shape.size() != values.size()) return;
  shape.back() = values.back();
  if (shape.size() == 3) {
    const std::int64_t heads = site.integer("kv_num_heads").value_or(0);
    if (heads < 1) return;
    shape.back() = ir::floor_div(values.back(), heads) * site.integer("q_num_heads").value_or(heads);
  }
  site.set_shape(std::move(shape));
}

void recurrent(Site& site) {
  for (std::size_t i = 1; i < site.output_count(); ++i) site.set_element(site.element(0), i);
  const Shape input = site.shape(0);
  const std::optional<std::int64_t> hidden = site.integer("hidden_size");
  if (input.size() != 3 || !hidden || site.integer("layout").value_or(0) != 0) return;
  const Size directions = site.text("direction") == "bidirectional" ? 2 : 1;
  site.set_shape({input[0], directions, input[1], *hidden});
  for (std::size_t i = 1; i < site.output_count(); ++i) site.set_shape({directions, input[1], *hidden}, i);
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
