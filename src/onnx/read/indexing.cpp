// Operators that pick, join or pad parts of tensors.
#include <algorithm>
#include <limits>
#include <numeric>

#include "read/readers.hpp"
#include "tautomer/target/onnx_forms.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Operation;
using ir::Shape;
using ir::Size;
using ir::ValueId;

Size as_size(std::size_t axis) { return static_cast<std::int64_t>(axis); }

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
  if (is_partial) (*shape)[axis_of(context, *given, shape->size())] = context.fresh_size();
  context.set_shape(std::move(*shape));
}

/// The lengths of the parts of a `Split`.
Shape split_lengths(NodeContext& context, const Size& total) {
  const std::size_t count = context.output_count();
  std::optional<Shape> lengths = context.has(1) ? context.sizes(1) : std::nullopt;
  if (const auto listed = lengths ? std::nullopt : context.list("split", 13, 1)) lengths = ir::size_list(*listed);
  if (!lengths) return context.fresh_shape(count);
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

/// The positions that a slice keeps: `count` of them from `first`.
struct Positions {
  Size first;
  Size count;
};

std::optional<Positions> backward_run(const SliceBounds& given, std::int64_t step, const Size& length) {
  constexpr std::int64_t endless = std::numeric_limits<std::int32_t>::max();
  if (!given.start.is_constant() || !given.stop.is_constant()) return std::nullopt;
  const std::int64_t start = given.start.constant_part();
  const std::int64_t stop = given.stop.constant_part();
  // ONNX Runtime reads the largest stop as "past the front", and the specification does not.
  if (stop >= endless) return std::nullopt;
  if (start == -1 && stop <= -endless && step == -1) return Positions{length - 1, length};
  if (!length.is_constant() || length == 0) return std::nullopt;
  const std::int64_t extent = length.constant_part();
  const std::int64_t first = std::clamp<std::int64_t>(start < 0 ? start + extent : start, 0, extent - 1);
  const std::int64_t last = std::clamp<std::int64_t>(stop < 0 ? stop + extent : stop, -1, extent - 1);
  return Positions{first, first <= last ? 0 : 1 - (first - last - 1) / step};
}

std::optional<Positions> run_of(const SliceBounds& given, std::int64_t step, const Size& length,
                                const ir::Ranges& ranges) {
  if (step < 0) return backward_run(given, step, length);
  const std::optional<SliceBounds> bounds = step > 0 ? forward_bounds(given, length, ranges) : std::nullopt;
  if (!bounds) return std::nullopt;
  const Size width = bounds->stop - bounds->start;
  return Positions{bounds->start, step == 1 ? width : ir::floor_div(width - 1, step) + 1};
}

std::optional<Contents> take_run(const Contents& contents, std::size_t axis, const Positions& run, std::int64_t step) {
  if (!run.first.is_constant() || !run.count.is_constant()) return std::nullopt;
  Integers positions;
  for (std::int64_t i = 0; i < run.count.constant_part(); ++i)
    positions.push_back(run.first.constant_part() + i * step);
  return take(contents, axis, positions);
}

void slice(NodeContext& context) {
  Shape shape = context.shape(0);
  context.set_shape(context.fresh_shape(shape.size()));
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
  std::optional<Contents> contents = context.contents(0);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t axis = axis_of(context, (*axes)[i], shape.size());
    const std::int64_t step = steps ? (*steps)[i] : 0;
    const std::optional<Positions> run =
        starts && stops ? run_of({(*starts)[i], (*stops)[i]}, step, shape[axis], context.ranges()) : std::nullopt;
    contents = run && contents ? take_run(*contents, axis, *run, step) : std::nullopt;
    if (!run || step != 1) {
      value = {};
    } else if (run->first != 0 || run->count != shape[axis]) {
      value = context.add(slice_of(axis, run->first, run->first + run->count), {value});
    }
    shape[axis] = run ? run->count : context.fresh_size();
  }
  context.set_shape(shape);
  context.yield(value == context.input(0) ? context.add(Operation("identity"), {value}) : value);
  if (contents) context.set_contents(std::move(*contents));
}

/// `shape` with `middle` in place of the axes from `first` to before `last`.
Shape spliced(const Shape& shape, std::size_t first, std::size_t last, std::span<const Size> middle) {
  Shape result(shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(first));
  result.insert(result.end(), middle.begin(), middle.end());
  result.insert(result.end(), shape.begin() + static_cast<std::ptrdiff_t>(last), shape.end());
  return result;
}

void gather(NodeContext& context) {
  const Shape data = context.shape(0);
  const std::size_t axis = axis_of(context, context.integer("axis").value_or(0), data.size());
  if (context.yield(Operation("gather", {{"axis", as_size(axis)}}), context.inputs())) return;
  context.set_shape(spliced(data, axis, axis + 1, context.shape(1)));
}

void gather_nd(NodeContext& context) {
  const Shape data = context.shape(0);
  const Shape indices = context.shape(1);
  const std::int64_t batch = context.integer("batch_dims").value_or(0);
  if (indices.empty() || !indices.back().is_constant() || batch < 0 || batch > std::ssize(data)) return;
  if (indices.back().constant_part() > std::ssize(data) - batch) return;
  const auto used = static_cast<std::size_t>(batch + indices.back().constant_part());
  context.set_shape(spliced(data, 0, used, std::span(indices).first(indices.size() - 1)));
}

void one_hot(NodeContext& context) {
  context.set_element(ElementType::other);
  context.set_element(context.element(2));
  const Shape indices = context.shape(0);
  const std::size_t axis = axis_of(context, context.integer("axis").value_or(-1), indices.size() + 1);
  const std::optional<Shape> depth = context.sizes(1);
  context.set_shape(spliced(indices, axis, axis, depth && depth->size() == 1 ? *depth : context.fresh_shape(1)));
}

void top_k(NodeContext& context) {
  context.set_element(ElementType::i64, 1);
  Shape shape = context.shape(0);
  const std::optional<Shape> k = context.opset() < 10 ? Shape{context.integer("k").value_or(-1)} : context.sizes(1);
  shape[axis_of(context, context.integer("axis").value_or(-1), shape.size())] =
      k && k->size() == 1 && *k != Shape{-1} ? k->front() : context.fresh_size();
  context.set_shape(shape, 0);
  context.set_shape(shape, 1);
}

void non_zero(NodeContext& context) {
  context.set_element(ElementType::i64);
  const std::size_t rank = context.is_ranked(0) ? context.shape(0).size() : 0;
  context.set_shape({rank > 0 ? as_size(rank) : context.fresh_size(), context.fresh_size()});
}

bool pads_with_zeros(NodeContext& context) {
  if (context.text("mode").value_or("constant") != "constant") return false;
  if (context.opset() < 11) return held_real(context.real("value").value_or(0), ElementType::f64) == 0;
  if (!context.has(2)) return true;
  const std::optional<ir::Tensor> value = context.constant(2);
  return value && value->bytes().find_first_not_of('\0') == std::string_view::npos;
}

void pad(NodeContext& context) {
  Shape shape = context.shape(0);
  const std::size_t rank = shape.size();
  context.set_shape(context.fresh_shape(rank));
  const std::optional<Shape> given =
      context.opset() < 11 ? ir::size_list(context.integers("pads").value_or(Integers())) : context.sizes(1);
  Integers all(rank);
  std::iota(all.begin(), all.end(), 0);
  const std::optional<Integers> axes = context.has(3) ? context.numbers(3) : all;
  if (!given || !axes || given->size() != 2 * axes->size()) return;
  Shape pads(2 * rank);
  for (std::size_t i = 0; i < axes->size(); ++i) {
    const std::size_t axis = axis_of(context, (*axes)[i], rank);
    pads[axis] = (*given)[i];
    pads[rank + axis] = (*given)[axes->size() + i];
  }
  for (std::size_t axis = 0; axis < rank; ++axis) shape[axis] += pads[axis] + pads[rank + axis];
  context.set_shape(std::move(shape));
  const auto adds = [](const Size& size) { return size.is_constant() && size.constant_part() >= 0; };
  if (pads_with_zeros(context) && std::ranges::all_of(pads, adds)) {
    context.yield(Operation("pad", {{"pads", pads}}), {context.input(0)});
  }
}

}  // namespace

std::vector<Reader> indexing_readers() {
  return {
      {"Concat", concat},
      {"Split", split},
      {"Slice", slice},
      {"Gather", gather},
      {"Pad", pad},
      {"GatherElements", [](NodeContext& context) { context.set_shape(context.shape(1)); }},
      {"GatherND", gather_nd},
      {"OneHot", one_hot},
      {"TopK", top_k},
      {"NonZero", non_zero},
      {"ReverseSequence Scatter ScatterElements ScatterND TensorScatter Trilu", keep_shape},
  };
}

}  // namespace tautomer::onnx
