// Convolution, pooling and resizing.
#include <algorithm>
#include <cmath>
#include <numeric>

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
    return windows.dilations[i] == 1 ? ir::floor_div(length - 1, stride) + 1 : context.fresh_size();
  }
  const Size room = length + windows.pads[i] + windows.pads[windows.count() + i] - windows.span(i);
  if (room.is_constant() && room.constant_part() < 0) return context.fresh_size();
  if (!rounds_up) return ir::floor_div(room, stride) + 1;
  // Opsets disagree on a last window that starts past the input.
  const Size last = ir::floor_div(room + stride - 1, stride);
  const bool starts_inside =
      ir::provably_at_most(last * stride + 1, length + windows.pads[i], context.ranges()) ||
      ir::provably_at_most(Size(stride) + windows.pads[windows.count() + i], windows.span(i), {});
  return starts_inside ? last + 1 : context.fresh_size();
}

Shape slid_shape(NodeContext& context, const WindowAttributes& windows, const Size& channels, bool rounds_up = false) {
  Shape shape{context.shape(0).front(), channels};
  for (std::size_t i = 0; i < windows.count(); ++i) shape.push_back(position_count(context, windows, i, rounds_up));
  return shape;
}

WindowAttributes convolution_shape(NodeContext& context, std::size_t weights) {
  const WindowAttributes windows = windows_of(context, kernel_of(context, weights));
  common_size(context, context.shape(0)[1], context.shape(weights)[1] * context.integer("group").value_or(1));
  context.set_shape(slid_shape(context, windows, context.shape(weights).front()));
  return windows;
}

void conv(NodeContext& context) {
  WindowAttributes windows = convolution_shape(context, 1);
  if (!resolve_pads(windows, context.shape(0))) return;
  context.yield(Operation("conv", {{"strides", ir::size_list(windows.strides)},
                                   {"pads", ir::size_list(windows.pads)},
                                   {"dilations", ir::size_list(windows.dilations)},
                                   {"group", Size(context.integer("group").value_or(1))}}),
                context.inputs());
}

void integer_conv(NodeContext& context) {
  context.set_element(ElementType::i32);
  convolution_shape(context, 1);
}

void quantized_conv(NodeContext& context) {
  context.set_element(context.element(7));
  convolution_shape(context, 3);
}

void conv_transpose(NodeContext& context) {
  const WindowAttributes windows = windows_of(context, kernel_of(context, 1));
  const Integers extra = context.integers("output_padding").value_or(Integers(windows.count(), 0));
  const bool is_plain = !windows.pads_to_same() && !context.integers("output_shape") && extra.size() == windows.count();
  Shape shape = context.shape(0);
  shape[1] = context.shape(1)[1] * context.integer("group").value_or(1);
  for (std::size_t i = 0; i < windows.count(); ++i) {
    Size& size = shape[leading_axes + i];
    size = is_plain ? (size - 1) * windows.strides[i] + extra[i] + windows.span(i) - windows.pads[i] -
                          windows.pads[windows.count() + i]
                    : context.fresh_size();
  }
  context.set_shape(std::move(shape));
}

void pool(NodeContext& context) {
  context.set_element(ElementType::i64, 1);
  WindowAttributes windows = windows_of(context, context.integers("kernel_shape").value_or(Integers()));
  const Shape input = context.shape(0);
  const bool rounds_up = context.integer("ceil_mode").value_or(0) != 0;
  const Shape shape = slid_shape(context, windows, input[1], rounds_up);
  context.set_shape(shape, 0);
  context.set_shape(shape, 1);
  if (context.op() != "AveragePool" || std::ranges::max(windows.dilations) > 1) return;
  if ((rounds_up && shape != slid_shape(context, windows, input[1])) || !resolve_pads(windows, input)) return;
  context.yield(
      Operation("avg_pool", {{"kernel", ir::size_list(windows.kernel)},
                             {"strides", ir::size_list(windows.strides)},
                             {"pads", ir::size_list(windows.pads)},
                             {"count_pads", Size(context.integer("count_include_pad").value_or(0) != 0 ? 1 : 0)}}),
      context.inputs());
}

/// Only whole factors and exact halves are sure to round alike everywhere.
Size scaled(NodeContext& context, const Size& length, double scale) {
  constexpr double largest = 1024;
  if (scale >= 1 && scale <= largest && scale == std::floor(scale)) return length * static_cast<std::int64_t>(scale);
  return scale == 0.5 || scale == 0.25 ? ir::floor_div(length, static_cast<std::int64_t>(1 / scale))
                                       : context.fresh_size();
}

void resize(NodeContext& context) {
  Shape shape = context.shape(0);
  Integers axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  axes = context.integers("axes").value_or(axes);
  const std::size_t scales_at = context.opset() < 11 ? 1 : 2;
  const bool stretches = context.text("keep_aspect_ratio_policy").value_or("stretch") == "stretch";
  const bool crops = context.text("coordinate_transformation_mode") == "tf_crop_and_resize";
  const std::optional<Shape> sizes = context.has(3) && stretches ? context.sizes(3) : std::nullopt;
  const std::optional<Contents> scales = context.has(scales_at) && !crops ? context.contents(scales_at) : std::nullopt;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Size& size = shape[axis_of(context, axes[i], shape.size())];
    if (sizes && sizes->size() == axes.size()) {
      size = (*sizes)[i];
    } else if (scales && is_float(scales->element) && scales->values.size() == axes.size()) {
      size = scaled(context, size, real_of(scales->values[i]));
    } else {
      size = context.fresh_size();
    }
  }
  context.set_shape(std::move(shape));
}

}  // namespace

std::vector<Reader> window_readers() {
  return {
      {"Conv", conv},
      {"AveragePool LpPool MaxPool", pool},
      {"ConvInteger", integer_conv},
      {"QLinearConv", quantized_conv},
      {"ConvTranspose", conv_transpose},
      {"Resize Upsample", resize},
  };
}

}  // namespace tautomer::onnx
