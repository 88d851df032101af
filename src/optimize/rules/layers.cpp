#include <algorithm>
#include <numeric>

#include "rules/context.hpp"

// Rules for the linear layers of networks.
namespace tautomer::optimize {
namespace {

using ir::Operation;
using ir::Shape;
using ir::Size;

bool all_are(const std::vector<Size>& sizes, int value) {
  return std::ranges::all_of(sizes, [&](const Size& size) { return size == value; });
}

bool weights_are_known(const RuleContext& context, const Form& layer) {
  return std::ranges::all_of(layer.operands.subspan(1), [&](ClassId id) { return context.is_known_early(id); });
}

/// A vector as a tensor of `rank` axes whose first it runs along.
ClassId as_column(const RuleContext& context, ClassId vector, std::size_t rank) {
  if (!vector.valid()) return {};
  Shape shape(rank, 1);
  shape.front() = product(context.shape(vector));
  return context.reshape(vector, shape);
}

/// `id` as a vector with one element for each channel of `activation`, if it is known early and varies in no other way.
ClassId per_channel(const RuleContext& context, ClassId id, ClassId activation) {
  const Shape& full = context.shape(activation);
  Shape shape = context.shape(id);
  if (!context.is_known_early(id) || full.size() < 2 || shape.size() > full.size()) return {};
  shape.insert(shape.begin(), full.size() - shape.size(), 1);
  const Size length = std::exchange(shape[1], 1);
  if (!all_are(shape, 1) || (length != 1 && length != full[1])) return {};
  return context.broadcast(context.reshape(id, {length}), {full[1]});
}

/// A convolution, with an invalid id for a missing bias.
struct Conv {
  explicit Conv(const Form& call)
      : operation(call.operation),
        input(call.operands[0]),
        kernel(call.operands[1]),
        bias(call.operands.size() > 2 ? call.operands[2] : ClassId()) {}

  ClassId add(const RuleContext& context) const {
    return bias.valid() ? context.add(operation, {input, kernel, bias}) : context.add(operation, {input, kernel});
  }
  /// False if the sum cannot be built.
  bool add_to_bias(const RuleContext& context, ClassId offset) {
    if (!offset.valid()) return false;
    bias = bias.valid() ? context.add("add", {bias, offset}) : offset;
    return bias.valid();
  }
  /// Takes in a vector that is added to the input's channels. False if the padding, which it would not reach, forbids
  /// it.
  bool absorb_input_offset(const RuleContext& context, ClassId offset) {
    if (!all_are(operation.sizes("pads"), 0)) return false;
    ir::Axes summed(context.shape(kernel).size() - 1);
    std::iota(summed.begin(), summed.end(), 1);
    const ClassId weighted = context.add("mul", {kernel, as_column(context, offset, summed.size())});
    return add_to_bias(context, context.add(Operation("sum", {{"axis", ir::size_list(summed)}}), {weighted}));
  }
  /// The kernel with each filter multiplied by its element of `by`.
  ClassId scaled_filters(const RuleContext& context, ClassId by) const {
    const Shape& shape = context.shape(kernel);
    if (operation.is("conv")) return context.add("mul", {kernel, as_column(context, by, shape.size())});
    // A transposed convolution has its filters on the second axis, group by group.
    const Size& groups = operation.size("group");
    const Shape grouped{groups, floor_div(shape[0], groups), shape[1], product(std::span(shape).subspan(2))};
    const ClassId factors = context.reshape(by, {groups, 1, shape[1], 1});
    return context.reshape(context.add("mul", {context.reshape(kernel, grouped), factors}), shape);
  }

  bool is_pointwise(const RuleContext& context) const {
    const Shape& shape = context.shape(kernel);
    return all_are({shape.begin() + 2, shape.end()}, 1) && all_are(operation.sizes("strides"), 1) &&
           all_are(operation.sizes("pads"), 0) && operation.integer("group") == 1;
  }
  /// The kernel with a row for each filter.
  ClassId matrix(const RuleContext& context) const {
    const Shape& shape = context.shape(kernel);
    return context.reshape(kernel, {shape.front(), product(std::span(shape).subspan(1))});
  }

  Operation operation;
  ClassId input;
  ClassId kernel;
  ClassId bias;
};

void gemm_as_matmul(const RuleContext& context) {
  const Operation& gemm = context.call.operation;
  const auto oriented = [&](std::size_t i, std::string_view flag) {
    return gemm.flag(flag) ? context.transpose(context.call.operands[i], {1, 0}) : context.call.operands[i];
  };
  const auto scaled = [&](ClassId id, std::string_view factor) {
    return gemm.real(factor) == 1
               ? id
               : context.add("mul", {id, context.number(gemm.real(factor), context.element(context.root))});
  };
  const ClassId result = context.add("matmul", {oriented(0, "trans_a"), scaled(oriented(1, "trans_b"), "alpha")});
  context.equate(context.call.operands.size() == 2
                     ? result
                     : context.add("add", {result, scaled(context.call.operands[2], "beta")}));
}

/// add(matmul(a, b), c) = gemm(a, b, c)
void matmul_as_gemm(const RuleContext& context) {
  for (std::size_t side = 0; side < 2; ++side) {
    const ClassId offset = context.call.operands[1 - side];
    if (context.shape(context.root).size() != 2 || !context.is_known_early(offset) ||
        !is_float(context.element(offset)))
      continue;
    for (const Form& product : context.forms(context.call.operands[side], "matmul")) {
      context.equate(context.add("gemm", {product.operands[0], product.operands[1], offset}));
    }
  }
}

/// conv(pad(x), w) = conv(x, w), with more padding of its own; likewise for an average that counts its padding.
void absorb_pad(const RuleContext& context) {
  Operation layer = context.call.operation;
  if (layer.is("avg_pool")) {
    if (!layer.flag("count_pads") && !all_are(layer.sizes("pads"), 0)) return;
    layer = layer.with("count_pads", Size(1));
  }
  std::vector<ClassId> operands(context.call.operands.begin(), context.call.operands.end());
  for (const Form& padding : context.forms(context.call.operands[0], "pad")) {
    Shape own = layer.sizes("pads");
    Shape rest = padding.operation.sizes("pads");
    const std::size_t count = own.size() / 2;
    for (std::size_t i = 0; i < own.size(); ++i) own[i] += std::exchange(rest[i + (i < count ? 2 : 4)], 0);
    operands[0] = padding.operands[0];
    if (all_are(rest, 0)) context.equate(context.add(layer.with("pads", own), operands));
  }
}

void batch_norm_as_affine(const RuleContext& context) {
  if (!weights_are_known(context, context.call)) return;
  const std::span<const ClassId> in = context.call.operands;
  const ClassId epsilon = context.number(context.call.operation.real("epsilon"), context.element(context.root));
  const ClassId scale = context.add("div", {in[1], context.add("sqrt", {context.add("add", {in[4], epsilon})})});
  const ClassId offset = context.add("sub", {in[2], context.add("mul", {in[3], scale})});
  const std::size_t rank = context.shape(context.root).size() - 1;
  context.equate(context.add(
      "add", {context.add("mul", {in[0], as_column(context, scale, rank)}), as_column(context, offset, rank)}));
}

/// `layer`'s result with each channel multiplied by `by`, or else increased by it.
void absorb_after(const RuleContext& context, const Form& layer, ClassId by, bool multiplies) {
  if (layer.operation.is("batch_norm")) {
    std::vector<ClassId> operands(layer.operands.begin(), layer.operands.end());
    if (multiplies) operands[1] = context.add("mul", {operands[1], by});
    operands[2] = context.add(multiplies ? "mul" : "add", {operands[2], by});
    return context.equate(context.add(layer.operation, operands));
  }
  if (layer.operation.is("gemm")) {
    std::vector<ClassId> operands(layer.operands.begin(), layer.operands.end());
    if (layer.operation.real("beta") != 1) return;
    if (multiplies)
      operands[1] = context.add("mul", {operands[1], layer.operation.flag("trans_b") ? as_column(context, by, 2) : by});
    if (operands.size() == 3) operands[2] = context.add(multiplies ? "mul" : "add", {operands[2], by});
    if (operands.size() == 2 && !multiplies) operands.push_back(by);
    return context.equate(context.add(layer.operation, operands));
  }
  Conv conv(layer);
  if (multiplies) {
    conv.kernel = conv.scaled_filters(context, by);
    if (conv.bias.valid() && !conv.add_to_bias(context, context.add("mul", {std::exchange(conv.bias, {}), by}))) return;
  } else if (!conv.add_to_bias(context, by)) {
    return;
  }
  context.equate(conv.add(context));
}

void absorb_following_affine(const RuleContext& context) {
  for (std::size_t side = 0; side < 2; ++side) {
    const ClassId activation = context.call.operands[side];
    for (const Form& layer : context.forms(activation)) {
      const bool has_filters =
          layer.operation.is("conv") || layer.operation.is("conv_transpose") || layer.operation.is("gemm");
      if (!(has_filters || layer.operation.is("batch_norm")) || !weights_are_known(context, layer)) continue;
      const ClassId by = per_channel(context, context.call.operands[1 - side], activation);
      if (by.valid()) absorb_after(context, layer, by, context.call.operation.is("mul"));
    }
  }
}

void absorb_preceding_affine(const RuleContext& context) {
  const Conv original(context.call);
  if (original.operation.integer("group") != 1 || !weights_are_known(context, context.call)) return;
  for (const Form& form : context.forms(original.input)) {
    const bool multiplies = form.operation.is("mul");
    for (std::size_t side = 0; side < 2 && (multiplies || form.operation.is("add")); ++side) {
      Conv conv = original;
      conv.input = form.operands[side];
      const ClassId by = per_channel(context, form.operands[1 - side], conv.input);
      if (multiplies)
        conv.kernel = context.add("mul", {conv.kernel, as_column(context, by, context.shape(conv.kernel).size() - 1)});
      if (multiplies || conv.absorb_input_offset(context, by)) context.equate(conv.add(context));
    }
  }
}

void merge_pointwise_conv(const RuleContext& context) {
  const Conv outer(context.call);
  if (!outer.is_pointwise(context) || !weights_are_known(context, context.call)) return;
  for (const Form& form : context.forms(outer.input, "conv")) {
    Conv merged(form);
    if (merged.operation.integer("group") != 1 || !weights_are_known(context, form)) continue;
    Shape shape = context.shape(merged.kernel);
    shape.front() = context.shape(outer.kernel).front();
    merged.kernel = context.reshape(context.add("matmul", {outer.matrix(context), merged.matrix(context)}), shape);
    const ClassId inner_bias = std::exchange(merged.bias, outer.bias);
    if (inner_bias.valid() && !merged.add_to_bias(context, context.add("matmul", {outer.matrix(context), inner_bias})))
      continue;
    context.equate(merged.add(context));
  }
}

void merge_after_pointwise_conv(const RuleContext& context) {
  const Conv outer(context.call);
  if (outer.operation.integer("group") != 1 || !weights_are_known(context, context.call)) return;
  for (const Form& form : context.forms(outer.input, "conv")) {
    const Conv inner(form);
    if (!inner.is_pointwise(context) || !weights_are_known(context, form)) continue;
    Conv merged = outer;
    merged.input = inner.input;
    if (inner.bias.valid() && !merged.absorb_input_offset(context, inner.bias)) continue;
    Shape shape = context.shape(outer.kernel);
    const ClassId stack = context.reshape(outer.kernel, {shape[0], shape[1], product(std::span(shape).subspan(2))});
    shape[1] = context.shape(inner.kernel)[1];
    merged.kernel =
        context.reshape(context.add("matmul", {context.transpose(inner.matrix(context), {1, 0}), stack}), shape);
    context.equate(merged.add(context));
  }
}

/// `small`'s kernel with zeros around it, so that it sees the same inputs under `large`'s attributes.
ClassId widened_kernel(const RuleContext& context, const Conv& small, const Conv& large) {
  const Shape& from = context.shape(small.kernel);
  const Shape& to = context.shape(large.kernel);
  if (small.operation == large.operation && from == to) return small.kernel;
  if (small.operation.with("pads", large.operation.sizes("pads")) != large.operation ||
      !all_are(large.operation.sizes("dilations"), 1)) {
    return {};
  }
  Shape pads(2 * from.size(), 0);
  for (std::size_t axis = 2; axis < from.size(); ++axis) {
    pads[axis] = large.operation.sizes("pads")[axis - 2] - small.operation.sizes("pads")[axis - 2];
    pads[from.size() + axis] = to[axis] - from[axis] - pads[axis];
  }
  return context.add(Operation("pad", {{"pads", pads}}), {small.kernel});
}

void merge_parallel_convs(const RuleContext& context) {
  if (context.shape(context.call.operands[0]) != context.shape(context.call.operands[1])) return;
  const Operation& combine = context.call.operation;
  const egraph::EGraph& engine = context.graph().engine();
  for (const Form& left_form : context.forms(context.call.operands[0], "conv")) {
    for (const Form& right_form : context.forms(context.call.operands[1], "conv")) {
      const Conv left(left_form);
      const Conv right(right_form);
      const bool shares_input = engine.equal(left.input, right.input);
      const bool shares_kernel = engine.equal(left.kernel, right.kernel) && left.operation == right.operation &&
                                 context.shape(left.input) == context.shape(right.input);
      if (!shares_input && !shares_kernel) continue;
      for (Conv merged : {left, right}) {
        if (shares_input) {
          merged.kernel =
              context.add(combine, {widened_kernel(context, left, merged), widened_kernel(context, right, merged)});
        } else {
          merged.input = context.add(combine, {left.input, right.input});
        }
        merged.bias = left.bias;
        const auto signed_bias = [&] { return combine.is("add") ? right.bias : context.add("neg", {right.bias}); };
        if (!right.bias.valid() || merged.add_to_bias(context, signed_bias())) context.equate(merged.add(context));
      }
    }
  }
}

void split_product_of_concat(const RuleContext& context) {
  const ClassId weight = context.call.operands[1];
  if (!context.is_known_early(weight) || context.shape(weight).size() != 2) return;
  for (const Form& joined : context.forms(context.call.operands[0], "concat")) {
    if (joined.operation.axis() + 1 != context.shape(context.call.operands[0]).size()) continue;
    std::optional<ClassId> total;
    Size start;
    for (const ClassId part : joined.operands) {
      const Size stop = start + context.shape(part).back();
      const Operation rows("slice", {{"axis", Size(0)}, {"start", std::exchange(start, stop)}, {"stop", stop}});
      const ClassId term = context.add("matmul", {part, context.add(rows, {weight})});
      total = total ? context.add("add", {*total, term}) : term;
    }
    context.equate(*total);
  }
}

void crop_first(const RuleContext& context) {
  const Operation& crop = context.call.operation;
  const std::size_t axis = crop.axis();
  for (const Form& form : context.forms(context.call.operands[0], "conv")) {
    Conv conv(form);
    const Size& length = context.shape(conv.input)[axis];
    if (axis < 2 || !ir::constant_extents({length, crop.size("start"), crop.size("stop")})) return;
    // The inputs that the kept outputs see, counted from the first one that is no padding.
    Shape pads = conv.operation.sizes("pads");
    const Size stride = conv.operation.sizes("strides")[axis - 2];
    const Size reach = (context.shape(conv.kernel)[axis] - 1) * conv.operation.sizes("dilations")[axis - 2] + 1;
    const Size first = crop.size("start") * stride - pads[axis - 2];
    const Size end = (crop.size("stop") - 1) * stride + reach - pads[axis - 2];
    const Size start = maximum(first, 0);
    const Size stop = minimum(end, length);
    if (!provably_at_most(start + 1, stop, {})) continue;
    pads[axis - 2] = start - first;
    pads[(pads.size() / 2) + axis - 2] = end - stop;
    conv.operation = conv.operation.with("pads", pads);
    conv.input = context.add(crop.with("start", start).with("stop", stop), {conv.input});
    context.equate(conv.add(context));
  }
}

void pool_first(const RuleContext& context) {
  const Operation& pool = context.call.operation;
  const bool is_mean = pool.is("mean");
  if (is_mean && (pool.axes().empty() || pool.axes().front() < 2)) return;
  // Padding that counts would dilute the bias.
  const bool keeps_constants = is_mean || !pool.flag("count_pads") || all_are(pool.sizes("pads"), 0);
  for (const Form& form : context.forms(context.call.operands[0], "conv")) {
    Conv conv(form);
    if (!conv.is_pointwise(context) || (conv.bias.valid() && !keeps_constants)) continue;
    conv.input = context.add(is_mean ? pool.with("keepdims", Size(1)) : pool, {conv.input});
    context.equate(context.reshape(conv.add(context), context.shape(context.root)));
  }
}

}  // namespace

std::vector<RuleDefinition> layer_rules() {
  using rewrite::Laws;
  return {
      {"gemm-as-matmul", "a gemm is a product and a sum", {"gemm"}, Laws::ring, gemm_as_matmul},
      {"matmul-as-gemm", "a product of matrices and its bias are one operator", {"add"}, Laws::ring, matmul_as_gemm},
      {"absorb-pad",
       "a convolution or an average takes in the zeros around its input",
       {"conv", "avg_pool"},
       Laws::exact,
       absorb_pad},
      {"batch-norm-as-affine",
       "a batch normalization scales and shifts each channel",
       {"batch_norm"},
       Laws::real,
       batch_norm_as_affine},
      {"absorb-after-layer",
       "a convolution, gemm or batch normalization takes in a scale or shift of its channels",
       {"add", "mul"},
       Laws::real,
       absorb_following_affine},
      {"absorb-before-conv",
       "a convolution takes in a scale or shift of its input's channels",
       {"conv"},
       Laws::real,
       absorb_preceding_affine},
      {"merge-pointwise-conv",
       "a convolution followed by a pointwise one is one convolution",
       {"conv"},
       Laws::real,
       merge_pointwise_conv},
      {"merge-after-pointwise-conv",
       "a pointwise convolution followed by any other is one convolution",
       {"conv"},
       Laws::real,
       merge_after_pointwise_conv},
      {"merge-parallel-convs",
       "the sum or difference of two convolutions with one input or one kernel is one",
       {"add", "sub"},
       Laws::real,
       merge_parallel_convs},
      {"crop-first",
       "a crop of a convolution's result needs only the inputs that it sees",
       {"slice"},
       Laws::real,
       crop_first},
      {"split-product-of-concat",
       "a layer on joined features is the sum of a layer on each part",
       {"matmul"},
       Laws::ring,
       split_product_of_concat},

      {"pool-first",
       "an average over space moves before a pointwise convolution",
       {"avg_pool", "mean"},
       Laws::real,
       pool_first},
  };
}

}  // namespace tautomer::optimize
