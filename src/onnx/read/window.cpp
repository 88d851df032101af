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
struct Windows {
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

Windows windows_of(Site& site, const Integers& kernel) {
  const std::size_t count = kernel.size();
  Windows windows{kernel, site.integers("strides").value_or(Integers(count, 1)),
                  site.integers("dilations").value_or(Integers(count, 1)),
                  site.integers("pads").value_or(Integers(2 * count, 0)), site.text("auto_pad").value_or("NOTSET")};
  const auto fits = [](const Integers& list, std::size_t length, std::int64_t least) {
    return list.size() == length && std::ranges::all_of(list, [&](std::int64_t n) { return n >= least; });
  };
  const bool is_explicit = windows.auto_pad == "NOTSET" || windows.auto_pad.empty();
  if (count == 0 || site.shape(0).size() != leading_axes + count || !fits(kernel, count, 1) ||
      !fits(windows.strides, count, 1) || !fits(windows.dilations, count, 1) || !fits(windows.pads, 2 * count, 0) ||
      (!is_explicit && std::ranges::max(windows.pads) > 0)) {
    throw Unknown();
  }
  return windows;
}

Integers kernel_of(Site& site, std::size_t weights) {
  const Shape shape = site.shape(weights);
  const std::optional<Integers> listed = site.integers("kernel_shape");
  if (shape.size() <= leading_axes) throw Unknown();
  const std::optional<Integers> stored = ir::constant_extents({shape.begin() + leading_axes, shape.end()});
  if (!stored && !listed) throw Unknown();
  return stored ? *stored : *listed;
}

/// Fills in the pads that `auto_pad` asks for. False if they depend on named sizes.
bool resolve_pads(Windows& windows, const Shape& input) {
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

Size position_count(Site& site, const Windows& windows, std::size_t i, bool rounds_up) {
  const Size length = site.shape(0)[leading_axes + i];
  const std::int64_t stride = windows.strides[i];
  if (windows.pads_to_same()) {
    return windows.dilations[i] == 1 ? ir::floor_div(length - 1, stride) + 1 : site.fresh_size();
  }
  const Size room = length + windows.pads[i] + windows.pads[windows.count() + i] - windows.span(i);
  if (room.is_constant() && room.constant_part() < 0) return site.fresh_size();
  if (!rounds_up) return ir::floor_div(room, stride) + 1;
  // Opsets disagree on a last window that starts past the input.
  const Size last = ir::floor_div(room + stride - 1, stride);
  const bool starts_inside =
      ir::provably_at_most(last * stride + 1, length + windows.pads[i], site.ranges()) ||
      ir::provably_at_most(Size(stride) + windows.pads[windows.count() + i], windows.span(i), {});
  return starts_inside ? last + 1 : site.fresh_size();
}

Shape slid_shape(Site& site, const Windows& windows, const Size& channels, bool rounds_up = false) {
  Shape shape{site.shape(0).front(), channels};
  for (std::size_t i = 0; i < windows.count(); ++i) shape.push_back(position_count(site, windows, i, rounds_up));
  return shape;
}

Windows convolution_shape(Site& site, std::size_t weights) {
  const Windows windows = windows_of(site, kernel_of(site, weights));
  common_size(site, site.shape(0)[1], site.shape(weights)[1] * site.integer("group").value_or(1));
  site.set_shape(slid_shape(site, windows, site.shape(weights).front()));
  return windows;
}

void conv(Site& site) {
  Windows windows = convolution_shape(site, 1);
  if (!resolve_pads(windows, site.shape(0))) return;
  site.yield(Operation("conv", {{"strides", ir::size_list(windows.strides)},
                                {"pads", ir::size_list(windows.pads)},
                                {"dilations", ir::size_list(windows.dilations)},
                                {"group", Size(site.integer("group").value_or(1))}}),
             site.inputs());
}

void integer_conv(Site& site) {
  site.set_element(ElementType::i32);
  convolution_shape(site, 1);
}

void quantized_conv(Site& site) {
  site.set_element(site.element(7));
  convolution_shape(site, 3);
}

void conv_transpose(Site& site) {
  const Windows windows = windows_of(site, kernel_of(site, 1));
  const Integers extra = site.integers("output_padding").value_or(Integers(windows.count(), 0));
  const bool is_plain = !windows.pads_to_same() && !site.integers("output_shape") && extra.size() == windows.count();
  Shape shape = site.shape(0);
  shape[1] = site.shape(1)[1] * site.integer("group").value_or(1);
  for (std::size_t i = 0; i < windows.count(); ++i) {
    Size& size = shape[leading_axes + i];
    size = is_plain ? (size - 1) * windows.strides[i] + extra[i] + windows.span(i) - windows.pads[i] -
                          windows.pads[windows.count() + i]
                    : site.fresh_size();
  }
  site.set_shape(std::move(shape));
}

void pool(Site& site) {
  site.set_element(ElementType::i64, 1);
  Windows windows = windows_of(site, site.integers("kernel_shape").value_or(Integers()));
  const Shape input = site.shape(0);
  const bool rounds_up = site.integer("ceil_mode").value_or(0) != 0;
  const Shape shape = slid_shape(site, windows, input[1], rounds_up);
  site.set_shape(shape, 0);
  site.set_shape(shape, 1);
  if (site.op() != "AveragePool" || std::ranges::max(windows.dilations) > 1) return;
  if ((rounds_up && shape != slid_shape(site, windows, input[1])) || !resolve_pads(windows, input)) return;
  site.yield(Operation("avg_pool", {{"kernel", ir::size_list(windows.kernel)},
                                    {"strides", ir::size_list(windows.strides)},
                                    {"pads", ir::size_list(windows.pads)},
                                    {"count_pads", Size(site.integer("count_include_pad").value_or(0) != 0 ? 1 : 0)}}),
             site.inputs());
}

/// Only whole factors and exact halves are sure to round alike everywhere.
Size scaled(Site& site, const Size& length, double scale) {
  constexpr double largest = 1024;
  if (scale >= 1 && scale <= largest && scale == std::floor(scale)) return length * static_cast<std::int64_t>(scale);
  return scale == 0.5 || scale == 0.25 ? ir::floor_div(length, static_cast<std::int64_t>(1 / scale))
                                       : site.fresh_size();
}

void resize(Site& site) {
  Shape shape = site.shape(0);
  Integers axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  axes = site.integers("axes").value_or(axes);
  const std::size_t scales_at = site.opset() < 11 ? 1 : 2;
  const bool stretches = site.text("keep_aspect_ratio_policy").value_or("stretch") == "stretch";
  const bool crops = site.text("coordinate_transformation_mode") == "tf_crop_and_resize";
  const std::optional<Shape> sizes = site.has(3) && stretches ? site.sizes(3) : std::nullopt;
  const std::optional<Contents> scales = site.has(scales_at) && !crops ? site.contents(scales_at) : std::nullopt;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Size& size = shape[axis_of(site, axes[i], shape.size())];
    if (sizes && sizes->size() == axes.size()) {
      size = (*sizes)[i];
    } else if (scales && is_float(scales->element) && scales->values.size() == axes.size()) {
      size = scaled(site, size, real_of(scales->values[i]));
    } else {
      size = site.fresh_size();
    }
  }
  site.set_shape(std::move(shape));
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
