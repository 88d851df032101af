// Reductions, running totals and normalizations.
#include <algorithm>
#include <array>

#include "read/chain.hpp"
#include "read/readers.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Operation;
using ir::Shape;
using ir::Size;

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
  context.facts().flops = ir::product(sizes);
  if (name == nullptr) return;
  // Without axes, the others still apply their function to each element.
  const bool is_fold =
      std::ranges::count(std::array<std::string_view, 5>{"sum", "mean", "max", "min", "prod"}, name) > 0;
  const Operation operation(name, {{"axis", listed}, {"keepdims", as_flag(keep)}});
  if (context.element(0) == ElementType::boolean) {
    yield_whole(context, input_term(context, 0).cast(ElementType::u8).apply(operation).cast(ElementType::boolean));
  } else if (is_fold || !listed.empty()) {
    context.yield(listed.empty() ? Operation("identity") : operation, {context.input(0)});
  }
}

auto reduction(const char* name) {
  return [name](NodeContext& context) {
    const std::size_t rank = context.shape(0).size();
    const bool keep = context.integer("keepdims").value_or(1) != 0;
    const bool none_means_all = context.integer("noop_with_empty_axes").value_or(0) == 0;
    const std::optional<Integers> axes = context.list("axes", context.op() == "ReduceSum" ? 13 : 18, 1);
    if (axes) return yield_reduced(context, name, axes->empty() && none_means_all ? axes_from(0, rank) : *axes, keep);
    if (keep) context.set_shape(context.unknown_shape(rank));
  };
}

auto global_pool(const char* name) {
  return [name](NodeContext& context) {
    if (context.shape(0).size() > 2) yield_reduced(context, name, axes_from(2, context.shape(0).size()), true);
  };
}

auto arg_extreme(const char* name) {
  return [name](NodeContext& context) {
    context.set_element(ElementType::i64);
    const std::int64_t axis = context.integer("axis").value_or(0);
    const bool keep = context.integer("keepdims").value_or(1) != 0;
    yield_reduced(context, nullptr, {axis}, keep);
    const Size last = as_flag(context.integer("select_last_index").value_or(0) != 0);
    context.yield(Operation(name, {{"axis", Size(axis)}, {"keepdims", as_flag(keep)}, {"last", last}}),
                  context.inputs());
  };
}

Term softmax(const Term& x, std::size_t axis) { return x.apply(Operation("softmax", {{"axis", as_size(axis)}})); }
Term log_softmax(const Term& x, std::size_t axis) {
  return x.apply(Operation("log_softmax", {{"axis", as_size(axis)}}));
}

Term hardmax(const Term& x, std::size_t axis) {
  if (!x.value.valid()) return x;
  x.context.keep_whole();
  const ir::Type type = x.context.type_of(x);
  const Term top = x.apply(Operation("argmax", {{"axis", as_size(axis)}, {"keepdims", Size(1)}}));
  return top.map("equal", counting_term(x.context, type.shape[axis], type.rank() - axis)).cast(type.element);
}

/// Before opset 13 these work on all axes from `axis` on.
auto along_axis(Term (*spell)(const Term&, std::size_t axis)) {
  return [spell](NodeContext& context) {
    keep_shape_and_count(context);
    const Shape shape = context.shape(0);
    if (shape.empty() || !is_float(context.element(0))) return;
    const std::int64_t given = context.integer("axis").value_or(context.opset() < 13 ? 1 : -1);
    if (given >= std::ssize(shape)) throw Unknown();
    const std::size_t axis = axis_of(context, given, shape.size());
    const Term x = input_term(context, 0);
    if (context.opset() >= 13 || axis + 1 == shape.size()) return void(context.yield(spell(x, axis)));
    const Shape rows = spliced(shape, axis, shape.size(), Shape{ir::product(std::span(shape).subspan(axis))});
    yield_whole(context, spell(x.reshape(rows), axis).reshape(shape));
  };
}

void yield_normalized(NodeContext& context, const char* name, std::int64_t first_opset) {
  keep_shape_and_count(context);
  if (context.opset() < first_opset || context.integer("stash_type").value_or(1) != 1) return;
  const Size axis = context.integer("axis").value_or(-1);
  context.yield(Operation(name, {{"axis", axis}, {"epsilon", context.real("epsilon").value_or(1e-5F)}}),
                context.inputs());
}

/// The other outputs are the mean and the inverse of the deviation.
void layer_norm(NodeContext& context) {
  yield_normalized(context, "layer_norm", 17);
  if (context.output_count() == 1 || !context.has_constant_inputs()) return;
  const Term x = input_term(context, 0).cast(ElementType::f32);
  const std::size_t rank = context.shape(0).size();
  const Integers axes =
      axes_from(static_cast<std::int64_t>(axis_of(context, context.integer("axis").value_or(-1), rank)), rank);
  const Term mean = x.reduce("mean", axes);
  const Term centred = x - mean;
  const Term deviation =
      ((centred * centred).reduce("mean", axes) + context.real("epsilon").value_or(1e-5F)).map("sqrt");
  yield_whole(context, mean, 1);
  yield_whole(context, x.with(1.0) / deviation, 2);
}

void batch_norm(NodeContext& context) {
  keep_shape_and_count(context);
  context.real("momentum");
  const bool trains = context.integer("training_mode").value_or(0) != 0 || context.output_count() > 1;
  if (trains || context.integer("spatial").value_or(1) != 1) return;
  context.yield(Operation("batch_norm", {{"epsilon", context.real("epsilon").value_or(1e-5F)}}), context.inputs());
}

void rms_norm(NodeContext& context) {
  if (context.element(0) != context.element(1)) context.set_element(ElementType::other);
  yield_normalized(context, "rms_norm", 23);
}

void instance_norm(NodeContext& context) {
  keep_shape_and_count(context);
  context.yield(Operation("instance_norm", {{"epsilon", context.real("epsilon").value_or(1e-5F)}}), context.inputs());
}

void group_norm(NodeContext& context) {
  keep_shape_and_count(context);
  // At first the scale had one element for each group.
  if (context.opset() < 21 || context.integer("stash_type").value_or(1) != 1) return;
  const Size groups = context.integer("num_groups").value_or(0);
  context.yield(Operation("group_norm", {{"groups", groups}, {"epsilon", context.real("epsilon").value_or(1e-5F)}}),
                context.inputs());
}

void lp_normalization(NodeContext& context) {
  keep_shape_and_count(context);
  const Size axis = context.integer("axis").value_or(-1);
  context.yield(Operation("normalize", {{"axis", axis}, {"order", Size(context.integer("p").value_or(2))}}),
                context.inputs());
}

void local_response_norm(NodeContext& context) {
  keep_shape_and_count(context);
  context.yield(Operation("local_response_norm", {{"size", Size(context.integer("size").value_or(0))},
                                                  {"alpha", context.real("alpha").value_or(1e-4F)},
                                                  {"beta", context.real("beta").value_or(0.75)},
                                                  {"bias", context.real("bias").value_or(1)}}),
                context.inputs());
}

void mean_variance_normalization(NodeContext& context) {
  keep_shape_and_count(context);
  const Integers axes = context.integers("axes").value_or(Integers{0, 2, 3});
  const Term x = input_term(context, 0);
  const Term centred = x - x.reduce("mean", axes);
  yield_whole(context, centred / ((centred * centred).reduce("mean", axes).map("sqrt") + 1e-9));
}

void global_lp_pool(NodeContext& context) {
  global_pool(nullptr)(context);
  const auto order = static_cast<double>(context.integer("p").value_or(2));
  const Term powers = input_term(context, 0).map("abs").map("pow", order);
  yield_whole(context, powers.reduce("sum", axes_from(2, context.shape(0).size())).map("pow", 1 / order));
}

/// The axis of `CumSum` or `CumProd`.
std::size_t running_axis(NodeContext& context) {
  keep_shape_and_count(context);
  const std::optional<Integers> axis = context.numbers(1);
  if (!axis || axis->size() != 1) throw Unknown();
  return axis_of(context, axis->front(), context.shape(0).size());
}

void running_sum(NodeContext& context) {
  context.yield(Operation("cumsum", {{"axis", as_size(running_axis(context))},
                                     {"exclusive", as_flag(context.integer("exclusive").value_or(0) != 0)},
                                     {"reverse", as_flag(context.integer("reverse").value_or(0) != 0)}}),
                {context.input(0)});
}

void running_product(NodeContext& context) {
  const std::size_t axis = running_axis(context);
  const bool is_exclusive = context.integer("exclusive").value_or(0) != 0;
  const bool is_reversed = context.integer("reverse").value_or(0) != 0;
  const Shape shape = context.shape(0);
  const std::size_t rank = shape.size() - axis;
  const Term to = counting_term(context, shape[axis], rank + 1);
  const Term lead = (to - counting_term(context, shape[axis], rank)) * (is_reversed ? -1.0 : 1.0);
  const Term factors = input_term(context, 0).reshape(spliced(shape, axis, axis, Shape{1}));
  const Term counted = (lead > (is_exclusive ? 0.0 : -1.0)).map("where", factors, factors.with(1.0));
  yield_whole(context, counted.reduce("prod", {static_cast<std::int64_t>(axis) + 1}, false));
}

}  // namespace

Integers axes_from(std::int64_t first, std::size_t rank) {
  Integers axes;
  for (std::int64_t axis = first; axis < static_cast<std::int64_t>(rank); ++axis) axes.push_back(axis);
  return axes;
}

std::vector<Reader> reduction_readers() {
  return {
      {"ReduceSum", reduction("sum")},
      {"ReduceMean", reduction("mean")},
      {"ReduceMax", reduction("max")},
      {"ReduceMin", reduction("min")},
      {"ReduceProd", reduction("prod")},
      {"ReduceL1", reduction("l1_norm")},
      {"ReduceL2", reduction("l2_norm")},
      {"ReduceSumSquare", reduction("sum_of_squares")},
      {"ReduceLogSum", reduction("log_sum")},
      {"ReduceLogSumExp", reduction("log_sum_exp")},
      {"GlobalAveragePool", global_pool("mean")},
      {"GlobalMaxPool", global_pool("max")},
      {"GlobalLpPool", global_lp_pool},
      {"com.microsoft.QLinearGlobalAveragePool",
       [](NodeContext& context) {
         if (context.integer("channels_last").value_or(0) == 0) global_pool(nullptr)(context);
       },
       false},
      {"ArgMax", arg_extreme("argmax")},
      {"ArgMin", arg_extreme("argmin")},
      {"CumSum", running_sum},
      {"CumProd", running_product},
      {"Softmax", along_axis(softmax)},
      {"LogSoftmax", along_axis(log_softmax)},
      {"Hardmax", along_axis(hardmax)},
      {"LayerNormalization", layer_norm},
      {"RMSNormalization", rms_norm},
      {"SimplifiedLayerNormalization", rms_norm, false},
      {"BatchNormalization", batch_norm},
      {"InstanceNormalization", instance_norm},
      {"GroupNormalization", group_norm},
      {"LpNormalization", lp_normalization},
      {"LRN", local_response_norm},
      {"MeanVarianceNormalization", mean_variance_normalization},
  };
}

}  // namespace tautomer::onnx
