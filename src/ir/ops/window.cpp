#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "families.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::ir::ops {
namespace {

Labels joined(Labels front, const Labels& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

StepId conv(Definition& d, const Operation& operation) {
  return convolution(d, first, second, operation.sizes("pads"), operation.sizes("strides"),
                     operation.sizes("dilations"), operation.size("group"));
}

StepId avg_pool(Definition& d, const Operation& operation) {
  const Shape& kernel = operation.sizes("kernel");
  const Shape& pads = operation.sizes("pads");
  const auto windows_of = [&](StepId input) {
    return sliding_windows(d, pad_last_axes(d, input, pads), kernel, operation.sizes("strides"),
                           Shape(kernel.size(), 1));
  };
  const StepId windows = windows_of(first);
  const Axes offsets = counting(d.rank(first), kernel.size());
  if (operation.flag("count_pads") || std::ranges::all_of(pads, [](const Size& pad) { return pad == 0; })) {
    return d.mean(windows, offsets, false);
  }
  if (!is_float(d.element(first))) throw Error("needs floating-point numbers");
  Shape image = d.shape(first);
  std::fill_n(image.begin(), leading_axes, 1);
  const StepId inside = windows_of(d.broadcast(d.number(1, first), image));
  const StepId totals = d.reduce(Fold::sum, windows, offsets, false);
  return d.map(Function::div, {totals, d.reduce(Fold::sum, inside, offsets, false)});
}

}  // namespace

Axes counting(std::size_t start, std::size_t count) {
  Axes axes(count);
  std::iota(axes.begin(), axes.end(), start);
  return axes;
}

Operation fill_window_defaults(const Operation& operation, std::span<const Type> operands) {
  if (operands[0].rank() <= leading_axes) throw Error("the input needs batch, channel and spatial axes");
  Operation filled = operation;
  for (const AttributeSpec& spec : operation.op().attributes) {
    if (spec.kind == AttributeKind::flag || spec.kind == AttributeKind::integer || spec.kind == AttributeKind::count)
      continue;
    const std::size_t count = (operands[0].rank() - leading_axes) * (spec.name == "pads" ? 2 : 1);
    const Size fallback = spec.name.ends_with("pads") ? 0 : 1;
    if (filled.attribute(spec.name).index() == 0) filled = filled.with(spec.name, Shape(count, fallback));
    if (filled.sizes(spec.name).size() != count) throw Error(fmt::format("'{}' needs {} numbers", spec.name, count));
  }
  return filled;
}

StepId sliding_windows(Definition& definition, StepId input, const Shape& kernel, const Shape& strides,
                       const Shape& dilations) {
  const std::size_t first_spatial = definition.rank(input) - kernel.size();
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    input = definition.windows(input, first_spatial + i, kernel[i], strides[i], dilations[i]);
  }
  return input;
}

StepId split_into_groups(Definition& definition, StepId input, std::size_t axis, const Size& groups) {
  Shape shape = definition.shape(input);
  const std::optional<Size> each =
      !groups.is_constant() || groups.constant_part() > 0 ? exact_quotient(shape[axis], groups) : std::nullopt;
  if (!each) throw Error(fmt::format("{} channels do not form {} groups", to_string(shape[axis]), to_string(groups)));
  shape[axis] = *each;
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), groups);
  return definition.reshape(input, std::move(shape));
}

Shape kernel_shape(const Definition& definition) {
  const Shape weights = definition.shape(second);
  if (weights.size() != definition.rank(first)) throw Error("the input and the kernel differ in rank");
  return {weights.begin() + leading_axes, weights.end()};
}

StepId convolution(Definition& definition, StepId input, StepId weights, const Shape& pads, const Shape& strides,
                   const Shape& dilations, const Size& groups) {
  Definition& d = definition;
  const Shape kernel = kernel_shape(d);
  if (d.shape(weights)[1] * groups != d.shape(input)[1]) throw Error("the kernel does not fit the input's channels");

  const StepId padded = pad_last_axes(d, split_into_groups(d, input, 1, groups), pads);
  const StepId windows = sliding_windows(d, padded, kernel, strides, dilations);
  enum : std::uint8_t { batch, group, channel, filter, spatial };
  const Labels positions = counting(spatial, kernel.size());
  const Labels offsets = counting(spatial + kernel.size(), kernel.size());
  const StepId grouped = d.contract(
      {windows, split_into_groups(d, weights, 0, groups)},
      {joined(joined({batch, group, channel}, positions), offsets), joined({group, filter, channel}, offsets)},
      joined({batch, group, filter}, positions));
  Shape shape = d.shape(grouped);
  shape.erase(shape.begin() + 1);
  shape[1] = d.shape(weights)[0];
  const StepId result = d.reshape(grouped, std::move(shape));
  return d.operand_count() == 3 ? d.map(Function::add, {result, along_channels(d, third, result)}) : result;
}

Size pool_flops(const Definition& definition, const Operation& operation) {
  return ir::product(definition.result_type().shape) * ir::product(operation.sizes("kernel"));
}

std::vector<Operator> window() {
  const AttributeSpec strides = optional("strides", AttributeKind::lengths);
  const AttributeSpec pads = optional("pads", AttributeKind::padding);
  return {
      {"conv",
       2,
       3,
       {strides, pads, optional("dilations", AttributeKind::lengths), optional("group", AttributeKind::count, Size(1))},
       conv,
       nullptr,
       fill_window_defaults},
      {"avg_pool",
       1,
       1,
       {{"kernel", AttributeKind::lengths}, strides, pads, optional("count_pads", AttributeKind::flag, Size(0))},
       avg_pool,
       pool_flops,
       fill_window_defaults},
  };
}

}  // namespace tautomer::ir::ops
