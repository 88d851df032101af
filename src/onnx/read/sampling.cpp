// Operators that sample an image between its elements.
#include <algorithm>
#include <cmath>

#include "read/chain.hpp"
#include "read/interpolation.hpp"
#include "read/readers.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Operation;
using ir::Shape;
using ir::Size;

/// The length after scaling, where that is sure to round alike in `f32` and exactly.
Size scaled_length(NodeContext& context, const Size& length, double scale) {
  constexpr double largest = 1024;
  if (!(scale >= 1 / largest && scale <= largest)) return context.unknown_size();
  if (scale == std::floor(scale)) return length * static_cast<std::int64_t>(scale);
  if (length.is_constant()) {
    const double exact = static_cast<double>(length.constant_part()) * scale;
    return std::floor(exact) == std::floor(static_cast<float>(exact)) ? Size(static_cast<std::int64_t>(exact))
                                                                      : context.unknown_size();
  }
  if (scale * 16 == std::floor(scale * 16)) return ir::floor_div(length * static_cast<std::int64_t>(scale * 16), 16);
  const std::int64_t divisor = std::llround(1 / scale);
  const double excess = (scale * static_cast<double>(divisor)) - 1;
  const std::optional<Size> quotient =
      excess >= 0 && excess < 0x1p-23 ? ir::exact_quotient(length, divisor) : std::nullopt;
  return quotient ? *quotient : context.unknown_size();
}

/// The factors of a `Resize` or an `Upsample`; none if it has sizes instead, and empty if they are not known.
std::optional<std::vector<double>> given_scales(NodeContext& context) {
  if (context.op() == "Upsample" && context.opset() < 9) return context.reals("scales");
  const std::size_t index = context.opset() < 11 ? 1 : 2;
  const std::optional<Contents> contents = context.has(index) ? context.contents(index) : Contents{ElementType::f32};
  if (!contents || contents->element != ElementType::f32) return std::nullopt;
  std::vector<double> scales;
  std::ranges::transform(contents->values, std::back_inserter(scales), real_of);
  return scales;
}

/// Without its shape.
Operation resize_operation(NodeContext& context) {
  const bool is_old = context.opset() < 11;
  const std::string mode = context.text("mode").value_or("nearest");
  const std::string rounding = is_old ? "floor" : context.text("nearest_mode").value_or("round_prefer_floor");
  const bool excludes = context.integer("exclude_outside").value_or(0) != 0;
  context.real("extrapolation_value");
  return Operation(
      "resize",
      {{"shape", Shape()},
       {"mode", mode},
       {"coordinates", is_old ? "asymmetric" : context.text("coordinate_transformation_mode").value_or("half_pixel")},
       {"rounding", rounding},
       {"cubic", context.real("cubic_coeff_a").value_or(-0.75)},
       {"exclude_outside", as_flag(excludes && (mode == "cubic" || context.integer("antialias").value_or(0) != 0))}});
}

/// The one factor by which `sizes` keep the aspect ratio; empty unless all are numbers.
std::optional<double> common_scale(const Shape& from, const Shape& sizes, bool may_be_larger) {
  std::optional<double> common;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (!from[i].is_constant() || !sizes[i].is_constant() || from[i] == 0) return std::nullopt;
    const double scale = static_cast<float>(sizes[i].constant_part()) / static_cast<float>(from[i].constant_part());
    common = may_be_larger ? std::max(common.value_or(scale), scale) : std::min(common.value_or(scale), scale);
  }
  return common;
}

/// For what the graph's `resize` lacks: a filter that widens as the image shrinks, and a crop.
void set_resize_kernel(NodeContext& context, const Operation& operation, const std::vector<std::size_t>& axes,
                       std::vector<double> factors) {
  const std::optional<ir::Extents> from = ir::constant_extents(context.shape(0));
  const std::optional<ir::Extents> to = ir::constant_extents(operation.sizes("shape"));
  const bool crops = operation.text("coordinates") == "tf_crop_and_resize";
  const std::optional<ir::Tensor> region = crops ? context.computed(1) : std::nullopt;
  if (!from || !to || operation.text("mode") == "nearest" || !is_float(context.element(0)) ||
      (crops && (!region || region->element_count() != 2 * axes.size()))) {
    return;
  }
  // ONNX Runtime copies an image that keeps its size, whatever the crop.
  if (crops && from == to) return;
  std::vector<AxisScaling> scalings;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axes[i];
    const double ratio = static_cast<double>((*to)[axis]) / static_cast<double>((*from)[axis]);
    scalings.push_back({axis, (*to)[axis], factors.empty() ? ratio : factors[axis], crops ? region->real_at(i) : 0,
                        crops ? region->real_at(axes.size() + i) : 1});
  }
  const bool widens = context.integer("antialias").value_or(0) != 0;
  const double outside = context.real("extrapolation_value").value_or(0);
  set_kernel(context, Rounding::some, [=](std::span<const ir::Tensor> inputs) -> Tensors {
    return {filtered_resize(inputs[0], operation, scalings, widens, outside)};
  });
}

void resize(NodeContext& context) {
  const Shape from = context.shape(0);
  std::vector<std::size_t> axes;
  Shape lengths;
  for (const std::int64_t axis : context.integers("axes").value_or(axes_from(0, from.size()))) {
    lengths.push_back(from[axes.emplace_back(axis_of(context, axis, from.size()))]);
  }
  Operation operation = resize_operation(context);
  const std::string policy = context.text("keep_aspect_ratio_policy").value_or("stretch");
  const bool crops = operation.text("coordinates") == "tf_crop_and_resize";
  const std::optional<Shape> sizes = context.has(3) ? context.sizes(3) : std::nullopt;
  const std::optional<std::vector<double>> scales = crops ? std::nullopt : given_scales(context);
  const bool has_sizes = sizes && sizes->size() == axes.size();
  const std::optional<double> common =
      has_sizes && policy != "stretch" ? common_scale(lengths, *sizes, policy == "not_smaller") : std::nullopt;
  const bool has_scales = !has_sizes && scales && scales->size() == axes.size();
  Shape shape = from;
  std::vector<double> factors(has_scales || common ? from.size() : 0, 1);
  bool is_agreed = true;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Size& size = shape[axes[i]] = has_sizes && policy == "stretch" ? (*sizes)[i] : context.unknown_size();
    if (factors.empty()) continue;
    const double factor = factors[axes[i]] = common ? *common : (*scales)[i];
    size = common ? Size(static_cast<std::int64_t>(
                        std::round(static_cast<float>(factor * static_cast<double>(lengths[i].constant_part())))))
                  : scaled_length(context, lengths[i], factor);
    // Run-times disagree on a factor that keeps the length, on corners that fall between elements, and on shrinking
    // in old opsets.
    is_agreed &= factor == std::floor(factor) ||
                 (size != lengths[i] && context.opset() >= 11 && operation.text("coordinates") != "align_corners");
  }
  context.set_shape(shape);
  if (operation.text("mode") != "nearest") context.count_flops(8);
  operation = operation.with("shape", shape);
  if (!is_agreed) return;
  if (crops || context.integer("antialias").value_or(0) != 0)
    return set_resize_kernel(context, operation, axes, std::move(factors));
  if (common) context.keep_whole();
  std::vector operands{context.input(0)};
  if (!factors.empty())
    operands.push_back(context.add_constant(ir::Tensor::of_reals(ElementType::f32, {std::ssize(factors)}, factors)));
  context.yield(operation, std::move(operands));
}

void grid_sample(NodeContext& context) {
  const Shape image = context.shape(0);
  const Shape grid = context.shape(1);
  if (image.size() < 3 || grid.size() != image.size()) return;
  context.set_shape(spliced({grid.begin() + 1, grid.end() - 1}, 0, 0, std::span(image).first(2)));
  context.count_flops(8);
  const GridSampling how{context.text("mode").value_or("linear"), context.text("padding_mode").value_or("zeros"),
                         context.integer("align_corners").value_or(0) != 0};
  if (!is_float(context.element(0)) || grid.front() != image.front() || grid.back() != as_size(image.size() - 2))
    return;
  set_kernel(context, Rounding::some,
             [how](std::span<const ir::Tensor> inputs) -> Tensors { return {sample_grid(inputs[0], inputs[1], how)}; });
}

void affine_grid(NodeContext& context) {
  const Shape sizes = context.sizes(1).value_or(context.unknown_shape(context.length(1)));
  if (sizes.size() < 3) return;
  const std::size_t count = sizes.size() - 2;
  Shape shape = spliced(sizes, 1, 2, {});
  shape.push_back(as_size(count));
  context.set_shape(shape);
  context.count_flops(2 * as_size(count));
  const bool aligns_corners = context.integer("align_corners").value_or(0) != 0;
  if (!context.has_constant_inputs() || !ir::constant_extents(sizes)) return;
  // The columns of the matrix run from the last axis to the first, and then come the offsets.
  const auto column = [&](std::size_t index) {
    const Term part = input_term(context, 0).slice(2, as_size(index), as_size(index + 1));
    return part.reshape(spliced(shape, 1, count + 1, Shape(count, 1)));
  };
  ir::ValueId total = column(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Size& length = sizes[sizes.size() - 1 - i];
    const auto steps = static_cast<double>(length.constant_part() - (aligns_corners ? 1 : 0));
    const Term place = counting_term(context, length, i + 2).cast(context.element(0)) + (aligns_corners ? 0 : 0.5);
    if (steps == 0) return;
    total = (((place * (2 / steps)) - 1.0) * column(i)) + total;
  }
  yield_whole(context, total);
}

void roi_align(NodeContext& context) {
  const Shape image = context.shape(0);
  const Shape boxes = context.shape(1);
  if (image.size() != 4 || boxes.size() != 2) return;
  const std::string coordinates =
      context.text("coordinate_transformation_mode").value_or(context.opset() < 16 ? "" : "half_pixel");
  const RegionPooling how{context.integer("output_height").value_or(1), context.integer("output_width").value_or(1),
                          context.integer("sampling_ratio").value_or(0), context.real("spatial_scale").value_or(1),
                          coordinates == "half_pixel"};
  context.set_shape({boxes[0], image[1], how.height, how.width});
  context.count_flops(32);
  // Run-times disagree on what the maximum is taken of.
  if (context.text("mode").value_or("avg") != "avg" || !context.has(2) || boxes[1] != 4) return;
  set_kernel(context, Rounding::some, [how](std::span<const ir::Tensor> inputs) -> Tensors {
    return {average_regions(inputs[0], inputs[1], integers_of(inputs[2]), how)};
  });
}

}  // namespace

std::vector<Reader> sampling_readers() {
  return {
      {"Resize Upsample", resize}, {"GridSample", grid_sample}, {"AffineGrid", affine_grid}, {"RoiAlign", roi_align}};
}

}  // namespace tautomer::onnx
