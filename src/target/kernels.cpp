#include "tautomer/target/kernels.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <unordered_map>

#include "tautomer/ir/index_map.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::target {
namespace {

using Lengths = std::span<const double>;

/// Vector kernels work on this many columns or channels at once.
constexpr double lanes = 16;

double count(Lengths shape) { return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies()); }
double bytes_of(const SizedValue& value) { return count(value.shape) * static_cast<double>(byte_width(value.element)); }
double in_lanes(double length) { return std::ceil(length / lanes) * lanes; }
double ratio(double whole, double part) { return whole / std::max(part, 1.0); }

double traffic(const SizedNode& node) {
  double bytes = bytes_of(node.result);
  for (const SizedValue& operand : node.operands) bytes += bytes_of(operand);
  return bytes;
}

/// The size of the axis `back` from the last, which is 1 beyond the rank.
double from_end(const SizedValue& value, std::size_t back) {
  return back < value.shape.size() ? value.shape[value.shape.size() - 1 - back] : 1;
}

/// The result is copied in runs that start at `axis`.
KernelWork copying(std::string_view kernel, const SizedNode& node, std::size_t axis) {
  return {kernel, 0, 2 * bytes_of(node.result), count(Lengths(node.result.shape).first(axis))};
}

/// One more than the last axis on which the first operand and the result differ.
std::size_t changed_axes(const SizedNode& node) {
  std::size_t same = 0;
  const std::size_t rank = node.result.shape.size();
  while (same < rank && from_end(node.operands[0], same) == from_end(node.result, same)) ++same;
  return rank - same;
}

KernelWork view(const SizedNode& /*node*/) { return {"view"}; }
KernelWork slice(const SizedNode& node) {
  const bool is_strided = node.operation.is("strided_slice");
  return copying("slice", node, node.operation.axis() + (is_strided ? 1 : 0));
}
KernelWork concat(const SizedNode& node) {
  KernelWork work = copying("concat", node, node.operation.axis());
  work.pieces *= static_cast<double>(node.operands.size());
  return work;
}
KernelWork pad(const SizedNode& node) { return copying("pad", node, std::max<std::size_t>(changed_axes(node), 1) - 1); }
KernelWork expand(const SizedNode& node) {
  const double run = count(Lengths(node.result.shape).subspan(changed_axes(node)));
  return {"expand", 0, traffic(node), ratio(count(node.operands[0].shape), run)};
}
KernelWork tile(const SizedNode& node) {
  return copying("tile", node, std::max<std::size_t>(changed_axes(node), 1) - 1);
}
KernelWork gather(const SizedNode& node) {
  return copying("gather", node, node.operation.axis() + node.operands[1].shape.size());
}

bool swaps_last_two(const ir::Axes& order) {
  const std::size_t rank = order.size();
  return rank > 1 && order[rank - 2] == rank - 1 && order[rank - 1] == rank - 2 &&
         std::is_sorted(order.begin(), order.end() - 2);
}

/// The shape of the first operand before the transpose that makes it.
std::vector<double> untransposed_shape(const SizedNode& node) {
  std::vector<double> shape = node.operands[0].shape;
  for (std::size_t axis = 0; axis < node.transposed_by.size(); ++axis)
    shape[node.transposed_by[axis]] = node.operands[0].shape[axis];
  return shape;
}

/// For a transpose of a transpose, which the run-time makes one.
KernelWork merged_transposes(const SizedNode& node);

KernelWork transpose(const SizedNode& node) {
  if (node.is_merged_with_next) return {};
  if (!node.transposed_by.empty()) return merged_transposes(node);
  const std::vector<double>& shape = node.operands[0].shape;
  ir::Axes order = node.operation.axes("perm");
  const std::size_t rank = order.size();
  if (!node.pushed_to.empty()) {
    SizedNode pushed{node.operation, node.operands, {node.result.element, node.pushed_to}};
    for (std::size_t axis = 0; axis < rank; ++axis) pushed.operands[0].shape[order[axis]] = node.pushed_to[axis];
    return transpose(pushed);
  }
  // A product that takes in the transpose of one row loses its kernel for vectors, so a reshape is better.
  const bool is_row = rank > 1 && shape[rank - 2] == 1 && shape[rank - 1] > 1;
  if (node.is_beside_product && !is_row && swaps_last_two(order)) {
    // The product takes it in, but can then no longer treat a batch of matrices as one.
    const double matrices = count(Lengths(shape).first(rank - 2));
    return matrices > 1 ? KernelWork{"matmul", 0, 0, matrices} : KernelWork();
  }
  // Axes of size 1 count as any others, unless they are all that moves.
  ir::Axes longer = order;
  std::erase_if(longer, [&](std::size_t axis) { return shape[axis] == 1; });
  if (std::ranges::is_sorted(longer)) return {"transpose_runs", 0, traffic(node), 1};
  double run = 1;
  for (; order.back() == std::ranges::max(order); order.pop_back()) run *= shape[order.back()];
  // A run that fits a machine word moves as one element.
  if (run * static_cast<double>(byte_width(node.result.element)) > 8)
    return {"transpose_runs", 0, traffic(node), ratio(count(shape), run)};
  const auto moves_alone = [&](std::size_t axis) {
    ir::Axes others = order;
    std::erase(others, axis);
    return std::ranges::is_sorted(others);
  };
  return {std::ranges::any_of(order, moves_alone) ? "transpose_axis" : "transpose", 0, traffic(node)};
}

KernelWork merged_transposes(const SizedNode& node) {
  ir::Axes order = node.operation.axes("perm");
  for (std::size_t& axis : order) axis = node.transposed_by[axis];
  const ir::Operation merged = node.operation.with("perm", ir::size_list(order));
  return transpose({merged,
                    {{node.result.element, untransposed_shape(node)}},
                    node.result,
                    0,
                    node.is_beside_product,
                    node.pushed_to});
}

/// The runs within which each operand either moves on or stays.
double broadcast_runs(const SizedNode& node) {
  // Last axes of size 1 are skipped only as far as every operand reaches.
  std::size_t least_rank = node.result.shape.size();
  for (const SizedValue& operand : node.operands) least_rank = std::min(least_rank, operand.shape.size());
  const std::size_t reached = std::min(std::max<std::size_t>(least_rank, 1), node.result.shape.size());
  if (count(Lengths(node.result.shape).last(reached)) == 1) return count(node.result.shape);
  double run = 1;
  std::optional<std::vector<bool>> first;
  for (std::size_t back = 0; back < node.result.shape.size(); ++back) {
    if (from_end(node.result, back) == 1) continue;
    std::vector<bool> stays;
    for (const SizedValue& operand : node.operands) stays.push_back(from_end(operand, back) == 1);
    if (first.value_or(stays) != stays) break;
    first = std::move(stays);
    run *= from_end(node.result, back);
  }
  return ratio(count(node.result.shape), run);
}

KernelWork mapping(std::string_view kernel, const SizedNode& node) {
  return {kernel, count(node.result.shape), traffic(node)};
}
KernelWork plain_map(const SizedNode& node) {
  return {node.operation.is("where") ? "where" : "arithmetic", count(node.result.shape), traffic(node),
          broadcast_runs(node)};
}
KernelWork by_name(const SizedNode& node) { return mapping(node.operation.name(), node); }
KernelWork scaling(const SizedNode& node) {
  const bool is_scale = node.operands[1].scalar || (node.operation.is("mul") && node.operands[0].scalar);
  return is_scale && node.is_beside_product && is_float(node.result.element) ? KernelWork() : plain_map(node);
}
KernelWork power(const SizedNode& node) {
  const std::optional<double> exponent = node.operands[1].scalar;
  return mapping(exponent == 2 || exponent == 3 ? "small_power" : "pow", node);
}

/// Whether a walk down `rows` that are `stride` bytes apart finds none of its lines in the first cache when it comes to
/// the next column. Lines that are a page apart compete for one set, which is taken to hold 16.
bool evicts_own_lines(double rows, double stride) {
  constexpr double line = 64;
  constexpr double page = 4096;
  constexpr double ways = 16;
  double spacing = line;
  while (spacing < page && std::fmod(stride, 2 * spacing) == 0) spacing *= 2;
  return rows * std::min(stride / line, 1.0) > ways * page / spacing;
}

/// There are fast kernels for three arrangements of kept and folded axes, two of which need some size.
KernelWork reduce(const SizedNode& node) {
  const std::vector<double> shape = untransposed_shape(node);
  ir::Axes axes = node.operation.axes();
  if (!node.transposed_by.empty()) {
    for (std::size_t& axis : axes) axis = node.transposed_by[axis];
  }
  std::vector<double> runs;
  std::string kinds;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const char kind = std::ranges::count(axes, axis) > 0 ? 'f' : 'k';
    if (!kinds.ends_with(kind)) {
      kinds += kind;
      runs.push_back(1);
    }
    runs.back() *= shape[axis];
  }
  const bool adds = node.operation.is("sum") || node.operation.is("mean");
  KernelWork work{adds ? "sum_apart" : "max_apart", count(shape), traffic(node), count(node.result.shape)};
  if (kinds == "kf" || kinds == "f") work.kernel = adds ? "sum_of_rows" : "max_of_rows";
  const bool has_columns = kinds == "fk" && runs[0] > 16 && std::max(runs[0], runs[1]) > 256;
  if (has_columns || (kinds == "kfk" && runs[0] > 1)) {
    work.kernel = has_columns ? (adds ? "sum_of_columns" : "max_of_columns") : (adds ? "sum_between" : "max_between");
    work.pieces = ratio(work.flops, runs.back());
  } else if (kinds.ends_with("fk") && runs.back() > 1) {
    work.kernel = adds ? "sum_strided" : "max_strided";
    const double stride = runs.back() * static_cast<double>(byte_width(node.result.element));
    if (evicts_own_lines(runs[runs.size() - 2], stride)) work.flops *= 2;
  }
  return work;
}

KernelWork by_rows(std::string_view kernel, const SizedNode& node, std::size_t first_axis) {
  return {kernel, count(node.result.shape), traffic(node), count(Lengths(node.result.shape).first(first_axis))};
}
/// Another axis changes places with the last, and back. Unless they are neighbours, that takes nearly all the time.
KernelWork softmax(const SizedNode& node) {
  const std::size_t axis = node.operation.axis();
  const Lengths shape = node.result.shape;
  if (axis + 2 < shape.size() && std::ranges::count_if(shape.subspan(axis), [](double size) { return size > 1; }) > 1)
    return {"transpose", 0, 2 * traffic(node)};
  KernelWork work = by_rows("softmax", node, 0);
  work.pieces = ratio(work.flops, node.result.shape[axis]);
  work.packed_bytes = axis + 1 == node.result.shape.size() ? 0 : work.bytes;
  return work;
}
KernelWork norm_of_rows(const SizedNode& node) { return by_rows(node.operation.name(), node, node.operation.axis()); }
KernelWork norm_of_channels(const SizedNode& node) { return by_rows(node.operation.name(), node, 2); }

/// A right operand that is one matrix meets all rows at once. Otherwise each matrix of the result is a product of its
/// own, which reads and packs its right operand again.
KernelWork matmul(const SizedNode& node) {
  const SizedValue& left = node.operands[0];
  const SizedValue& right = node.operands[1];
  const bool is_flipped = node.operation.is("gemm") && node.operation.flag("trans_b");
  const bool is_vector = right.shape.size() == 1;
  const double depth = from_end(right, is_vector || is_flipped ? 0 : 1);
  const double columns = is_vector ? 1 : from_end(right, is_flipped ? 1 : 0);
  const double all_rows = ratio(count(node.result.shape), columns);
  const bool is_one_product = !swaps_last_two(node.transposed_by) && count(right.shape) == depth * columns &&
                              right.shape.size() <= std::max<std::size_t>(left.shape.size(), 2);
  const double rows = is_one_product ? all_rows : left.shape.size() > 1 ? from_end(left, 1) : 1;
  const double products = ratio(all_rows, rows);
  const auto width = static_cast<double>(byte_width(node.result.element));
  const double right_bytes = products * depth * columns * width;
  const double bytes =
      ((all_rows * depth) + (static_cast<double>(node.operands.size() - 1) * all_rows * columns)) * width;
  const double padded_flops = 2 * all_rows * depth * in_lanes(columns);
  // Each row meets a right operand of rank 1 in a call of its own.
  if (is_vector) return {"narrow_product", 2 * all_rows * depth, bytes + right_bytes, all_rows};
  if (right.is_known && right.shape.size() == 2)
    return {"matmul_weight", padded_flops, bytes, all_rows, depth * in_lanes(columns) * width};
  if (rows == 1 && columns < lanes) return {"narrow_product", 2 * all_rows * depth, bytes + right_bytes, products};
  if (rows == 1 || columns == 1)
    return {"matrix_vector", 2 * all_rows * depth * columns, bytes + right_bytes, products};
  return {"matmul", padded_flops, bytes, products, products * depth * in_lanes(columns) * width};
}

/// Only convolutions of images have kernels that keep channels in blocks. The others copy each window out.
KernelWork conv(const SizedNode& node) {
  const SizedValue& input = node.operands[0];
  const SizedValue& weights = node.operands[1];
  const auto groups = static_cast<double>(node.operation.integer("group"));
  const double filters = weights.shape[0];
  const double channels = weights.shape[1];
  const double window = count(Lengths(weights.shape).subspan(2));
  const double places = ratio(count(node.result.shape), filters);
  const bool is_depthwise = groups > 1 && channels == 1 && filters == groups;
  const bool fits_blocks = groups == 1    ? channels < lanes || std::fmod(channels, 4) == 0
                           : is_depthwise ? std::fmod(filters, 4) == 0
                                          : std::fmod(channels, lanes) == 0 && std::fmod(filters / groups, lanes) == 0;
  if (input.shape.size() == 4 && input.element == ir::ElementType::f32 && weights.is_known && fits_blocks) {
    const bool is_thin = channels < lanes;
    // One block of filters leaves half of the registers idle.
    const double flops = 2 * places * std::max(in_lanes(filters), is_depthwise ? 0 : 2 * lanes) *
                         (is_thin ? channels : in_lanes(channels)) * window;
    // Windows that overlap the padding are computed one by one.
    const ir::Extents pads = node.operation.integers("pads");
    const double edge = std::min(1.0, ratio(static_cast<double>(pads[1] + pads[3]), node.result.shape[3]));
    const std::string_view kernel = is_depthwise  ? "blocked_depthwise"
                                    : is_thin     ? "blocked_thin"
                                    : window == 1 ? "blocked_pointwise"
                                                  : "blocked_conv";
    return {kernel, flops, bytes_of(input) + (places * in_lanes(filters) * 4), flops * edge, bytes_of(weights)};
  }
  const double windows = places * channels * groups * window * static_cast<double>(byte_width(input.element));
  const double products = input.shape[0] * groups;
  const double flops = 2 * in_lanes(ratio(places, input.shape[0])) * input.shape[0] * filters * channels * window;
  return {is_depthwise ? "depthwise" : window == 1 ? "pointwise" : "conv", flops, traffic(node), products, windows};
}

KernelWork conv_transpose(const SizedNode& node) {
  const SizedValue& input = node.operands[0];
  const auto groups = static_cast<double>(node.operation.integer("group"));
  const double spread =
      ratio(bytes_of(input), input.shape[1]) * groups * count(Lengths(node.operands[1].shape).subspan(1));
  return {input.shape.size() == 3 ? "conv_transpose_1d" : "conv_transpose", node.flops, traffic(node),
          input.shape[0] * groups, spread};
}

KernelWork pool(const SizedNode& node) {
  const std::vector<double>& shape = node.operands[0].shape;
  const bool is_blocked = shape.size() == 4 && std::fmod(shape[1], lanes) == 0;
  const bool averages = node.operation.is("avg_pool");
  const std::string_view kernel = is_blocked          ? "blocked_pool"
                                  : shape.size() == 3 ? (averages ? "avg_pool_1d" : "max_pool_1d")
                                                      : (averages ? "avg_pool" : "max_pool");
  // Blocks are half as wide on some processors, so losing that many channels may lose the blocked kernel.
  const double share = !is_blocked && shape.size() == 4 && std::fmod(shape[1], lanes / 2) == 0 ? 0.5 : 1;
  return {kernel, share * node.flops, traffic(node), share * count(node.result.shape)};
}

/// Without a mask, `multi_head_attention` goes block by block, and never holds all scores.
KernelWork attention(const SizedNode& node) {
  const SizedValue& queries = node.operands[0];
  const SizedValue& keys = node.operands[1];
  const double heads =
      queries.shape.size() == 4 ? queries.shape[1] : static_cast<double>(node.operation.integer("heads"));
  const double scores = queries.shape[0] * heads * from_end(queries, 1) * from_end(keys, 1);
  const bool is_blockwise = node.operands.size() == 3 && keys.shape.size() == 3;
  const std::string_view kernel = node.operation.is("attention") ? "attention"
                                  : is_blockwise                 ? "blockwise_attention"
                                                                 : "multi_head_attention";
  const double packed = keys.shape.size() == 3 ? bytes_of(keys) + bytes_of(node.operands[2]) : 0;
  return {kernel, node.flops, traffic(node), scores, packed};
}

/// Each operand after the second takes one more product, and the tensor before it is made and transposed.
KernelWork einsum(const SizedNode& node) {
  const std::string& equation = node.operation.text("equation");
  const std::size_t arrow = equation.find("->");
  std::vector<ir::Labels> inputs(1);
  std::map<std::size_t, double> lengths;
  for (const char letter : std::string_view(equation).substr(0, arrow)) {
    if (letter == ',') {
      inputs.emplace_back();
      continue;
    }
    const double length = node.operands[inputs.size() - 1].shape[inputs.back().size()];
    double& longest = lengths[inputs.back().emplace_back(static_cast<unsigned char>(letter))];
    longest = std::max(longest, length);
  }
  const std::string result = equation.substr(arrow + 2);
  const std::vector<ir::PartialProduct> products = ir::left_to_right(inputs, {result.begin(), result.end()});
  KernelWork work{"einsum", node.flops, traffic(node)};
  for (std::size_t i = 1; i + 1 < products.size(); ++i) {
    auto bytes = static_cast<double>(byte_width(node.result.element));
    for (const std::size_t label : products[i].kept) bytes *= lengths[label];
    work.pieces += 1;
    work.packed_bytes += bytes;
  }
  return work;
}

KernelWork any_other(const SizedNode& node) { return {"other", node.flops, traffic(node)}; }

using Describe = KernelWork (*)(const SizedNode&);

constexpr auto descriptions = std::to_array<std::pair<std::string_view, Describe>>({
    {"reshape expand_dims identity sizes", view},
    {"slice strided_slice", slice},
    {"concat", concat},
    {"pad pad_with pad_from", pad},
    {"broadcast_to stretch", expand},
    {"tile", tile},
    {"gather", gather},
    {"transpose", transpose},
    {"add sub neg abs relu leaky_relu clip hard_sigmoid maximum minimum equal less less_equal logical_not logical_and "
     "logical_or logical_xor where",
     plain_map},
    {"mul div", scaling},
    {"pow", power},
    {"cast isnan exp log sqrt sigmoid tanh erf gelu sin cos softplus elu rotary_embedding", by_name},
    {"sum mean max min prod", reduce},
    {"softmax log_softmax", softmax},
    {"layer_norm rms_norm", norm_of_rows},
    {"batch_norm instance_norm", norm_of_channels},
    {"matmul gemm", matmul},
    {"einsum", einsum},
    {"conv", conv},
    {"conv_transpose", conv_transpose},
    {"avg_pool max_pool", pool},
    {"attention multi_head_attention", attention},
});

}  // namespace

KernelWork kernel_work(const SizedNode& node) {
  static const auto by_operator = [] {
    std::unordered_map<const ir::Operator*, Describe> all;
    for (const auto& [names, describe] : descriptions) {
      for (const std::string_view name : split(names, ' ')) all.emplace(&ir::builtin_operators().at(name), describe);
    }
    return all;
  }();
  // Most of the FLOPs that are known of opaque nodes are those of products with weights.
  if (node.operation.is_opaque()) return {"matmul_weight", node.flops, bytes_of(node.result)};
  const auto found = by_operator.find(&node.operation.op());
  return (found == by_operator.end() ? any_other : found->second)(node);
}

}  // namespace tautomer::target
