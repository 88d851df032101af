#include <algorithm>
#include <numeric>

#include "site.hpp"

// Rules for the linear layers of networks.
namespace tautomer::optimize {
namespace {

using ir::Operation;
using ir::Shape;
using ir::Size;

bool all_are(const std::vector<Size>& sizes, int value) {
  return std::ranges::all_of(sizes, [&](const Size& size) { return size == value; });
}

bool weights_are_known(const Site& site, const Call& layer) {
  return std::ranges::all_of(layer.operands.subspan(1), [&](ClassId id) { return site.is_known_early(id); });
}

/// A vector as a tensor of `rank` axes whose first it runs along.
ClassId as_column(const Site& site, ClassId vector, std::size_t rank) {
  if (!vector.valid()) return {};
  Shape shape(rank, 1);
  shape.front() = product(site.shape(vector));
  return site.reshape(vector, shape);
}

/// `id` as a vector with one element for each channel of `activation`, if it is known early and varies in no other way.
ClassId per_channel(const Site& site, ClassId id, ClassId activation) {
  const Shape& full = site.shape(activation);
  Shape shape = site.shape(id);
  if (!site.is_known_early(id) || full.size() < 2 || shape.size() > full.size()) return {};
  shape.insert(shape.begin(), full.size() - shape.size(), 1);
  const Size length = std::exchange(shape[1], 1);
  if (!all_are(shape, 1) || (length != 1 && length != full[1])) return {};
  return site.broadcast(site.reshape(id, {length}), {full[1]});
}

/// A convolution, with an invalid id for a missing bias.
struct Conv {
  explicit Conv(const Call& call)
      : operation(call.operation),
        input(call.operands[0]),
        kernel(call.operands[1]),
        bias(call.operands.size() > 2 ? call.operands[2] : ClassId()) {}

  ClassId add(const Site& site) const {
    return bias.valid() ? site.add(operation, {input, kernel, bias}) : site.add(operation, {input, kernel});
  }
  /// False if the sum cannot be built.
  bool add_to_bias(const Site& site, ClassId offset) {
    if (!offset.valid()) return false;
    bias = bias.valid() ? site.add("add", {bias, offset}) : offset;
    return bias.valid();
  }
  /// Takes in a vector that is added to the input's channels. False if the padding, which it would not reach, forbids
  /// it.
  bool absorb_input_offset(const Site& site, ClassId offset) {
    if (!all_are(operation.sizes("pads"), 0)) return false;
    ir::Axes summed(site.shape(kernel).size() - 1);
    std::iota(summed.begin(), summed.end(), 1);
    const ClassId weighted = site.add("mul", {kernel, as_column(site, offset, summed.size())});
    return add_to_bias(site, site.add(Operation("sum", {{"axis", ir::size_list(summed)}}), {weighted}));
  }
  bool is_pointwise(const Site& site) const {
    const Shape& shape = site.shape(kernel);
    return all_are({shape.begin() + 2, shape.end()}, 1) && all_are(operation.sizes("strides"), 1) &&
           all_are(operation.sizes("pads"), 0) && operation.integer("group") == 1;
  }
  /// The kernel with a row for each filter.
  ClassId matrix(const Site& site) const {
    const Shape& shape = site.shape(kernel);
    return site.reshape(kernel, {shape.front(), product(std::span(shape).subspan(1))});
  }

  Operation operation;
  ClassId input;
  ClassId kernel;
  ClassId bias;
};

void gemm_as_matmul(const Site& site) {
  const Operation& gemm = site.call.operation;
  const auto oriented = [&](std::size_t i, std::string_view flag) {
    return gemm.flag(flag) ? site.transpose(site.call.operands[i], {1, 0}) : site.call.operands[i];
  };
  const auto scaled = [&](ClassId id, std::string_view factor) {
    return gemm.real(factor) == 1 ? id : site.add("mul", {id, site.number(gemm.real(factor), site.element(site.root))});
  };
  const ClassId result = site.add("matmul", {oriented(0, "trans_a"), scaled(oriented(1, "trans_b"), "alpha")});
  site.equate(site.call.operands.size() == 2 ? result
                                             : site.add("add", {result, scaled(site.call.operands[2], "beta")}));
}

void batch_norm_as_affine(const Site& site) {
  if (!weights_are_known(site, site.call)) return;
  const std::span<const ClassId> in = site.call.operands;
  const ClassId epsilon = site.number(site.call.operation.real("epsilon"), site.element(site.root));
  const ClassId scale = site.add("div", {in[1], site.add("sqrt", {site.add("add", {in[4], epsilon})})});
  const ClassId offset = site.add("sub", {in[2], site.add("mul", {in[3], scale})});
  const std::size_t rank = site.shape(site.root).size() - 1;
  site.equate(site.add("add", {site.add("mul", {in[0], as_column(site, scale, rank)}), as_column(site, offset, rank)}));
}

/// `layer`'s result with each channel multiplied by `by`, or else increased by it.
void absorb_after(const Site& site, const Call& layer, ClassId by, bool multiplies) {
  if (layer.operation.is("batch_norm")) {
    std::vector<ClassId> operands(layer.operands.begin(), layer.operands.end());
    if (multiplies) operands[1] = site.add("mul", {operands[1], by});
    operands[2] = site.add(multiplies ? "mul" : "add", {operands[2], by});
    return site.equate(site.add(layer.operation, operands));
  }
  Conv conv(layer);
  if (multiplies) {
    conv.kernel = site.add("mul", {conv.kernel, as_column(site, by, site.shape(conv.kernel).size())});
    if (conv.bias.valid() && !conv.add_to_bias(site, site.add("mul", {std::exchange(conv.bias, {}), by}))) return;
  } else if (!conv.add_to_bias(site, by)) {
    return;
  }
  site.equate(conv.add(site));
}

void absorb_following_affine(const Site& site) {
  for (std::size_t side = 0; side < 2; ++side) {
    const ClassId activation = site.call.operands[side];
    for (const Call& layer : site.forms(activation)) {
      if (!(layer.operation.is("conv") || layer.operation.is("batch_norm")) || !weights_are_known(site, layer))
        continue;
      const ClassId by = per_channel(site, site.call.operands[1 - side], activation);
      if (by.valid()) absorb_after(site, layer, by, site.call.operation.is("mul"));
    }
  }
}

void absorb_preceding_affine(const Site& site) {
  const Conv original(site.call);
  if (original.operation.integer("group") != 1 || !weights_are_known(site, site.call)) return;
  for (const Call& form : site.forms(original.input)) {
    const bool multiplies = form.operation.is("mul");
    for (std::size_t side = 0; side < 2 && (multiplies || form.operation.is("add")); ++side) {
      Conv conv = original;
      conv.input = form.operands[side];
      const ClassId by = per_channel(site, form.operands[1 - side], conv.input);
      if (multiplies)
        conv.kernel = site.add("mul", {conv.kernel, as_column(site, by, site.shape(conv.kernel).size() - 1)});
      if (multiplies || conv.absorb_input_offset(site, by)) site.equate(conv.add(site));
    }
  }
}

void merge_pointwise_conv(const Site& site) {
  const Conv outer(site.call);
  if (!outer.is_pointwise(site) || !weights_are_known(site, site.call)) return;
  for (const Call& form : site.forms(outer.input, "conv")) {
    Conv merged(form);
    if (merged.operation.integer("group") != 1 || !weights_are_known(site, form)) continue;
    Shape shape = site.shape(merged.kernel);
    shape.front() = site.shape(outer.kernel).front();
    merged.kernel = site.reshape(site.add("matmul", {outer.matrix(site), merged.matrix(site)}), shape);
    const ClassId inner_bias = std::exchange(merged.bias, outer.bias);
    if (inner_bias.valid() && !merged.add_to_bias(site, site.add("matmul", {outer.matrix(site), inner_bias}))) continue;
    site.equate(merged.add(site));
  }
}

void merge_after_pointwise_conv(const Site& site) {
  const Conv outer(site.call);
  if (outer.operation.integer("group") != 1 || !weights_are_known(site, site.call)) return;
  for (const Call& form : site.forms(outer.input, "conv")) {
    const Conv inner(form);
    if (!inner.is_pointwise(site) || !weights_are_known(site, form)) continue;
    Conv merged = outer;
    merged.input = inner.input;
    if (inner.bias.valid() && !merged.absorb_input_offset(site, inner.bias)) continue;
    Shape shape = site.shape(outer.kernel);
    const ClassId stack = site.reshape(outer.kernel, {shape[0], shape[1], product(std::span(shape).subspan(2))});
    shape[1] = site.shape(inner.kernel)[1];
    merged.kernel = site.reshape(site.add("matmul", {site.transpose(inner.matrix(site), {1, 0}), stack}), shape);
    site.equate(merged.add(site));
  }
}

/// `small`'s kernel with zeros around it, so that it sees the same inputs under `large`'s attributes.
ClassId widened_kernel(const Site& site, const Conv& small, const Conv& large) {
  const Shape& from = site.shape(small.kernel);
  const Shape& to = site.shape(large.kernel);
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
  return site.add(Operation("pad", {{"pads", pads}}), {small.kernel});
}

void merge_parallel_convs(const Site& site) {
  if (site.shape(site.call.operands[0]) != site.shape(site.call.operands[1])) return;
  const Operation& combine = site.call.operation;
  const egraph::EGraph& engine = site.graph().engine();
  for (const Call& left_form : site.forms(site.call.operands[0], "conv")) {
    for (const Call& right_form : site.forms(site.call.operands[1], "conv")) {
      const Conv left(left_form);
      const Conv right(right_form);
      const bool shares_input = engine.equal(left.input, right.input);
      const bool shares_kernel = engine.equal(left.kernel, right.kernel) && left.operation == right.operation &&
                                 site.shape(left.input) == site.shape(right.input);
      if (!shares_input && !shares_kernel) continue;
      for (Conv merged : {left, right}) {
        if (shares_input) {
          merged.kernel = site.add(combine, {widened_kernel(site, left, merged), widened_kernel(site, right, merged)});
        } else {
          merged.input = site.add(combine, {left.input, right.input});
        }
        merged.bias = left.bias;
        const auto signed_bias = [&] { return combine.is("add") ? right.bias : site.add("neg", {right.bias}); };
        if (!right.bias.valid() || merged.add_to_bias(site, signed_bias())) site.equate(merged.add(site));
      }
    }
  }
}

void split_product_of_concat(const Site& site) {
  const ClassId weight = site.call.operands[1];
  if (!site.is_known_early(weight) || site.shape(weight).size() != 2) return;
  for (const Call& joined : site.forms(site.call.operands[0], "concat")) {
    if (joined.operation.axis() + 1 != site.shape(site.call.operands[0]).size()) continue;
    std::optional<ClassId> total;
    Size start;
    for (const ClassId part : joined.operands) {
      const Size stop = start + site.shape(part).back();
      const Operation rows("slice", {{"axis", Size(0)}, {"start", std::exchange(start, stop)}, {"stop", stop}});
      const ClassId term = site.add("matmul", {part, site.add(rows, {weight})});
      total = total ? site.add("add", {*total, term}) : term;
    }
    site.equate(*total);
  }
}

void project_table(const Site& site) {
  const ClassId weight = site.call.operands[1];
  const Shape& shape = site.shape(weight);
  // A wider table would take more room than the product takes time.
  if (!site.is_known_early(weight) || shape.size() != 2 || !provably_at_most(shape[1], shape[0], {})) return;
  for (const Call& lookup : site.forms(site.call.operands[0], "gather")) {
    const ClassId table = lookup.operands[0];
    if (lookup.operation.axis() != 0 || site.shape(table).size() != 2 || !site.is_known_early(table)) continue;
    site.equate(site.add(lookup.operation, {site.add("matmul", {table, weight}), lookup.operands[1]}));
  }
}

void crop_first(const Site& site) {
  const Operation& crop = site.call.operation;
  const std::size_t axis = crop.axis();
  for (const Call& form : site.forms(site.call.operands[0], "conv")) {
    Conv conv(form);
    const Size& length = site.shape(conv.input)[axis];
    if (axis < 2 || !ir::constant_extents({length, crop.size("start"), crop.size("stop")})) return;
    // The inputs that the kept outputs see, counted from the first one that is no padding.
    Shape pads = conv.operation.sizes("pads");
    const Size stride = conv.operation.sizes("strides")[axis - 2];
    const Size reach = (site.shape(conv.kernel)[axis] - 1) * conv.operation.sizes("dilations")[axis - 2] + 1;
    const Size first = crop.size("start") * stride - pads[axis - 2];
    const Size end = (crop.size("stop") - 1) * stride + reach - pads[axis - 2];
    const Size start = maximum(first, 0);
    const Size stop = minimum(end, length);
    if (!provably_at_most(start + 1, stop, {})) continue;
    pads[axis - 2] = start - first;
    pads[(pads.size() / 2) + axis - 2] = end - stop;
    conv.operation = conv.operation.with("pads", pads);
    conv.input = site.add(crop.with("start", start).with("stop", stop), {conv.input});
    site.equate(conv.add(site));
  }
}

void pool_first(const Site& site) {
  const Operation& pool = site.call.operation;
  const bool is_mean = pool.is("mean");
  if (is_mean && (pool.axes().empty() || pool.axes().front() < 2)) return;
  // Padding that counts would dilute the bias.
  const bool keeps_constants = is_mean || !pool.flag("count_pads") || all_are(pool.sizes("pads"), 0);
  for (const Call& form : site.forms(site.call.operands[0], "conv")) {
    Conv conv(form);
    if (!conv.is_pointwise(site) || (conv.bias.valid() && !keeps_constants)) continue;
    conv.input = site.add(is_mean ? pool.with("keepdims", Size(1)) : pool, {conv.input});
    site.equate(site.reshape(conv.add(site), site.shape(site.root)));
  }
}

}  // namespace

std::vector<SiteRule> layer_rules() {
  using rewrite::Laws;
  return {
      {"gemm-as-matmul", "a gemm is a product and a sum", {"gemm"}, Laws::ring, gemm_as_matmul},
      {"batch-norm-as-affine",
       "a batch normalization scales and shifts each channel",
       {"batch_norm"},
       Laws::real,
       batch_norm_as_affine},
      {"absorb-after-layer",
       "a convolution or batch normalization takes in a scale or shift of its channels",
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
      {"project-table", "a layer on rows of a table moves into the table", {"matmul"}, Laws::ring, project_table},
      {"pool-first",
       "an average over space moves before a pointwise convolution",
       {"avg_pool", "mean"},
       Laws::real,
       pool_first},
  };
}

}  // namespace tautomer::optimize
