// Convolution and pooling.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "read/chain.hpp"
#include "read/readers.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Operation;
using ir::Shape;
using ir::Size;

/// Batch and channel.
constexpr std::size_t leading_axes = 2;

/// The attributes of sliding windows, one number for each spatial axis.
struct WindowAttributes {
  Integers kernel;
  Integers strides;
  Integers dilations;
  /// All starts, then all ends.
  Integers pads;
  std::string auto_pad;

  std::size_t count() const { return kernel.size(); }
  bool pads_to_same() const { return auto_pad.starts_with("SAME"); }
  Size span(std::size_t i) const { return (Size(kernel[i]) - 1) * dilations[i] + 1; }
};

WindowAttributes windows_of(NodeContext& context, const Integers& kernel) {
  const std::size_t count = kernel.size();
  WindowAttributes windows{kernel, context.integers("strides").value_or(Integers(count, 1)),
                           context.integers("dilations").value_or(Integers(count, 1)),
                           context.integers("pads").value_or(Integers(2 * count, 0)),
                           context.text("auto_pad").value_or("NOTSET")};
  const auto fits = [](const Integers& list, std::size_t length, std::int64_t least) {
    return list.size() == length && std::ranges::all_of(list, [&](std::int64_t n) { return n >= least; });
  };
  const bool is_explicit = windows.auto_pad == "NOTSET" || windows.auto_pad.empty();
  if (count == 0 || context.shape(0).size() != leading_axes + count || !fits(kernel, count, 1) ||
      !fits(windows.strides, count, 1) || !fits(windows.dilations, count, 1) || !fits(windows.pads, 2 * count, 0) ||
      (!is_explicit && std::ranges::max(windows.pads) > 0)) {
    throw Unknown();
  }
  return windows;
}

Integers kernel_of(NodeContext& context, std::size_t weights) {
  const Shape shape = context.shape(weights);
  const std::optional<Integers> listed = context.integers("kernel_shape");
  if (shape.size() <= leading_axes) throw Unknown();
  const std::optional<Integers> stored = ir::constant_extents({shape.begin() + leading_axes, shape.end()});
  if (!stored && !listed) throw Unknown();
  return stored ? *stored : *listed;
}

/// Fills in the pads that `auto_pad` asks for. False if they depend on named sizes.
bool resolve_pads(WindowAttributes& windows, const Shape& input) {
  if (!windows.pads_to_same()) return true;
  for (std::size_t i = 0; i < windows.count(); ++i) {
    const Size& length = input[leading_axes + i];
    const Size total = ir::floor_div(length - 1, windows.strides[i]) * windows.strides[i] + windows.span(i) - length;
    // ONNX Runtime shifts the windows where the total is negative, and pads as if nothing were dilated.
    if (!total.is_constant() || total.constant_part() < 0 || windows.dilations[i] != 1) return false;
    const std::int64_t half = total.constant_part() / 2;
    windows.pads[i] = windows.auto_pad == "SAME_LOWER" ? total.constant_part() - half : half;
    windows.pads[windows.count() + i] = total.constant_part() - windows.pads[i];
  }
  return true;
}

Size position_count(NodeContext& context, const WindowAttributes& windows, std::size_t i, bool rounds_up) {
  const Size length = context.shape(0)[leading_axes + i];
  const std::int64_t stride = windows.strides[i];
  if (windows.pads_to_same()) {
    return windows.dilations[i] == 1 ? ir::floor_div(length - 1, stride) + 1 : context.unknown_size();
  }
  const Size room = length + windows.pads[i] + windows.pads[windows.count() + i] - windows.span(i);
  if (room.is_constant() && room.constant_part() < 0) return context.unknown_size();
  if (!rounds_up) return ir::floor_div(room, stride) + 1;
  // Opsets disagree on a last window that starts past the input.
  const Size last = ir::floor_div(room + stride - 1, stride);
  const bool starts_inside =
      ir::provably_at_most(last * stride + 1, length + windows.pads[i], context.ranges()) ||
      ir::provably_at_most(Size(stride) + windows.pads[windows.count() + i], windows.span(i), {});
  return starts_inside ? last + 1 : context.unknown_size();
}

Shape slid_shape(NodeContext& context, const WindowAttributes& windows, const Size& channels, bool rounds_up = false) {
  Shape shape{context.shape(0).front(), channels};
  for (std::size_t i = 0; i < windows.count(); ++i) shape.push_back(position_count(context, windows, i, rounds_up));
  return shape;
}

WindowAttributes convolution_shape(NodeContext& context, std::size_t weights) {
  const WindowAttributes windows = windows_of(context, kernel_of(context, weights));
  const Shape kernel = context.shape(weights);
  common_size(context, context.shape(0)[1], kernel[1] * context.integer("group").value_or(1));
  const Shape shape = slid_shape(context, windows, kernel.front());
  context.set_shape(shape);
  context.count_flops(2 * ir::product(std::span(kernel).subspan(1)));
  // A convolution fails where no window fits.
  for (const Size& size : std::span(shape).subspan(leading_axes)) context.require_positive(size);
  return windows;
}

std::optional<Operation> convolution(NodeContext& context) {
  WindowAttributes windows = convolution_shape(context, 1);
  if (!resolve_pads(windows, context.shape(0))) return std::nullopt;
  return Operation("conv", {{"strides", ir::size_list(windows.strides)},
                            {"pads", ir::size_list(windows.pads)},
                            {"dilations", ir::size_list(windows.dilations)},
                            {"group", Size(context.integer("group").value_or(1))}});
}

void conv(NodeContext& context) {
  if (const std::optional<Operation> operation = convolution(context)) context.yield(*operation, context.inputs());
}

void integer_conv(NodeContext& context) {
  context.set_element(ElementType::i32);
  const std::optional<Operation> operation = convolution(context);
  if (!operation || !context.has_constant_inputs()) return;
  const auto centred = [&](std::size_t index) {
    const Term wide = input_term(context, index).cast(ElementType::i32);
    if (!context.has(index + 2)) return wide;
    Shape column(context.shape(index).size(), 1);
    column.front() = ir::product(context.shape(index + 2));
    return wide - input_term(context, index + 2).cast(ElementType::i32).reshape(column);
  };
  const Term image = centred(0);
  yield_whole(context, image.apply(*operation, centred(1)));
}

void conv_transpose(NodeContext& context) {
  WindowAttributes windows = windows_of(context, kernel_of(context, 1));
  const std::size_t count = windows.count();
  const Integers extra = context.integers("output_padding").value_or(Integers(count, 0));
  const std::optional<Integers> wanted = context.integers("output_shape");
  const Size group = context.integer("group").value_or(1);
  Shape shape = context.shape(0);
  context.facts().flops = 2 * ir::product(shape) * ir::product(spliced(context.shape(1), 0, 1, {}));
  common_size(context, shape[1], context.shape(1)[0]);
  shape[1] = context.shape(1)[1] * group;
  if (extra.size() != count || (wanted && wanted->size() != count)) return;
  bool has_pads = true;
  for (std::size_t i = 0; i < count; ++i) {
    Size& size = shape[leading_axes + i];
    const Size full = (size - 1) * windows.strides[i] + extra[i] + windows.span(i);
    const Size cut = wanted                   ? full - (*wanted)[i]
                     : windows.pads_to_same() ? full - (size * windows.strides[i])
                                              : windows.pads[i] + windows.pads[count + i];
    const bool is_known = cut.is_constant() && cut.constant_part() >= 0;
    size = is_known ? full - cut : wanted ? (*wanted)[i] : context.unknown_size();
    // Opsets disagree on which end gets the odd one of computed pads.
    const bool is_computed = wanted || windows.pads_to_same();
    has_pads &= is_known && (!is_computed || cut.constant_part() % 2 == 0);
    if (is_computed) windows.pads[i] = windows.pads[count + i] = cut.constant_part() / 2;
  }
  context.set_shape(std::move(shape));
  if (!has_pads) return;
  context.yield(Operation("conv_transpose", {{"strides", ir::size_list(windows.strides)},
                                             {"pads", ir::size_list(windows.pads)},
                                             {"dilations", ir::size_list(windows.dilations)},
                                             {"output_pads", ir::size_list(extra)},
                                             {"group", group}}),
                context.inputs());
}

/// Sets the shape. The pads are then explicit, but without what `ceil_mode` adds; empty if they are not known.
std::optional<WindowAttributes> pool_windows(NodeContext& context) {
  WindowAttributes windows = windows_of(context, context.integers("kernel_shape").value_or(Integers()));
  const Shape input = context.shape(0);
  const Shape shape = slid_shape(context, windows, input[1], context.integer("ceil_mode").value_or(0) != 0);
  context.set_shape(shape, 0);
  context.set_shape(shape, 1);
  context.count_flops(ir::product(ir::to_shape(windows.kernel)));
  if (!resolve_pads(windows, input) || std::ranges::any_of(shape, is_unknown)) return std::nullopt;
  return windows;
}

/// The attribute `ceil_mode` adds a window.
bool rounds_up(NodeContext& context, const WindowAttributes& windows) {
  return context.outputs().front().type.shape != slid_shape(context, windows, context.shape(0)[1]);
}

void max_pool(NodeContext& context) {
  context.set_element(ElementType::i64, 1);
  context.integer("storage_order");
  std::optional<WindowAttributes> windows = pool_windows(context);
  if (!windows) return;
  const bool is_longer = rounds_up(context, *windows);
  for (std::size_t i = 0; is_longer && i < windows->count(); ++i)
    windows->pads[windows->count() + i] += windows->strides[i] - 1;
  context.yield(Operation("max_pool", {{"kernel", ir::size_list(windows->kernel)},
                                       {"strides", ir::size_list(windows->strides)},
                                       {"pads", ir::size_list(windows->pads)},
                                       {"dilations", ir::size_list(windows->dilations)}}),
                context.inputs());
}

/// The sum of each window of `x`, as a convolution of each channel alone. Padding and `ceil_mode` add zeros.
Term window_sums(const Term& x, WindowAttributes windows, bool is_longer) {
  if (!x.value.valid()) return x;
  for (std::size_t i = 0; is_longer && i < windows.count(); ++i)
    windows.pads[windows.count() + i] += windows.strides[i] - 1;
  const Size channels = x.context.type_of(x).shape[1];
  if (!channels.is_constant()) return x.with(ir::ValueId());
  const Shape shape = spliced(ir::to_shape(windows.kernel), 0, 0, Shape{channels, 1});
  return x.apply(Operation("conv", {{"strides", ir::size_list(windows.strides)},
                                    {"pads", ir::size_list(windows.pads)},
                                    {"dilations", ir::size_list(windows.dilations)},
                                    {"group", channels}}),
                 x.with(1.0).broadcast(shape));
}

void average_pool(NodeContext& context) {
  const bool counts_pads = context.integer("count_include_pad").value_or(0) != 0;
  const std::optional<WindowAttributes> windows = pool_windows(context);
  if (!windows) return;
  const bool is_longer = rounds_up(context, *windows);
  if (!is_longer && std::ranges::max(windows->dilations) == 1) {
    context.yield(Operation("avg_pool", {{"kernel", ir::size_list(windows->kernel)},
                                         {"strides", ir::size_list(windows->strides)},
                                         {"pads", ir::size_list(windows->pads)},
                                         {"count_pads", as_flag(counts_pads)}}),
                  context.inputs());
    return;
  }
  // Before opset 19, ONNX Runtime also counts what `ceil_mode` adds.
  if (context.has_constant_inputs() && !(is_longer && counts_pads && context.opset() < 19)) {
    const Term x = input_term(context, 0);
    const Term sums = window_sums(x, *windows, is_longer);
    Shape counted = context.shape(0);
    WindowAttributes around = *windows;
    for (std::size_t i = 0; counts_pads && i < around.pads.size(); ++i)
      counted[leading_axes + (i % around.count())] += std::exchange(around.pads[i], 0);
    yield_whole(context, sums / window_sums(x.with(1.0).broadcast(counted), around, is_longer));
  }
}

/// Adds each block into its place in the image, as a transposed convolution with one 1 in each filter does.
void col2im(NodeContext& context) {
  const Shape columns = context.shape(0);
  const Shape image = context.sizes(1).value_or(context.unknown_shape(context.length(1)));
  const std::optional<Integers> block = context.numbers(2);
  if (columns.size() != 3 || !block || block->size() != image.size() || block->empty() || std::ranges::min(*block) < 1)
    return;
  const Size area = ir::product(ir::to_shape(*block));
  const Shape shape = spliced(image, 0, 0, Shape{columns[0], ir::floor_div(columns[1], area)});
  context.set_shape(shape);
  context.facts().flops = ir::product(columns);
  const std::size_t count = image.size();
  const WindowAttributes windows{*block, context.integers("strides").value_or(Integers(count, 1)),
                                 context.integers("dilations").value_or(Integers(count, 1)),
                                 context.integers("pads").value_or(Integers(2 * count, 0))};
  if (!context.has_constant_inputs() || windows.strides.size() != count || windows.dilations.size() != count ||
      windows.pads.size() != 2 * count)
    return;
  Shape blocks{shape[0] * shape[1], area};
  Shape left_over;
  for (std::size_t i = 0; i < count; ++i) {
    const Size room = image[i] + windows.pads[i] + windows.pads[count + i] - windows.span(i);
    blocks.push_back(ir::floor_div(room, windows.strides[i]) + 1);
    left_over.push_back(room - ((blocks.back() - 1) * windows.strides[i]));
  }
  const Term rows = counting_term(context, area, 2);
  const Term filters = rows.map("equal", counting_term(context, area))
                           .cast(context.element(0))
                           .reshape(spliced(ir::to_shape(*block), 0, 0, Shape{area, 1}));
  if (!ir::constant_extents(left_over)) return;
  const Operation spread("conv_transpose", {{"strides", ir::size_list(windows.strides)},
                                            {"pads", ir::size_list(windows.pads)},
                                            {"dilations", ir::size_list(windows.dilations)},
                                            {"output_pads", left_over}});
  yield_whole(context, input_term(context, 0).reshape(blocks).apply(spread, filters).reshape(shape));
}

void lp_pool(NodeContext& context) {
  const auto order = static_cast<double>(context.integer("p").value_or(2));
  const std::optional<WindowAttributes> windows = pool_windows(context);
  if (!windows || !context.has_constant_inputs()) return;
  const Term powers = input_term(context, 0).map("abs").map("pow", order);
  yield_whole(context, window_sums(powers, *windows, rounds_up(context, *windows)).map("pow", 1 / order));
}

}  // namespace

void describe_convolution(NodeContext& context, std::size_t weights) { convolution_shape(context, weights); }
void describe_pool(NodeContext& context) { pool_windows(context); }

std::vector<Reader> window_readers() {
  return {
      {"Conv", conv},
      {"ConvInteger", integer_conv},
      {"ConvTranspose", conv_transpose},
      {"AveragePool", average_pool},
      {"MaxPool", max_pool},
      {"LpPool", lp_pool},
      {"Col2Im", col2im},
  };
}

}  // namespace tautomer::onnx
