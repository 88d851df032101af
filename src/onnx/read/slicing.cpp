// Operators that cut, join or pad tensors.
#include <algorithm>
#include <limits>
#include <numeric>

#include "read/chain.hpp"
#include "read/readers.hpp"
#include "tautomer/target/onnx_forms.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Operation;
using ir::Shape;
using ir::Size;
using ir::ValueId;

Operation slice_of(std::size_t axis, const Size& start, const Size& stop) {
  return Operation("slice", {{"axis", as_size(axis)}, {"start", start}, {"stop", stop}});
}

void concat(NodeContext& context) {
  const std::optional<std::int64_t> given = context.integer("axis");
  if (!given || context.yield(Operation("concat", {{"axis", Size(*given)}}), context.inputs())) return;
  std::optional<Shape> shape;
  bool is_partial = false;
  for (std::size_t i = 0; i < context.inputs().size(); ++i) {
    is_partial |= !context.is_ranked(i);
    if (!context.is_ranked(i)) continue;
    const Shape part = context.shape(i);
    // ONNX Runtime skips an empty input, whatever its other sizes.
    if (std::ranges::count(part, Size(0)) > 0) return;
    if (shape && shape->size() != part.size()) context.reject("the ranks differ");
    const std::size_t axis = axis_of(context, *given, part.size());
    for (std::size_t k = 0; shape && k < part.size(); ++k) {
      (*shape)[k] = k == axis ? (*shape)[k] + part[k] : common_size(context, (*shape)[k], part[k]);
    }
    if (!shape) shape = part;
  }
  if (!shape) return;
  if (is_partial) (*shape)[axis_of(context, *given, shape->size())] = context.unknown_size();
  context.set_shape(std::move(*shape));
}

/// The lengths of the parts of a `Split`.
Shape split_lengths(NodeContext& context, const Size& total) {
  const std::size_t count = context.output_count();
  std::optional<Shape> lengths = context.has(1) ? context.sizes(1) : std::nullopt;
  if (const auto listed = lengths ? std::nullopt : context.list("split", 13, 1)) lengths = ir::size_list(*listed);
  if (!lengths) return context.unknown_shape(count);
  const std::optional<std::int64_t> parts = context.integer("num_outputs");
  if (lengths->empty() && parts.value_or(as_size(count).constant_part()) == as_size(count)) {
    lengths->assign(count, ir::floor_div(total + as_size(count) - 1, as_size(count)));
    lengths->back() = total - lengths->front() * as_size(count - 1);
  }
  if (lengths->size() != count) throw Unknown();
  return std::move(*lengths);
}

void split(NodeContext& context) {
  for (std::size_t i = 0; i < context.output_count(); ++i) context.set_element(context.element(0), i);
  Shape shape = context.shape(0);
  const std::size_t axis = axis_of(context, context.integer("axis").value_or(0), shape.size());
  const Size total = shape[axis];
  const Shape lengths = split_lengths(context, total);
  const Size sum = std::accumulate(lengths.begin(), lengths.end(), Size());
  common_size(context, total, sum);
  Size start;
  for (std::size_t i = 0; i < lengths.size(); start += lengths[i++]) {
    shape[axis] = lengths[i];
    context.set_shape(shape, i);
    if (sum == total) context.yield(context.add(slice_of(axis, start, start + lengths[i]), {context.input(0)}), i);
  }
}

using target::SliceBounds;

/// The part of an axis in which a slice with a negative step takes its elements.
std::optional<SliceBounds> backward_bounds(const SliceBounds& given, const Size& length) {
  constexpr std::int64_t endless = std::numeric_limits<std::int32_t>::max();
  if (!given.are_numbers()) return std::nullopt;
  const std::int64_t start = given.start.constant_part();
  const std::int64_t stop = given.stop.constant_part();
  // ONNX Runtime reads the largest stop as "past the front", and the specification does not.
  if (stop >= endless) return std::nullopt;
  if ((start == -1 || start >= endless) && stop <= -endless) return SliceBounds{0, length};
  if (!length.is_constant() || length == 0) return std::nullopt;
  const std::int64_t extent = length.constant_part();
  const std::int64_t first = std::clamp<std::int64_t>(start < 0 ? start + extent : start, 0, extent - 1);
  const std::int64_t last = std::clamp<std::int64_t>(stop < 0 ? stop + extent : stop, -1, extent - 1);
  return SliceBounds{std::min(last, first) + 1, first + 1};
}

void slice(NodeContext& context) {
  Shape shape = context.shape(0);
  context.set_shape(context.unknown_shape(shape.size()));
  const auto bounds = [&](std::string_view name, std::size_t index) -> std::optional<Shape> {
    if (context.opset() >= 10) return context.sizes(index);
    return ir::size_list(context.integers(name).value_or(Integers()));
  };
  const std::optional<Shape> starts = bounds("starts", 1);
  const std::optional<Shape> stops = bounds("ends", 2);
  const std::size_t count = starts ? starts->size() : context.length(1);
  std::optional<Integers> axes = context.list("axes", 10, 3);
  const std::optional<Integers> steps = context.has(4) ? context.numbers(4) : Integers(count, 1);
  if (axes && axes->empty()) {
    axes->resize(count);
    std::iota(axes->begin(), axes->end(), 0);
  }
  if (!axes || axes->size() != count || (stops && stops->size() != count) || (steps && steps->size() != count)) return;
  if (std::ranges::count(axis_mask(context, *axes, shape.size()), true) != std::ssize(*axes)) return;

  ValueId value = context.input(0);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t axis = axis_of(context, (*axes)[i], shape.size());
    const std::int64_t step = steps && starts && stops ? (*steps)[i] : 0;
    std::optional<SliceBounds> part;
    if (step > 0) part = target::forward_bounds({(*starts)[i], (*stops)[i]}, shape[axis], context.ranges());
    if (step < 0) part = backward_bounds({(*starts)[i], (*stops)[i]}, shape[axis]);
    if (!part) {
      value = {};
    } else if (step != 1) {
      const Operation strided(
          "strided_slice",
          {{"axis", as_size(axis)}, {"start", part->start}, {"stop", part->stop}, {"step", Size(step)}});
      value = context.add(strided, {value});
    } else if (part->start != 0 || part->stop != shape[axis]) {
      value = context.add(slice_of(axis, part->start, part->stop), {value});
    }
    shape[axis] = part ? ir::floor_div(part->stop - part->start - 1, Size(step) * (step < 0 ? -1 : 1)) + 1
                       : context.unknown_size();
  }
  context.set_shape(shape);
  context.yield(value == context.input(0) ? context.add(Operation("identity"), {value}) : value);
}

/// The scalar that a `Pad` in mode `constant` adds; invalid for zeros.
ValueId pad_value(NodeContext& context) {
  if (context.opset() < 11) {
    const double value = context.real("value").value_or(0);
    return held_real(value, ElementType::f64) == 0 ? ValueId() : context.add_scalar(context.element(0), value);
  }
  if (!context.has(2)) return {};
  const std::optional<ir::Tensor> value = context.constant(2);
  if (value && value->element_count() == 1) {
    if (value->bytes().find_first_not_of('\0') == std::string_view::npos) return {};
    if (!value->extents().empty()) return context.add_constant(value->reshaped({}));
  }
  return context.input(2);
}

/// `pads` has all starts and then all ends. Negative numbers crop.
void yield_padded(NodeContext& context, Shape pads, const std::string& mode, ValueId filler) {
  const Shape shape = context.shape(0);
  ValueId value = context.input(0);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::array<Size, 2> crops;
    for (std::size_t side = 0; side < crops.size(); ++side) {
      Size& amount = pads[(side * shape.size()) + axis];
      if (ir::provably_nonnegative(amount, context.ranges())) continue;
      // Run-times disagree on whether what is cropped can be mirrored first.
      if (!amount.is_constant() || mode != "constant") return;
      crops[side] = -std::exchange(amount, 0);
    }
    if (crops == std::array<Size, 2>()) continue;
    // A crop may also take what the other end adds, which a slice before the padding cannot.
    const bool grows = pads[axis] != 0 || pads[shape.size() + axis] != 0;
    if (grows && !ir::provably_at_most(crops[0] + crops[1], shape[axis], context.ranges())) return;
    value = context.add(slice_of(axis, crops[0], shape[axis] - crops[1]), {value});
  }
  if (std::ranges::count(pads, Size(0)) == std::ssize(pads)) {
    context.yield(value == context.input(0) ? context.add(Operation("identity"), {value}) : value);
  } else if (mode != "constant") {
    context.yield(Operation("pad_from", {{"pads", pads}, {"mode", mode}}), {value});
  } else if (!filler.valid() && ir::constant_extents(pads)) {
    context.yield(Operation("pad", {{"pads", pads}}), {value});
  } else {
    context.yield(Operation("pad_with", {{"pads", pads}}),
                  {value, filler.valid() ? filler : context.add_scalar(context.element(0), 0)});
  }
}

void pad(NodeContext& context) {
  Shape shape = context.shape(0);
  const std::size_t rank = shape.size();
  context.set_shape(context.unknown_shape(rank));
  const std::string mode = context.text("mode").value_or("constant");
  const ValueId filler = pad_value(context);
  const std::optional<Shape> given =
      context.opset() < 11 ? ir::size_list(context.integers("pads").value_or(Integers())) : context.sizes(1);
  const std::optional<Integers> axes = context.has(3) ? context.numbers(3) : axes_from(0, rank);
  if (!given || !axes || given->size() != 2 * axes->size()) return;
  Shape pads(2 * rank);
  for (std::size_t i = 0; i < axes->size(); ++i) {
    const std::size_t axis = axis_of(context, (*axes)[i], rank);
    pads[axis] = (*given)[i];
    pads[rank + axis] = (*given)[axes->size() + i];
  }
  for (std::size_t axis = 0; axis < rank; ++axis) shape[axis] += pads[axis] + pads[rank + axis];
  context.set_shape(std::move(shape));
  yield_padded(context, std::move(pads), mode, filler);
}

void center_crop_pad(NodeContext& context) {
  const Shape from = context.shape(0);
  const Integers axes = context.integers("axes").value_or(axes_from(0, from.size()));
  const Shape sizes = context.sizes(1).value_or(context.unknown_shape(axes.size()));
  if (sizes.size() != axes.size()) return;
  Shape shape = from;
  Shape pads(2 * from.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axis_of(context, axes[i], from.size());
    const Size gain = (shape[axis] = sizes[i]) - from[axis];
    pads[axis] = gain.is_constant() ? gain.constant_part() / 2 : gain;
    pads[from.size() + axis] = gain - pads[axis];
  }
  context.set_shape(std::move(shape));
  context.keep_whole();
  if (ir::constant_extents(pads)) yield_padded(context, std::move(pads), "constant", {});
}

}  // namespace

std::vector<Reader> slicing_readers() {
  return {{"Concat", concat}, {"Split", split}, {"Slice", slice}, {"Pad", pad}, {"CenterCropPad", center_crop_pad}};
}

}  // namespace tautomer::onnx
