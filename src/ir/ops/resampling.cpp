// Operators that make an image larger or smaller: transposed convolution, maximum pooling and interpolation.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "expression.hpp"
#include "families.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::ir::ops {
namespace {

/// With `stride - 1` zeros after each element.
StepId spread_out(Definition& d, StepId input, std::size_t axis, std::int64_t stride) {
  if (stride < 1) throw Error("strides must be positive");
  if (stride == 1) return input;
  Shape shape = d.shape(input);
  Shape column = shape;
  column.insert(column.begin() + static_cast<std::ptrdiff_t>(axis) + 1, 1);
  shape[axis] *= stride;
  return d.reshape(d.pad_with_zeros(d.reshape(input, column), axis + 1, 0, stride - 1), shape);
}

/// A negative pad removes elements.
StepId pad_or_crop(Definition& d, StepId input, std::size_t axis, const Size& before, const Size& after) {
  const StepId padded =
      d.pad_with_zeros(input, axis, ir::maximum(before, 0).constant_part(), ir::maximum(after, 0).constant_part());
  return d.slice(padded, axis, -ir::minimum(before, 0), d.shape(padded)[axis] + ir::minimum(after, 0));
}

/// A convolution of the spread-out input with the mirrored kernel, whose channels and filters change places.
StepId conv_transpose(Definition& d, const Operation& operation) {
  const Shape kernel = kernel_shape(d);
  if (!constant_extents(kernel)) throw Error("the kernel's spatial sizes must be numbers");
  const Shape& pads = operation.sizes("pads");
  const Extents strides = operation.integers("strides");
  const Shape& dilations = operation.sizes("dilations");
  StepId input = first;
  StepId weights = second;
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    const std::size_t axis = leading_axes + i;
    const Size reach = dilations[i] * (kernel[i] - 1);
    const Size after = reach - pads[kernel.size() + i] + operation.sizes("output_pads")[i] - strides[i] + 1;
    input = pad_or_crop(d, spread_out(d, input, axis, strides[i]), axis, reach - pads[i], after);
    weights = d.gather(weights, -positions(d, kernel[i]) - 1, axis);
  }
  const std::int64_t groups = operation.integer("group");
  Axes order = counting(0, d.rank(second) + 1);
  std::swap(order[1], order[2]);
  weights = d.permute(split_into_groups(d, weights, 0, groups), order);
  Shape shape = d.shape(weights);
  shape.erase(shape.begin());
  shape.front() *= groups;
  return convolution(d, input, d.reshape(weights, shape), {}, Shape(kernel.size(), 1), dilations, groups);
}

Size conv_transpose_flops(const Definition& d, const Operation& /*operation*/) {
  const Shape weights = d.shape(second);
  const Size bias = d.operand_count() == 3 ? ir::product(d.result_type().shape) : 0;
  return (2 * ir::product(d.shape(first)) * ir::product(std::span(weights).subspan(1))) + bias;
}

double lowest_of(ElementType element) {
  if (is_float(element)) return -std::numeric_limits<double>::infinity();
  return is_unsigned(element) ? 0 : -std::ldexp(1, static_cast<int>(8 * byte_width(element)) - 1);
}

StepId max_pool(Definition& d, const Operation& operation) {
  const Shape& kernel = operation.sizes("kernel");
  const Shape& pads = operation.sizes("pads");
  StepId padded = first;
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    if (pads[i] == 0 && pads[kernel.size() + i] == 0) continue;
    padded = pad_axis(d, padded, leading_axes + i, pads[i], pads[kernel.size() + i],
                      d.number(lowest_of(d.element(first)), first));
  }
  const StepId windows = sliding_windows(d, padded, kernel, operation.sizes("strides"), operation.sizes("dilations"));
  return d.reduce(Fold::max, windows, counting(d.rank(first), kernel.size()), false);
}

/// One axis of a `resize`. Positions are worked out in `f32`, in ONNX's order, since the last bit picks a neighbour.
class AxisResizer {
 public:
  AxisResizer(Definition& d, const Operation& operation, std::size_t axis)
      : d_(d), operation_(operation), axis_(axis), from_(d.shape(first)[axis]), to_(operation.sizes("shape")[axis]) {}

  StepId resize(StepId input) const {
    const std::string& mode = operation_.text("mode");
    if (mode == "nearest") return tap(input, nearest(sources()));
    if (mode != "linear" && mode != "cubic") throw Error(R"(the mode must be "nearest", "linear" or "cubic")");
    if (!is_float(d_.element(input))) throw Error("interpolation needs floating-point numbers");
    const bool is_cubic = mode == "cubic";
    const Expression at = is_cubic ? sources() : sources().clamp(0, from_ - 1);
    const Expression left = at.map(Function::floor);
    StepId total;
    StepId weights;
    for (int offset = is_cubic ? -1 : 0; offset <= (is_cubic ? 2 : 1); ++offset) {
      const Expression place = left + offset;
      const Expression distance = (at - place).map(Function::abs);
      const Expression weight = is_cubic ? cubic_weight(place, distance) : -distance + 1;
      const Expression term = Expression{d_, tap(input, place)} * along_axis(weight);
      total = total.valid() ? term + total : term;
      weights = weights.valid() ? weight + weights : weight;
    }
    return operation_.flag("exclude_outside") ? Expression{d_, total} / along_axis({d_, weights}) : total;
  }

 private:
  Expression along_axis(const Expression& vector) const {
    return vector.cast(d_.element(first)).along(axis_, d_.rank(first));
  }
  StepId tap(StepId input, const Expression& place) const {
    return d_.gather(input, place.cast(ElementType::i64).clamp(0, from_ - 1), axis_);
  }

  /// Where each element of the result lies in the input.
  Expression sources() const {
    const Expression at = positions(d_, to_).cast(ElementType::f32);
    const std::string& kind = operation_.text("coordinates");
    if (kind == "align_corners") return at * (from_ - 1) / ir::maximum(to_ - 1, 1);
    const auto axis = static_cast<std::int64_t>(axis_);
    const Expression scale =
        d_.operand_count() == 2 ? at.with(d_.slice(second, 0, axis, axis + 1)) : at.with(to_) / from_;
    if (kind == "asymmetric") return at / scale;
    const Expression centred = ((at + 0.5) / scale) - 0.5;
    if (kind == "half_pixel") return centred;
    if (kind == "pytorch_half_pixel") return choose(at.with(to_) > 1, centred, at.with(0));
    if (kind != "half_pixel_symmetric") throw Error(fmt::format("unknown coordinates {}", quote(kind)));
    const Expression offset = at.with(from_) * 0.5 * (-(at.with(to_) / (scale * from_)) + 1);
    return offset + ((at + 0.5) / scale) - 0.5;
  }

  Expression nearest(const Expression& at) const {
    const std::string& rounding = operation_.text("rounding");
    const Expression below = at.map(Function::floor);
    const Expression beyond = at - below;
    if (rounding == "floor") return below;
    if (rounding == "ceil") return choose(beyond > 0, below + 1, below);
    if (rounding == "round_prefer_floor") return choose(beyond > 0.5, below + 1, below);
    if (rounding != "round_prefer_ceil") throw Error(fmt::format("unknown rounding {}", quote(rounding)));
    return choose(beyond < 0.5, below, below + 1);
  }

  /// Keys' kernel.
  Expression cubic_weight(const Expression& place, const Expression& t) const {
    const double a = operation_.real("cubic");
    const Expression near = (((t * (a + 2)) - (a + 3)) * t * t) + 1;
    const Expression far = (((((t * a) - (5 * a)) * t) + (8 * a)) * t) - (4 * a);
    const Expression weight = choose(t > 1, far, near);
    if (!operation_.flag("exclude_outside")) return weight;
    return weight * place.equals(place.clamp(0, from_ - 1)).cast(ElementType::f32);
  }

  Definition& d_;
  const Operation& operation_;
  std::size_t axis_;
  Size from_;
  Size to_;
};

Axes resized_axes(const Definition& d, const Operation& operation) {
  Axes axes = counting(0, d.rank(first));
  if (operation.sizes("shape").size() != axes.size()) throw Error("'shape' needs a size for each axis");
  std::erase_if(axes, [&](std::size_t axis) { return operation.sizes("shape")[axis] == d.shape(first)[axis]; });
  return axes;
}

StepId resize(Definition& d, const Operation& operation) {
  const Type scales{ElementType::f32, {static_cast<std::int64_t>(d.rank(first))}};
  if (d.operand_count() == 2 && Type{d.element(second), d.shape(second)} != scales)
    throw Error(fmt::format("the scales must be {}", to_string(scales)));
  StepId result = first;
  for (const std::size_t axis : resized_axes(d, operation)) result = AxisResizer(d, operation, axis).resize(result);
  return result;
}

Size resize_flops(const Definition& d, const Operation& operation) {
  const std::string& mode = operation.text("mode");
  const Shape taps(resized_axes(d, operation).size(), mode == "cubic" ? 4 : 2);
  return mode == "nearest" ? 0 : 2 * ir::product(taps) * ir::product(d.result_type().shape);
}

}  // namespace

std::vector<Operator> resampling() {
  using enum AttributeKind;
  const AttributeSpec strides = optional("strides", integers);
  const AttributeSpec pads = optional("pads", integers);
  const AttributeSpec dilations = optional("dilations", integers);
  return {
      {"conv_transpose",
       2,
       3,
       {strides, pads, dilations, optional("output_pads", integers), optional("group", integer, Size(1))},
       conv_transpose,
       conv_transpose_flops,
       fill_window_defaults},
      {"max_pool",
       1,
       1,
       {{"kernel", lengths}, optional("strides", lengths), optional("pads", padding), optional("dilations", lengths)},
       max_pool,
       pool_flops,
       fill_window_defaults},
      {"resize",
       1,
       2,
       {{"shape", shape},
        optional("mode", text, "nearest"),
        optional("coordinates", text, "half_pixel"),
        optional("rounding", text, "round_prefer_floor"),
        optional("cubic", real, -0.75),
        optional("exclude_outside", flag, Size(0))},
       resize,
       resize_flops},
  };
}

}  // namespace tautomer::ir::ops
