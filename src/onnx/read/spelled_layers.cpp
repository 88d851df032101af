#include "read/spelled_layers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "read/chain.hpp"
#include "read/readers.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Operation;
using ir::Shape;
using ir::Size;
using ir::ValueId;

/// [batch, heads, length, width], from that or from [batch, length, heads * width].
Term split_heads(const Term& x, std::string_view attribute) {
  const std::int64_t heads = x.context.integer(attribute).value_or(0);
  const Shape shape = x.type().shape;
  if (shape.size() == 4) return x;
  if (shape.size() != 3 || heads < 1) throw Unknown();
  return x.reshape({shape[0], shape[1], heads, ir::floor_div(shape[2], heads)}).transpose({0, 2, 1, 3});
}

/// The other way, if the first input had three axes.
Term like_first_input(const Term& x) {
  const Shape shape = x.type().shape;
  return x.context.shape(0).size() == 4 ? x
                                        : x.transpose({0, 2, 1, 3}).reshape({shape[0], shape[2], shape[1] * shape[3]});
}

/// Repeats each head for its group of `heads`.
Term for_each_head(const Term& x, const Size& heads) {
  const Shape shape = x.type().shape;
  if (shape[1] == 0) throw Unknown();
  const Term copies =
      x.reshape(spliced(shape, 2, 2, Shape{1})).broadcast(spliced(shape, 2, 2, Shape{ir::floor_div(heads, shape[1])}));
  return copies.reshape(spliced(shape, 1, 2, Shape{heads}));
}

/// The rows of a recurrent layer's weights, or of its biases, that belong to one direction.
struct GateWeights {
  Term input;
  Term hidden;
  Term input_bias;
  Term hidden_bias;
  Size width;
};

/// Advances the state, and for an `LSTM` the cell, by one input.
void recur(NodeContext& context, const GateWeights& weights, const Term& x, ValueId& state, ValueId& cell) {
  const auto gate = [&](const Term& all, int index) {
    return all.slice(-1, weights.width * index, weights.width * (index + 1));
  };
  const Term given = x.matmul(weights.input) + weights.input_bias;
  const Term recalled = x.with(state).matmul(weights.hidden) + weights.hidden_bias;
  const Term sums = given + recalled;
  if (context.op() == "RNN") {
    state = sums.map("tanh");
  } else if (context.op() == "LSTM") {
    const Term kept = gate(sums, 2).map("sigmoid") * cell;
    cell = (gate(sums, 0).map("sigmoid") * gate(sums, 3).map("tanh")) + kept;
    state = gate(sums, 1).map("sigmoid") * x.with(cell).map("tanh");
  } else {
    const Term update = gate(sums, 0).map("sigmoid");
    const Term reset = gate(sums, 1).map("sigmoid");
    const Term carried = context.integer("linear_before_reset").value_or(0) != 0
                             ? reset * gate(recalled, 2)
                             : (reset * state).matmul(gate(weights.hidden, 2)) + gate(weights.hidden_bias, 2);
    const Term fresh = (gate(given, 2) + carried).map("tanh");
    state = (update * (x.with(state) - fresh)) + fresh;
  }
}

}  // namespace

void spell_attention(NodeContext& context) {
  constexpr double barred = -std::numeric_limits<double>::infinity();
  const Term queries = split_heads(input_term(context, 0), "q_num_heads");
  const auto cached = [&](std::size_t index) {
    const Term fresh = split_heads(input_term(context, index), "kv_num_heads");
    const Term all = context.has(index + 3) ? input_term(context, index + 3).concat(2, fresh) : fresh.map("identity");
    yield_whole(context, all, index);
    return for_each_head(all, queries.type().shape[1]);
  };
  const Term keys = cached(1);
  const Term values = cached(2);
  const double scale =
      context.real("scale").value_or(1 / std::sqrt(static_cast<double>(queries.type().shape[3].constant_part())));
  const double cap = context.real("softcap").value_or(0);
  const std::int64_t shown = context.integer("qk_matmul_output_mode").value_or(0);
  const bool is_causal = context.integer("is_causal").value_or(0) != 0;
  // Opsets disagree on where the diagonal of a cache lies, and on the order of the cap and the mask.
  if (context.has(6) || (is_causal && context.has(4)) || (cap != 0 && (is_causal || context.has(3) || shown != 0)))
    throw Unknown();
  const Term products = queries.matmul(keys.transpose({0, 1, 3, 2})) * scale;
  ValueId scores = cap != 0 ? (products / cap).map("tanh") * cap : products;
  if (context.has(3)) {
    const Term mask = input_term(context, 3);
    scores =
        context.element(3) == ElementType::boolean ? mask.map("where", scores, products.with(barred)) : mask + scores;
  }
  if (is_causal) {
    const Term rows = counting_term(context, products.type().shape[2], 2);
    scores = (rows < counting_term(context, products.type().shape[3])).map("where", products.with(barred), scores);
  }
  const Term weights = products.with(scores).apply(Operation("softmax", {{"axis", Size(-1)}}));
  // A row that is barred in full attends to nothing.
  const Term is_barred = products.with(scores).reduce("max", {-1}).map("equal", barred);
  const Term shares = is_barred.map("where", weights.with(0.0), weights);
  if (shown == 0 || shown == 3) yield_whole(context, shown == 0 ? products : shares, 3);
  yield_whole(context, like_first_input(shares.matmul(values)));
}

void spell_rotary_embedding(NodeContext& context) {
  const Term x = split_heads(input_term(context, 0), "num_heads");
  const Shape shape = x.type().shape;
  const std::int64_t given = context.integer("rotary_embedding_dim").value_or(0);
  const Size width = given > 0 ? Size(given) : shape[3];
  const Size half = ir::floor_div(width, 2);
  const bool is_interleaved = context.integer("interleaved").value_or(0) != 0;
  const std::int64_t pair_axis = is_interleaved ? 4 : 3;
  const auto with_pairs = [&](const Shape& front, const Size& count) {
    return spliced(is_interleaved ? Shape{half, count} : Shape{count, half}, 0, 0, front);
  };
  const auto angles = [&](std::size_t index) {
    const Term table = input_term(context, index);
    const Term rows = context.has(3) ? table.apply(Operation("gather"), context.input(3)) : table;
    return rows.slice(-1, 0, half).reshape(with_pairs({shape[0], 1, shape[2]}, 1));
  };
  const Term pairs = x.slice(3, 0, width).reshape(with_pairs({shape[0], shape[1], shape[2]}, 2));
  const Term a = pairs.slice(pair_axis, 0, 1);
  const Term b = pairs.slice(pair_axis, 1, 2);
  const Term turned = ((a * angles(1)) - (b * angles(2))).concat(pair_axis, (a * angles(2)) + (b * angles(1)));
  yield_whole(context, like_first_input(
                           turned.reshape(spliced(shape, 3, 4, Shape{width})).concat(3, x.slice(3, width, shape[3]))));
}

void spell_recurrence(NodeContext& context) {
  constexpr std::int64_t most_steps = 256;
  const bool is_batch_first = context.integer("layout").value_or(0) != 0;
  const auto time_first = [&](const Term& x) { return is_batch_first ? x.transpose({1, 0, 2}) : x; };
  const Term inputs = time_first(input_term(context, 0));
  const Shape shape = inputs.type().shape;
  const Shape weights = context.shape(1);
  const std::int64_t steps = shape[0].constant_part();
  const Size width = context.integer("hidden_size").value_or(0);
  const std::optional<Integers> lengths = context.has(4) ? context.numbers(4) : Integers();
  const bool is_full = lengths && std::ranges::count(*lengths, steps) == std::ssize(*lengths);
  if (!is_full || context.has(7) || steps < 1 || steps > most_steps || weights.size() != 3 ||
      weights[0].constant_part() > 2)
    return;
  const bool starts_backwards = context.text("direction") == "reverse";
  std::array<ValueId, 3> outputs;
  for (std::int64_t direction = 0; direction < weights[0].constant_part(); ++direction) {
    const auto own = [&](const Term& all) { return all.slice(0, direction, direction + 1); };
    const Term biases = context.has(3) ? own(input_term(context, 3)) : inputs.with(0.0).broadcast({1, 2 * weights[1]});
    const GateWeights gates{own(input_term(context, 1)).transpose({0, 2, 1}),
                            own(input_term(context, 2)).transpose({0, 2, 1}), biases.slice(1, 0, weights[1]),
                            biases.slice(1, weights[1], 2 * weights[1]), width};
    const auto initial = [&](std::size_t index) -> ValueId {
      return context.has(index) ? own(time_first(input_term(context, index)))
                                : inputs.with(0.0).broadcast({1, shape[1], width});
    };
    ValueId state = initial(5);
    ValueId cell = initial(6);
    std::vector<ValueId> states(static_cast<std::size_t>(steps));
    for (std::int64_t step = 0; step < steps; ++step) {
      const std::int64_t time = starts_backwards || direction == 1 ? steps - 1 - step : step;
      recur(context, gates, inputs.slice(0, time, time + 1), state, cell);
      states[static_cast<std::size_t>(time)] = state;
    }
    const Term all =
        inputs.with(context.add(Operation("concat", {{"axis", Size(0)}}), states)).reshape({steps, 1, shape[1], width});
    const std::array<ValueId, 3> parts{all, state, cell};
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs[i] = direction == 0 ? parts[i] : inputs.with(outputs[i]).concat(i == 0 ? 1 : 0, parts[i]);
  }
  yield_whole(context, is_batch_first ? inputs.with(outputs[0]).transpose({2, 0, 1, 3}) : outputs[0]);
  for (const std::size_t i : {1, 2}) yield_whole(context, time_first(inputs.with(outputs[i])), i);
}

void spell_loss(NodeContext& context) {
  const Term given = input_term(context, 0);
  const Term logarithms =
      context.op() == "SoftmaxCrossEntropyLoss" ? given.apply(Operation("log_softmax", {{"axis", Size(1)}})) : given;
  const Term targets = input_term(context, 1);
  const Shape shape = context.shape(1);
  const std::optional<std::int64_t> ignored = context.integer("ignore_index");
  const std::string reduction = context.text("reduction").value_or("mean");
  if (shape.empty()) return;
  const Term is_ignored = ignored ? targets.cast(ElementType::i64).map("equal", static_cast<double>(*ignored))
                                  : targets.with(context.add_scalar(ElementType::boolean, 0)).broadcast(shape);
  const Term classes = is_ignored.map("where", targets.with(0.0), targets);
  const Term picked = logarithms.apply(Operation("gather_elements", {{"axis", Size(1)}}),
                                       classes.reshape(spliced(shape, 1, 1, Shape{1})));
  const Term weights = context.has(2) ? input_term(context, 2).apply(Operation("gather"), classes) : given.with(1.0);
  const Term losses = is_ignored.map("where", given.with(0.0), picked.reshape(shape).map("neg") * weights);
  const auto total = [&](const Term& x) { return x.reduce("sum", axes_from(0, shape.size()), false); };
  yield_whole(context, logarithms, 1);
  if (reduction == "none" || reduction == "sum")
    return yield_whole(context, reduction == "sum" ? total(losses) : losses);
  yield_whole(context, total(losses) / total(is_ignored.map("where", given.with(0.0), weights)));
}

}  // namespace tautomer::onnx
