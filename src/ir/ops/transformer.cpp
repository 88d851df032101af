// The fused operators of transformers.
#include "expression.hpp"
#include "families.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::ir::ops {
namespace {

/// [batch, heads, length, width], from that or from [batch, length, heads * width].
StepId by_heads(Definition& d, StepId x, std::int64_t heads) {
  if (d.rank(x) == 4) return x;
  if (d.rank(x) != 3) throw Error("needs three or four axes");
  if (heads < 1) throw Error("an operand with three axes needs the number of its heads");
  return d.permute(split_into_groups(d, x, 2, heads), {0, 2, 1, 3});
}

/// The other way, if the first operand has three axes.
StepId like_first_operand(Definition& d, StepId x) {
  const Shape shape = d.shape(x);
  return d.rank(first) == 4 ? x : d.reshape(d.permute(x, {0, 2, 1, 3}), {shape[0], shape[2], shape[1] * shape[3]});
}

/// softmax(scale * q kᵀ + mask) v. Adjacent heads of the queries may share one of the keys and values.
StepId attend(Definition& d, std::int64_t heads, std::int64_t key_heads, double scale) {
  const StepId queries = by_heads(d, first, heads);
  const StepId keys = by_heads(d, second, key_heads);
  const StepId values = by_heads(d, third, key_heads);
  const Shape q = d.shape(queries);
  const Shape k = d.shape(keys);
  const Size width = d.shape(values)[3];
  const std::optional<Size> sharing = k[1] == q[1] ? 1 : k[1] == 0 ? std::nullopt : exact_quotient(q[1], k[1]);
  if (!sharing || k[0] != q[0] || k[3] != q[3] || d.shape(values) != Shape{k[0], k[1], k[2], width})
    throw Error("the queries, keys and values do not fit");

  enum : std::uint8_t { batch, head, member, row, depth, column };
  const auto grouped = [&](StepId x) { return d.reshape(x, {q[0], k[1], *sharing, q[2], d.shape(x)[3]}); };
  const StepId products =
      d.contract({grouped(queries), keys}, {{batch, head, member, row, depth}, {batch, head, column, depth}},
                 {batch, head, member, row, column});
  const Shape all_scores{q[0], q[1], q[2], k[2]};
  const Expression scaled = Expression{d, products}.reshape(all_scores) * scale;
  const Expression scores = d.operand_count() == 4 ? scaled + StepId(3) : scaled;
  if (scores.shape() != all_scores) throw Error("the mask must broadcast to the scores");
  const Expression weights = (scores - scores.reduce(Fold::max, {3})).map(Function::exp);
  const StepId mixed =
      d.contract({grouped(weights / weights.reduce(Fold::sum, {3})), values},
                 {{batch, head, member, row, depth}, {batch, head, depth, column}}, {batch, head, member, row, column});
  return like_first_operand(d, d.reshape(mixed, {q[0], q[1], q[2], width}));
}

StepId attention(Definition& d, const Operation& operation) {
  return attend(d, operation.integer("heads"), operation.integer("key_heads"), operation.real("scale"));
}

StepId multi_head_attention(Definition& d, const Operation& operation) {
  const std::int64_t heads = operation.integer("heads");
  if (d.rank(first) != 3 || (d.rank(second) == 4 && d.shape(second)[1] != heads))
    throw Error("the queries need three axes, and the keys as many heads");
  return attend(d, heads, heads, operation.real("scale"));
}

/// The two products, and one for each score, as for a `softmax`.
Size attention_flops(const Definition& d, const Operation& operation) {
  const Size keys = d.shape(second)[d.rank(second) - 2];
  const Shape q = d.shape(first);
  const Size rows = q[0] * q[1] * (q.size() == 4 ? q[2] : operation.size("heads"));
  return keys * ((2 * (ir::product(q) + ir::product(d.result_type().shape))) + rows);
}

/// Turns each pair of features (a, b) into (a cos - b sin, a sin + b cos). The two of a pair lie half a head apart, or
/// side by side.
StepId rotary_embedding(Definition& d, const Operation& operation) {
  const StepId x = by_heads(d, first, operation.integer("heads"));
  const Shape shape = d.shape(x);
  const std::optional<Size> half = exact_quotient(shape[3], 2);
  if (!half) throw Error("a head needs an even number of features");
  const bool is_interleaved = operation.flag("interleaved");
  const std::size_t pair_axis = is_interleaved ? 4 : 3;
  const auto with_pairs = [&](const Size& heads, const Size& count) {
    return Shape{shape[0], heads, shape[2], is_interleaved ? *half : count, is_interleaved ? count : *half};
  };
  const auto angles = [&](StepId table) {
    const Expression rows{d, d.operand_count() == 4 ? d.gather(table, StepId(3), 0) : table};
    if (rows.shape() != Shape{shape[0], shape[2], *half}) throw Error("each position needs an angle for each pair");
    return rows.reshape(with_pairs(1, 1));
  };
  const Expression cosines = angles(second);
  const Expression sines = angles(third);
  const StepId pairs = d.reshape(x, with_pairs(shape[1], 2));
  const Expression a{d, d.slice(pairs, pair_axis, 0, 1)};
  const Expression b{d, d.slice(pairs, pair_axis, 1, 2)};
  const Expression a_cos = a * cosines;
  const Expression left = a_cos - (b * sines);
  const Expression a_sin = a * sines;
  return like_first_operand(d, d.reshape(d.concat({left, a_sin + (b * cosines)}, pair_axis), shape));
}

}  // namespace

std::vector<Operator> transformer() {
  using enum AttributeKind;
  const AttributeSpec heads = optional("heads", integer, Size(0));
  return {
      {"attention",
       3,
       4,
       {{"scale", real}, heads, optional("key_heads", integer, Size(0))},
       attention,
       attention_flops},
      {"multi_head_attention", 3, 4, {{"scale", real}, {"heads", integer}}, multi_head_attention, attention_flops},
      {.name = "rotary_embedding",
       .min_operands = 3,
       .max_operands = 4,
       .attributes = {heads, optional("interleaved", flag, Size(0))},
       .define = rotary_embedding,
       .flops = one_flop_a_result,
       .index_operand = 3},
  };
}

}  // namespace tautomer::ir::ops
