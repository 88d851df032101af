// Operators that pick, join or pad parts of tensors.
#include <algorithm>
#include <limits>
#include <numeric>

#include "offsets.hpp"
#include "read/readers.hpp"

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

void concat(Site& site) {
  const std::optional<std::int64_t> given = site.integer("axis");
  if (!given || site.yield(Operation("concat", {{"axis", Size(*given)}}), site.inputs())) return;
  std::optional<Shape> shape;
  bool is_partial = false;
  for (std::size_t i = 0; i < site.inputs().size(); ++i) {
    is_partial |= !site.is_ranked(i);
    if (!site.is_ranked(i)) continue;
    const Shape part = site.shape(i);
    // ONNX Runtime skips an empty input, whatever its other sizes.
    if (std::ranges::count(part, Size(0)) > 0) return;
    if (shape && shape->size() != part.size()) site.clash("the ranks differ");
    const std::size_t axis = axis_of(site, *given, part.size());
    for (std::size_t k = 0; shape && k < part.size(); ++k) {
      (*shape)[k] = k == axis ? (*shape)[k] + part[k] : common_size(site, (*shape)[k], part[k]);
    }
    if (!shape) shape = part;
  }
  if (!shape) return;
  if (is_partial) (*shape)[axis_of(site, *given, shape->size())] = site.fresh_size();
  site.set_shape(std::move(*shape));
}

/// The lengths of the parts of a `Split`.
Shape split_lengths(Site& site, const Size& total) {
  const std::size_t count = site.output_count();
  std::optional<Shape> lengths = site.has(1) ? site.sizes(1) : std::nullopt;
  if (const auto listed = lengths ? std::nullopt : site.list("split", 13, 1)) lengths = ir::size_list(*listed);
  if (!lengths) return site.fresh_shape(count);
  const std::optional<std::int64_t> parts = site.integer("num_outputs");
  if (lengths->empty() && parts.value_or(as_size(count).constant_part()) == as_size(count)) {
    lengths->assign(count, ir::floor_div(total + as_size(count) - 1, as_size(count)));
    lengths->back() = total - lengths->front() * as_size(count - 1);
  }
  if (lengths->size() != count) throw Unknown();
  return std::move(*lengths);
}

void split(Site& site) {
  for (std::size_t i = 0; i < site.output_count(); ++i) site.set_element(site.element(0), i);
  Shape shape = site.shape(0);
  const std::size_t axis = axis_of(site, site.integer("axis").value_or(0), shape.size());
  const Size total = shape[axis];
  const Shape lengths = split_lengths(site, total);
  const Size sum = std::accumulate(lengths.begin(), lengths.end(), Size());
  common_size(site, total, sum);
  Size start;
  for (std::size_t i = 0; i < lengths.size(); start += lengths[i++]) {
    shape[axis] = lengths[i];
    site.set_shape(shape, i);
    if (sum == total) site.yield(site.add(slice_of(axis, start, start + lengths[i]), {site.input(0)}), i);
  }
}

struct Bounds {
  Size start;
  Size stop;
};

std::optional<Bounds> forward_bounds(const Bounds& given, const Size& length, const ir::Ranges& ranges) {
  const std::optional<Size> start = clamped_offset(given.start, length, ranges);
  const std::optional<Size> stop = clamped_offset(given.stop, length, ranges);
  if (!start || !stop) return std::nullopt;
  if (*start == 0 || *stop == length) return Bounds{*start, *stop};
  const auto at_most = [&](const Size& a, const Size& b) {
    return a.is_constant() && b.is_constant() ? a.constant_part() <= b.constant_part() : provably_at_most(a, b, ranges);
  };
  const bool from_same_end = at_most(0, given.start) || at_most(given.stop, -1);
  if (from_same_end && at_most(given.start, given.stop)) return Bounds{*start, *stop};
  return Bounds{*start, ir::simplify(ir::maximum(*start, *stop), ranges)};
}

/// The positions that a slice keeps: `count` of them from `first`.
struct Run {
  Size first;
  Size count;
};

std::optional<Run> backward_run(const Bounds& given, std::int64_t step, const Size& length) {
  constexpr std::int64_t endless = std::numeric_limits<std::int32_t>::max();
  if (!given.start.is_constant() || !given.stop.is_constant()) return std::nullopt;
  const std::int64_t start = given.start.constant_part();
  const std::int64_t stop = given.stop.constant_part();
  // ONNX Runtime reads the largest stop as "past the front", and the specification does not.
  if (stop >= endless) return std::nullopt;
  if (start == -1 && stop <= -endless && step == -1) return Run{length - 1, length};
  if (!length.is_constant() || length == 0) return std::nullopt;
  const std::int64_t extent = length.constant_part();
  const std::int64_t first = std::clamp<std::int64_t>(start < 0 ? start + extent : start, 0, extent - 1);
  const std::int64_t last = std::clamp<std::int64_t>(stop < 0 ? stop + extent : stop, -1, extent - 1);
  return Run{first, first <= last ? 0 : 1 - (first - last - 1) / step};
}

std::optional<Run> run_of(const Bounds& given, std::int64_t step, const Size& length, const ir::Ranges& ranges) {
  if (step < 0) return backward_run(given, step, length);
  const std::optional<Bounds> bounds = step > 0 ? forward_bounds(given, length, ranges) : std::nullopt;
  if (!bounds) return std::nullopt;
  const Size width = bounds->stop - bounds->start;
  return Run{bounds->start, step == 1 ? width : ir::floor_div(width - 1, step) + 1};
}

std::optional<Contents> take_run(const Contents& contents, std::size_t axis, const Run& run, std::int64_t step) {
  if (!run.first.is_constant() || !run.count.is_constant()) return std::nullopt;
  Integers positions;
  for (std::int64_t i = 0; i < run.count.constant_part(); ++i)
    positions.push_back(run.first.constant_part() + i * step);
  return take(contents, axis, positions);
}

void slice(Site& site) {
  Shape shape = site.shape(0);
  site.set_shape(site.fresh_shape(shape.size()));
  const auto bounds = [&](std::string_view name, std::size_t index) -> std::optional<Shape> {
    if (site.opset() >= 10) return site.sizes(index);
    return ir::size_list(site.integers(name).value_or(Integers()));
  };
  const std::optional<Shape> starts = bounds("starts", 1);
  const std::optional<Shape> stops = bounds("ends", 2);
  const std::size_t count = starts ? starts->size() : site.length(1);
  std::optional<Integers> axes = site.list("axes", 10, 3);
  const std::optional<Integers> steps = site.has(4) ? site.numbers(4) : Integers(count, 1);
  if (axes && axes->empty()) {
    axes->resize(count);
    std::iota(axes->begin(), axes->end(), 0);
  }
  if (!axes || axes->size() != count || (stops && stops->size() != count) || (steps && steps->size() != count)) return;
  if (std::ranges::count(axis_mask(site, *axes, shape.size()), true) != std::ssize(*axes)) return;

  ValueId value = site.input(0);
  std::optional<Contents> contents = site.contents(0);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t axis = axis_of(site, (*axes)[i], shape.size());
    const std::int64_t step = steps ? (*steps)[i] : 0;
    const std::optional<Run> run =
        starts && stops ? run_of({(*starts)[i], (*stops)[i]}, step, shape[axis], site.ranges()) : std::nullopt;
    contents = run && contents ? take_run(*contents, axis, *run, step) : std::nullopt;
    if (!run || step != 1) {
      value = {};
    } else if (run->first != 0 || run->count != shape[axis]) {
      value = site.add(slice_of(axis, run->first, run->first + run->count), {value});
    }
    shape[axis] = run ? run->count : site.fresh_size();
  }
  site.set_shape(shape);
  site.yield(value == site.input(0) ? site.add(Operation("identity"), {value}) : value);
  if (contents) site.set_contents(std::move(*contents));
}

/// `shape` with `middle` in place of the axes from `first` to before `last`.
Shape spliced(const Shape& shape, std::size_t first, std::size_t last, std::span<const Size> middle) {
  Shape result(shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(first));
  result.insert(result.end(), middle.begin(), middle.end());
  result.insert(result.end(), shape.begin() + static_cast<std::ptrdiff_t>(last), shape.end());
  return result;
}

void gather(Site& site) {
  const Shape data = site.shape(0);
  const std::size_t axis = axis_of(site, site.integer("axis").value_or(0), data.size());
  if (site.yield(Operation("gather", {{"axis", as_size(axis)}}), site.inputs())) return;
  site.set_shape(spliced(data, axis, axis + 1, site.shape(1)));
}

void gather_nd(Site& site) {
  const Shape data = site.shape(0);
  const Shape indices = site.shape(1);
  const std::int64_t batch = site.integer("batch_dims").value_or(0);
  if (indices.empty() || !indices.back().is_constant() || batch < 0 || batch > std::ssize(data)) return;
  if (indices.back().constant_part() > std::ssize(data) - batch) return;
  const auto used = static_cast<std::size_t>(batch + indices.back().constant_part());
  site.set_shape(spliced(data, 0, used, std::span(indices).first(indices.size() - 1)));
}

void one_hot(Site& site) {
  site.set_element(ElementType::other);
  site.set_element(site.element(2));
  const Shape indices = site.shape(0);
  const std::size_t axis = axis_of(site, site.integer("axis").value_or(-1), indices.size() + 1);
  const std::optional<Shape> depth = site.sizes(1);
  site.set_shape(spliced(indices, axis, axis, depth && depth->size() == 1 ? *depth : site.fresh_shape(1)));
}

void top_k(Site& site) {
  site.set_element(ElementType::i64, 1);
  Shape shape = site.shape(0);
  const std::optional<Shape> k = site.opset() < 10 ? Shape{site.integer("k").value_or(-1)} : site.sizes(1);
  shape[axis_of(site, site.integer("axis").value_or(-1), shape.size())] =
      k && k->size() == 1 && *k != Shape{-1} ? k->front() : site.fresh_size();
  site.set_shape(shape, 0);
  site.set_shape(shape, 1);
}

void non_zero(Site& site) {
  site.set_element(ElementType::i64);
  const std::size_t rank = site.is_ranked(0) ? site.shape(0).size() : 0;
  site.set_shape({rank > 0 ? as_size(rank) : site.fresh_size(), site.fresh_size()});
}

bool pads_with_zeros(Site& site) {
  if (site.text("mode").value_or("constant") != "constant") return false;
  if (site.opset() < 11) return held_real(site.real("value").value_or(0), ElementType::f64) == 0;
  if (!site.has(2)) return true;
  const std::optional<ir::Tensor> value = site.constant(2);
  return value && value->bytes().find_first_not_of('\0') == std::string_view::npos;
}

void pad(Site& site) {
  Shape shape = site.shape(0);
  const std::size_t rank = shape.size();
  site.set_shape(site.fresh_shape(rank));
  const std::optional<Shape> given =
      site.opset() < 11 ? ir::size_list(site.integers("pads").value_or(Integers())) : site.sizes(1);
  Integers all(rank);
  std::iota(all.begin(), all.end(), 0);
  const std::optional<Integers> axes = site.has(3) ? site.numbers(3) : all;
  if (!given || !axes || given->size() != 2 * axes->size()) return;
  Shape pads(2 * rank);
  for (std::size_t i = 0; i < axes->size(); ++i) {
    const std::size_t axis = axis_of(site, (*axes)[i], rank);
    pads[axis] = (*given)[i];
    pads[rank + axis] = (*given)[axes->size() + i];
  }
  for (std::size_t axis = 0; axis < rank; ++axis) shape[axis] += pads[axis] + pads[rank + axis];
  site.set_shape(std::move(shape));
  const auto adds = [](const Size& size) { return size.is_constant() && size.constant_part() >= 0; };
  if (pads_with_zeros(site) && std::ranges::all_of(pads, adds)) {
    site.yield(Operation("pad", {{"pads", pads}}), {site.input(0)});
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
      {"GatherElements", [](Site& site) { site.set_shape(site.shape(1)); }},
      {"GatherND", gather_nd},
      {"OneHot", one_hot},
      {"TopK", top_k},
      {"NonZero", non_zero},
      {"ReverseSequence Scatter ScatterElements ScatterND TensorScatter Trilu", keep_shape},
  };
}

}  // namespace tautomer::onnx
