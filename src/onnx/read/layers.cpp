// Whole layers: attention, recurrence, and ONNX Runtime's fused and quantized operators. Most stay opaque, with the
// shapes and FLOPs that these readers give.
#include <algorithm>
#include <cmath>

#include "read/readers.hpp"
#include "read/spelled_layers.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Shape;
using ir::Size;

/// The shape of an input that must have `rank` axes.
Shape shape_of_rank(const NodeContext& context, std::size_t index, std::size_t rank) {
  Shape shape = context.shape(index);
  if (shape.size() != rank) throw Unknown();
  return shape;
}

std::int64_t head_count(NodeContext& context, std::string_view attribute) {
  const std::int64_t heads = context.integer(attribute).value_or(0);
  if (heads < 1) throw Unknown();
  return heads;
}

void share_element(NodeContext& context, ElementType element) {
  for (std::size_t i = 0; i < context.output_count(); ++i) context.set_element(element, i);
}

/// The two products, for `queries` rows in all that each see `keys` keys. The widths are of all heads together.
Size attention_flops(const Size& queries, const Size& keys, const Size& key_width, const Size& value_width) {
  return 2 * queries * keys * (key_width + value_width);
}

/// [batch, heads, length, width], from that or from [batch, length, heads * width].
Shape by_heads(NodeContext& context, std::size_t index, std::string_view heads_attribute) {
  if (context.shape(index).size() == 4) return context.shape(index);
  const Shape flat = shape_of_rank(context, index, 3);
  const std::int64_t heads = head_count(context, heads_attribute);
  return {flat[0], heads, flat[1], ir::floor_div(flat[2], heads)};
}

/// For inputs that start with the queries, keys and values. The second and third outputs are the caches.
void describe_attention(NodeContext& context, std::string_view query_heads, std::string_view key_heads,
                        std::size_t past) {
  share_element(context, context.element(0));
  context.set_element(context.element(2), 2);
  const Shape queries = by_heads(context, 0, query_heads);
  Shape keys = by_heads(context, 1, key_heads);
  Shape values = by_heads(context, 2, key_heads);
  const bool is_flat = context.shape(0).size() == 3;
  context.set_shape(is_flat ? Shape{queries[0], queries[2], queries[1] * values[3]}
                            : Shape{queries[0], queries[1], queries[2], values[3]});
  if (context.has(past)) values[2] = keys[2] += shape_of_rank(context, past, 4)[2];
  context.facts().flops =
      attention_flops(queries[0] * queries[2], keys[2], queries[1] * queries[3], queries[1] * values[3]);
  context.set_shape(keys, 1);
  context.set_shape(values, 2);
}

/// Yields `operation` on the queries, keys, values and input `mask`, if the node has nothing else.
bool yield_attention(NodeContext& context, const ir::Operation& operation, std::size_t mask, const Size& width) {
  std::vector<ir::ValueId> operands{context.input(0), context.input(1), context.input(2)};
  if (context.has(mask)) operands.push_back(context.input(mask));
  const double scale = context.real("scale").value_or(0);
  if (std::ranges::count_if(context.inputs(), &ir::ValueId::valid) != std::ssize(operands) ||
      context.named_outputs().size() != 1 || !width.is_constant() || width == 0 || scale < 0) {
    return false;
  }
  return context.yield(
      operation.with("scale", scale > 0 ? scale : 1 / std::sqrt(static_cast<double>(width.constant_part()))), operands);
}

void attention(NodeContext& context) {
  describe_attention(context, "q_num_heads", "kv_num_heads", 4);
  if (context.has_constant_inputs()) return spell_attention(context);
  if (context.integer("is_causal").value_or(0) != 0 || context.real("softcap").value_or(0) != 0) return;
  const ir::Operation operation("attention", {{"scale", 1.0},
                                              {"heads", Size(context.integer("q_num_heads").value_or(0))},
                                              {"key_heads", Size(context.integer("kv_num_heads").value_or(0))}});
  // A mask that is shorter than the keys is padded, and not broadcast.
  if (context.has(3) &&
      (context.shape(3).empty() || context.shape(3).back() != by_heads(context, 1, "kv_num_heads")[2]))
    return;
  yield_attention(context, operation, 3, by_heads(context, 0, "q_num_heads")[3]);
}

/// `order` lists the inputs that are the features, the cosines, the sines and the positions.
void yield_rotary_embedding(NodeContext& context, const std::array<std::size_t, 4>& order) {
  std::vector<ir::ValueId> operands;
  for (const std::size_t index : order) {
    if (context.has(index)) operands.push_back(context.input(index));
  }
  const Size turned = context.integer("rotary_embedding_dim").value_or(0);
  if (turned != 0 && turned != by_heads(context, 0, "num_heads")[3]) return;
  context.yield(
      ir::Operation("rotary_embedding", {{"heads", Size(context.integer("num_heads").value_or(0))},
                                         {"interleaved", as_flag(context.integer("interleaved").value_or(0) != 0)}}),
      operands);
}

void rotary_embedding(NodeContext& context) {
  keep_shape_and_count(context);
  context.has_constant_inputs() ? spell_rotary_embedding(context) : yield_rotary_embedding(context, {0, 1, 2, 3});
}

void own_rotary_embedding(NodeContext& context) {
  keep_shape_and_count(context);
  yield_rotary_embedding(context, {0, 2, 3, 1});
}

void multi_head_attention(NodeContext& context) {
  constexpr std::size_t past_length_input = 8;
  describe_attention(context, "num_heads", "num_heads", 6);
  const ir::Operation operation("multi_head_attention",
                                {{"scale", 1.0}, {"heads", Size(head_count(context, "num_heads"))}});
  if (context.integer("unidirectional").value_or(0) == 0 &&
      yield_attention(context, operation, 5, by_heads(context, 0, "num_heads")[3]))
    return;
  // With that input the caches are buffers of a fixed size.
  if (!context.has(past_length_input)) return;
  for (const std::size_t output : {1, 2}) context.set_shape(context.unknown_shape(4), output);
}

void group_query_attention(NodeContext& context) {
  share_element(context, context.element(0));
  const Shape input = shape_of_rank(context, 0, 3);
  const std::int64_t heads = head_count(context, "num_heads");
  const std::int64_t key_heads = head_count(context, "kv_num_heads");
  const Size width = ir::floor_div(input[2], context.has(1) ? Size(heads) : (Size(key_heads) * 2) + heads);
  context.set_shape({input[0], input[1], width * heads});
  // The cache may be a buffer that is filled in part, as data says.
  const Size length = context.unknown_size();
  for (const std::size_t output : {1, 2}) {
    if (context.has(output + 2)) context.set_element(context.element(output + 2), output);
    context.set_shape({input[0], key_heads, length, width}, output);
  }
  const Size keys = input[1] + (context.has(3) ? shape_of_rank(context, 3, 4)[2] : 0);
  context.facts().flops = attention_flops(input[0] * input[1], keys, width * heads, width * heads);
}

/// Projects its input to queries, keys and values first. Input `typed` has the element type of the results.
auto projecting_attention(std::size_t typed, std::size_t past) {
  return [=](NodeContext& context) {
    share_element(context, context.element(typed));
    const Shape input = shape_of_rank(context, 0, 3);
    const Size all = shape_of_rank(context, 1, 2)[1];
    const Shape widths = context.integers("qkv_hidden_sizes") ? ir::size_list(*context.integers("qkv_hidden_sizes"))
                                                              : Shape(3, ir::floor_div(all, 3));
    if (widths.size() != 3) return;
    context.set_shape({input[0], input[1], widths[2]});
    const Size keys = input[1] + (context.has(past) ? shape_of_rank(context, past, 5)[3] : 0);
    context.facts().flops =
        (2 * ir::product(input) * all) + attention_flops(input[0] * input[1], keys, widths[0], widths[2]);
    const std::int64_t heads = head_count(context, "num_heads");
    const bool shares_buffer = context.integer("past_present_share_buffer").value_or(0) != 0;
    context.set_shape(
        {2, input[0], heads, shares_buffer ? context.unknown_size() : keys, ir::floor_div(widths[1], heads)}, 1);
  };
}

auto recurrent(int gates) {
  return [gates](NodeContext& context) {
    share_element(context, context.element(0));
    const Shape input = shape_of_rank(context, 0, 3);
    const std::optional<std::int64_t> hidden = context.integer("hidden_size");
    if (!hidden) return;
    const Size directions = context.text("direction") == "bidirectional" ? 2 : 1;
    const bool is_batch_first = context.integer("layout").value_or(0) != 0;
    context.set_shape(is_batch_first ? Shape{input[0], input[1], directions, *hidden}
                                     : Shape{input[0], directions, input[1], *hidden});
    const Shape state = is_batch_first ? Shape{input[0], directions, *hidden} : Shape{directions, input[1], *hidden};
    for (std::size_t i = 1; i < context.output_count(); ++i) context.set_shape(state, i);
    context.count_flops(2 * gates * (input[2] + *hidden));
  };
}

/// The fourth output is the sum before it is normalized.
void skip_norm(NodeContext& context) {
  keep_shape(context);
  context.count_flops(2);
  context.set_type(context.type_of(context.input(0)), 3);
}

/// The second output counts each mask's ones, and the third is the sum before it is normalized.
void embed_and_norm(NodeContext& context) {
  share_element(context, context.element(2));
  context.set_element(ElementType::i32, 1);
  const Shape ids = shape_of_rank(context, 0, 2);
  const Shape shape{ids[0], ids[1], shape_of_rank(context, 2, 2)[1]};
  context.set_shape(shape, 0);
  context.set_shape({ids[0]}, 1);
  context.set_shape(shape, 2);
  context.count_flops(3);
}

void split_gelu(NodeContext& context) {
  Shape shape = shape_of_rank(context, 0, 3);
  shape.back() = ir::floor_div(shape.back(), 2);
  context.set_shape(std::move(shape));
  context.count_flops(4);
}

void fused_matmul(NodeContext& context) {
  std::array shapes{context.shape(0), context.shape(1)};
  for (const auto& [shape, side] : {std::pair(&shapes[0], "A"), std::pair(&shapes[1], "B")}) {
    const bool moves_batch = context.integer(std::string("transBatch") + side).value_or(0) != 0;
    if (moves_batch && shape->size() > 2) std::rotate(shape->begin(), shape->begin() + 1, shape->end() - 1);
    const bool is_transposed = context.integer(std::string("trans") + side).value_or(0) != 0;
    if (is_transposed && shape->size() > 1) std::iter_swap(shape->end() - 1, shape->end() - 2);
  }
  describe_product(context, shapes[0], shapes[1]);
}

/// A product with input `second`, whose result has the element type of input `typed`.
auto quantized_matmul(std::size_t second, std::size_t typed) {
  return [=](NodeContext& context) {
    context.set_element(context.element(typed));
    describe_product(context, context.shape(0), context.shape(second));
  };
}

/// The weights are packed, and attributes `K` and `N` are their sizes.
void packed_matmul(NodeContext& context) {
  const std::optional<std::int64_t> depth = context.integer("K");
  const std::optional<std::int64_t> width = context.integer("N");
  if (depth && width) describe_product(context, context.shape(0), {*depth, *width});
}

void quantized_gemm(NodeContext& context) {
  constexpr std::size_t zero_point = 8;
  context.set_element(context.has(zero_point) ? context.element(zero_point) : ElementType::f32);
  describe_gemm(context, 3);
}

void quantized_conv(NodeContext& context) {
  context.set_element(context.element(7));
  if (context.integer("channels_last").value_or(0) == 0) describe_convolution(context, 3);
}

void quantized_arithmetic(NodeContext& context) {
  context.set_shape(broadcast_shape(context, context.shape(0), context.shape(3)));
  context.count_flops();
}

void quantized_pool(NodeContext& context) {
  if (context.integer("channels_last").value_or(0) == 0) describe_pool(context);
}

/// After the result's scale and zero point, each part comes with its own.
void quantized_concat(NodeContext& context) {
  context.set_element(context.element(1));
  Shape shape = context.shape(2);
  const std::size_t axis = axis_of(context, context.integer("axis").value_or(0), shape.size());
  for (std::size_t i = 5; i < context.inputs().size(); i += 3)
    shape[axis] += shape_of_rank(context, i, shape.size())[axis];
  context.set_shape(std::move(shape));
  context.count_flops();
}

void quantized_gather(NodeContext& context) {
  context.set_element(context.element(2));
  Shape table = context.shape(0);
  const std::int64_t bits = context.integer("bits").value_or(4);
  const std::size_t axis = axis_of(context, context.integer("gather_axis").value_or(0), table.size());
  if (context.element(0) == ElementType::u8 && bits > 0) table.back() *= 8 / bits;
  context.set_shape(spliced(table, axis, axis + 1, context.shape(1)));
  context.count_flops();
}

void loss(NodeContext& context) {
  context.set_shape(context.text("reduction") == "none" ? context.shape(1) : Shape());
  context.set_type(context.type_of(context.input(0)), 1);
  context.facts().flops = ir::product(context.shape(0));
}

auto foldable(std::function<void(NodeContext&)> describe, void (*spell)(NodeContext&)) {
  return [describe = std::move(describe), spell](NodeContext& context) {
    describe(context);
    if (context.has_constant_inputs()) spell(context);
  };
}

}  // namespace

std::vector<Reader> layer_readers() {
  return {
      {"Attention", attention},
      {"RotaryEmbedding", rotary_embedding},
      {"RNN", foldable(recurrent(1), spell_recurrence)},
      {"GRU", foldable(recurrent(3), spell_recurrence)},
      {"LSTM", foldable(recurrent(4), spell_recurrence)},
      {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", foldable(loss, spell_loss)},
      {"QLinearMatMul", quantized_matmul(3, 7)},
      {"QLinearConv", quantized_conv},
      {"com.microsoft.Attention", projecting_attention(0, 4), false},
      {"com.microsoft.QAttention", projecting_attention(2, 8), false},
      {"com.microsoft.MultiHeadAttention", multi_head_attention, false},
      {"com.microsoft.GroupQueryAttention", group_query_attention, false},
      {"com.microsoft.DynamicQuantizeLSTM", recurrent(4), false},
      {"com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization", skip_norm, false},
      {"com.microsoft.EmbedLayerNormalization", embed_and_norm, false},
      {"com.microsoft.BiasSoftmax com.microsoft.GroupNorm com.microsoft.QLinearSoftmax", keep_shape_and_count, false},
      {"com.microsoft.RotaryEmbedding", own_rotary_embedding, false},
      {"com.microsoft.BiasSplitGelu", split_gelu, false},
      {"com.microsoft.FusedMatMul", fused_matmul, false},
      {"com.microsoft.FusedGemm", [](NodeContext& context) { describe_gemm(context, 1); }, false},
      {"com.microsoft.FusedConv", [](NodeContext& context) { describe_convolution(context, 1); }, false},
      {"com.microsoft.DynamicQuantizeMatMul", quantized_matmul(1, 0), false},
      {"com.microsoft.MatMulIntegerToFloat", quantized_matmul(1, 2), false},
      {"com.microsoft.MatMulNBits com.microsoft.MatMulBnb4", packed_matmul, false},
      {"com.microsoft.QGemm", quantized_gemm, false},
      {"com.microsoft.QLinearConv", quantized_conv, false},
      {"com.microsoft.QLinearAdd com.microsoft.QLinearMul", quantized_arithmetic, false},
      {"com.microsoft.QLinearAveragePool", quantized_pool, false},
      {"com.microsoft.QLinearConcat", quantized_concat, false},
      {"com.microsoft.GatherBlockQuantized", quantized_gather, false},
  };
}

}  // namespace tautomer::onnx
