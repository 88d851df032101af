// Operators that sample an image between its elements.
#include <algorithm>
#include <cmath>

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
       {"exclude_outside", as_flag(excludes && mode == "cubic")}});
}

void resize(NodeContext& context) {
  const Shape from = context.shape(0);
  const Integers axes = context.integers("axes").value_or(axes_from(0, from.size()));
  const Operation operation = resize_operation(context);
  const bool stretches = context.text("keep_aspect_ratio_policy").value_or("stretch") == "stretch";
  const bool crops = operation.text("coordinates") == "tf_crop_and_resize";
  const std::optional<Shape> sizes = context.has(3) && stretches ? context.sizes(3) : std::nullopt;
  const std::optional<std::vector<double>> scales = crops ? std::nullopt : given_scales(context);
  const bool has_sizes = sizes && sizes->size() == axes.size();
  const bool has_scales = !has_sizes && scales && scales->size() == axes.size();
  Shape shape = from;
  std::vector<double> factors(from.size(), 1);
  bool is_modelled = !crops && context.integer("antialias").value_or(0) == 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axis_of(context, axes[i], from.size());
    const double factor = factors[axis] = has_scales ? (*scales)[i] : 1;
    shape[axis] = has_sizes    ? (*sizes)[i]
                  : has_scales ? scaled_length(context, from[axis], factor)
                               : context.unknown_size();
    // Run-times disagree on a factor that keeps the length, on corners that fall between elements, and on shrinking
    // in old opsets.
    const bool is_whole = factor == std::floor(factor);
    is_modelled &= is_whole || (shape[axis] != from[axis] && context.opset() >= 11 &&
                                operation.text("coordinates") != "align_corners");
  }
  context.set_shape(shape);
  if (operation.text("mode") != "nearest") context.count_flops(8);
  std::vector operands{context.input(0)};
  if (has_scales)
    operands.push_back(context.add_constant(ir::Tensor::of_reals(ElementType::f32, {std::ssize(factors)}, factors)));
  if (is_modelled) context.yield(operation.with("shape", shape), std::move(operands));
}

void grid_sample(NodeContext& context) {
  const Shape image = context.shape(0);
  const Shape grid = context.shape(1);
  if (image.size() < 3 || grid.size() != image.size()) return;
  context.set_shape(spliced({grid.begin() + 1, grid.end() - 1}, 0, 0, std::span(image).first(2)));
  context.count_flops(8);
}

void affine_grid(NodeContext& context) {
  const Shape sizes = context.sizes(1).value_or(context.unknown_shape(context.length(1)));
  if (sizes.size() < 3) return;
  Shape shape = spliced(sizes, 1, 2, {});
  shape.push_back(as_size(sizes.size() - 2));
  context.set_shape(std::move(shape));
  context.count_flops(2 * as_size(sizes.size() - 2));
}

void roi_align(NodeContext& context) {
  const Shape image = context.shape(0);
  const Shape boxes = context.shape(1);
  if (image.size() != 4 || boxes.size() != 2) return;
  context.set_shape(
      {boxes[0], image[1], context.integer("output_height").value_or(1), context.integer("output_width").value_or(1)});
  context.count_flops(32);
}

}  // namespace

std::vector<Reader> sampling_readers() {
  return {
      {"Resize Upsample", resize}, {"GridSample", grid_sample}, {"AffineGrid", affine_grid}, {"RoiAlign", roi_align}};
}

}  // namespace tautomer::onnx
