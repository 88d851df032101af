#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "families.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::ir::ops {
namespace {

using Integers = std::vector<std::int64_t>;

constexpr std::size_t leading_axes = 2;  // Batch and channel.

Operation fill_window_defaults(const Operation& operation, std::span<const Type> operands) {
  if (operands[0].rank() <= leading_axes) throw Error("the input needs batch, channel and spatial axes");
  Operation filled = operation;
  for (const AttributeSpec& spec : operation.op().attributes) {
    if (spec.kind != AttributeKind::integers) continue;
    const bool is_pads = spec.name == "pads";
    const std::size_t count = (operands[0].rank() - leading_axes) * (is_pads ? 2 : 1);
    if (filled.attribute(spec.name).index() == 0) filled = filled.with(spec.name, Shape(count, is_pads ? 0 : 1));
    if (filled.sizes(spec.name).size() != count) throw Error(fmt::format("'{}' needs {} numbers", spec.name, count));
  }
  return filled;
}

/// [.., spatial axes] becomes [.., positions, offsets within the kernel].
StepId padded_windows(Definition& d, StepId input, const Operation& operation, const Integers& kernel,
                      const Integers& dilations) {
  const std::size_t first_spatial = d.rank(input) - kernel.size();
  const Integers strides = operation.integers("strides");
  StepId windows = pad_last_axes(d, input, operation.integers("pads"));
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    windows = d.windows(windows, first_spatial + i, kernel[i], strides[i], dilations[i]);
  }
  return windows;
}

Labels counting(std::size_t start, std::size_t count) {
  Labels labels(count);
  std::iota(labels.begin(), labels.end(), start);
  return labels;
}

Labels joined(Labels front, const Labels& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

StepId split_into_groups(Definition& d, StepId input, std::size_t axis, std::int64_t groups) {
  Shape shape = d.shape(input);
  const std::optional<Size> each = groups > 0 ? exact_quotient(shape[axis], groups) : std::nullopt;
  if (!each) throw Error(fmt::format("{} channels do not form {} groups", to_string(shape[axis]), groups));
  shape[axis] = *each;
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), groups);
  return d.reshape(input, std::move(shape));
}

StepId conv(Definition& d, const Operation& operation) {
  const Shape weights = d.shape(second);
  if (weights.size() != d.rank(first)) throw Error("the input and the kernel differ in rank");
  const std::optional<Extents> kernel = constant_extents({weights.begin() + leading_axes, weights.end()});
  if (!kernel) throw Error("the kernel's spatial sizes must be numbers");
  const std::int64_t groups = operation.integer("group");
  if (weights[1] * groups != d.shape(first)[1]) throw Error("the kernel does not fit the input's channels");

  const StepId windows =
      padded_windows(d, split_into_groups(d, first, 1, groups), operation, *kernel, operation.integers("dilations"));
  enum : std::uint8_t { batch, group, channel, filter, spatial };
  const Labels positions = counting(spatial, kernel->size());
  const Labels offsets = counting(spatial + kernel->size(), kernel->size());
  const StepId grouped = d.contract(
      {windows, split_into_groups(d, second, 0, groups)},
      {joined(joined({batch, group, channel}, positions), offsets), joined({group, filter, channel}, offsets)},
      joined({batch, group, filter}, positions));
  Shape shape = d.shape(grouped);
  shape.erase(shape.begin() + 1);
  shape[1] = weights[0];
  const StepId result = d.reshape(grouped, std::move(shape));
  return d.operand_count() == 3 ? d.map(Function::add, {result, along_channels(d, third, result)}) : result;
}

StepId avg_pool(Definition& d, const Operation& operation) {
  const Integers kernel = operation.integers("kernel");
  const Integers dilations(kernel.size(), 1);
  const StepId windows = padded_windows(d, first, operation, kernel, dilations);
  const Axes offsets = counting(d.rank(first), kernel.size());
  const Integers pads = operation.integers("pads");
  if (operation.flag("count_pads") || std::ranges::all_of(pads, [](std::int64_t pad) { return pad == 0; })) {
    return d.mean(windows, offsets, false);
  }
  if (!is_float(d.element(first))) throw Error("needs floating-point numbers");
  Shape image = d.shape(first);
  std::fill_n(image.begin(), leading_axes, 1);
  const StepId inside = padded_windows(d, d.broadcast(d.number(1, first), image), operation, kernel, dilations);
  const StepId totals = d.reduce(Fold::sum, windows, offsets, false);
  return d.map(Function::div, {totals, d.reduce(Fold::sum, inside, offsets, false)});
}

Size pool_flops(const Definition& d, const Operation& operation) {
  return ir::product(d.result_type().shape) * ir::product(operation.sizes("kernel"));
}

}  // namespace

std::vector<Operator> window() {
  const AttributeSpec strides = optional("strides", AttributeKind::integers);
  const AttributeSpec pads = optional("pads", AttributeKind::integers);
  return {
      {"conv",
       2,
       3,
       {strides, pads, optional("dilations", AttributeKind::integers),
        optional("group", AttributeKind::integer, Size(1))},
       conv,
       nullptr,
       fill_window_defaults},
      {"avg_pool",
       1,
       1,
       {{"kernel", AttributeKind::integers}, strides, pads, optional("count_pads", AttributeKind::flag, Size(0))},
       avg_pool,
       pool_flops,
       fill_window_defaults},
  };
}

}  // namespace tautomer::ir::ops
