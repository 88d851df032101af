// Operators that choose elements by their values.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "read/kernel.hpp"
#include "read/readers.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Shape;
using ir::Size;
using ir::Tensor;

Tensors top_elements(const Tensor& input, std::size_t axis, std::size_t count, bool largest) {
  const eval::Lanes lanes = eval::Lanes::along(input.extents(), axis, axis + 1);
  if (count > lanes.length) throw Error("there are not that many elements");
  std::vector<std::size_t> offsets(lanes.outer * count * lanes.inner);
  Integers positions(offsets.size());
  for (std::size_t lane = 0; lane < lanes.outer * lanes.inner; ++lane) {
    const auto offset = [&](std::size_t at, std::size_t length) {
      return ((((lane / lanes.inner) * length) + at) * lanes.inner) + (lane % lanes.inner);
    };
    std::vector<std::size_t> order(lanes.length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
      return is_element_less(input, offset(largest ? b : a, lanes.length), offset(largest ? a : b, lanes.length));
    });
    for (std::size_t at = 0; at < count; ++at) {
      offsets[offset(at, count)] = offset(order[at], lanes.length);
      positions[offset(at, count)] = static_cast<std::int64_t>(order[at]);
    }
  }
  ir::Extents extents = input.extents();
  extents[axis] = static_cast<std::int64_t>(count);
  return {elements_at(input, offsets, extents), Tensor::of_integers(ElementType::i64, extents, positions)};
}

void top_k(NodeContext& context) {
  context.set_element(ElementType::i64, 1);
  Shape shape = context.shape(0);
  context.facts().flops = ir::product(shape);
  const std::optional<Shape> k = context.opset() < 10 ? Shape{context.integer("k").value_or(-1)} : context.sizes(1);
  const std::size_t axis = axis_of(context, context.integer("axis").value_or(-1), shape.size());
  shape[axis] = k && k->size() == 1 && *k != Shape{-1} ? k->front() : context.unknown_size();
  context.set_shape(shape, 0);
  context.set_shape(shape, 1);
  const bool largest = context.integer("largest").value_or(1) != 0;
  if (context.integer("sorted").value_or(1) == 0 || !shape[axis].is_constant()) return;
  const auto count = static_cast<std::size_t>(shape[axis].constant_part());
  set_kernel(context, Rounding::none,
             [=](std::span<const Tensor> inputs) { return top_elements(inputs[0], axis, count, largest); });
}

Integers nonzero_offsets(const Tensor& input) {
  Integers offsets;
  for (std::size_t i = 0; i < input.element_count(); ++i) {
    if (input.real_at(i) != 0) offsets.push_back(static_cast<std::int64_t>(i));
  }
  return offsets;
}

void non_zero(NodeContext& context) {
  context.set_element(ElementType::i64);
  const std::size_t rank = context.is_ranked(0) ? context.shape(0).size() : 0;
  context.set_shape({rank > 0 ? as_size(rank) : context.unknown_size(), context.unknown_size()});
  // Run-times disagree on a scalar.
  if (rank == 0) return;
  context.facts().flops = ir::product(context.shape(0));
  set_shaping_kernel(context, [rank](std::span<const Tensor> inputs) -> Tensors {
    const Integers offsets = nonzero_offsets(inputs[0]);
    Integers indices(rank * offsets.size());
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      std::int64_t rest = offsets[i];
      for (std::size_t axis = rank; axis-- > 0; rest /= inputs[0].extents()[axis]) {
        indices[(axis * offsets.size()) + i] = rest % inputs[0].extents()[axis];
      }
    }
    return {Tensor::of_integers(ElementType::i64, {static_cast<std::int64_t>(rank), std::ssize(offsets)}, indices)};
  });
}

/// For an operator that works on the flattened input unless it has an axis. Gives the first output its shape.
std::optional<std::size_t> optional_axis(NodeContext& context, const Size& length) {
  const std::optional<std::int64_t> given = context.integer("axis");
  Shape shape = given ? context.shape(0) : Shape(1);
  const std::size_t axis = axis_of(context, given.value_or(0), shape.size());
  shape[axis] = length;
  context.set_shape(std::move(shape));
  return given ? std::optional(axis) : std::nullopt;
}

Tensor flat_unless(const Tensor& tensor, std::optional<std::size_t> axis) {
  return axis ? tensor : tensor.reshaped({static_cast<std::int64_t>(tensor.element_count())});
}

void compress(NodeContext& context) {
  const std::optional<std::size_t> axis = optional_axis(context, context.unknown_size());
  set_shaping_kernel(context, [axis](std::span<const Tensor> inputs) -> Tensors {
    return {slices_at(flat_unless(inputs[0], axis), axis.value_or(0), nonzero_offsets(inputs.back()))};
  });
}

Tensors unique_slices(const Tensor& input, std::size_t axis, bool sorted) {
  const eval::Lanes lanes = eval::Lanes::along(input.extents(), axis, axis + 1);
  const auto is_less = [&](std::int64_t a, std::int64_t b) {
    for (std::size_t i = 0; i < lanes.outer * lanes.inner; ++i) {
      const auto offset = [&](std::int64_t at) {
        return ((((i / lanes.inner) * lanes.length) + static_cast<std::size_t>(at)) * lanes.inner) + (i % lanes.inner);
      };
      if (is_element_less(input, offset(a), offset(b))) return true;
      if (is_element_less(input, offset(b), offset(a))) return false;
    }
    return false;
  };
  std::map<std::int64_t, Integers, decltype(is_less)> by_value(is_less);
  for (std::int64_t at = 0; at < input.extents()[axis]; ++at) by_value[at].push_back(at);
  std::vector<Integers> groups;
  for (auto& entry : by_value) groups.push_back(std::move(entry.second));
  if (!sorted) std::ranges::sort(groups);
  Integers firsts;
  Integers counts;
  Integers inverse(lanes.length);
  for (const Integers& group : groups) {
    for (const std::int64_t at : group) inverse[static_cast<std::size_t>(at)] = std::ssize(firsts);
    firsts.push_back(group.front());
    counts.push_back(std::ssize(group));
  }
  return {slices_at(input, axis, firsts), index_vector(firsts), index_vector(inverse), index_vector(counts)};
}

void unique(NodeContext& context) {
  const Size count = context.unknown_size();
  const std::optional<std::size_t> axis = optional_axis(context, count);
  context.set_type({ElementType::i64, {count}}, 1);
  context.set_type({ElementType::i64, {count}}, 3);
  context.set_element(ElementType::i64, 2);
  context.set_shape({axis ? context.shape(0)[*axis] : ir::product(context.shape(0))}, 2);
  const bool sorted = context.integer("sorted").value_or(1) != 0;
  set_shaping_kernel(context, [=](std::span<const Tensor> inputs) {
    return unique_slices(flat_unless(inputs[0], axis), axis.value_or(0), sorted);
  });
}

struct Suppression {
  bool has_centres;
  std::int64_t most_kept;
  double most_overlap;
  double least_score;
};

/// The share that two boxes have in common of the area that they cover.
double overlap_of(const Tensor& boxes, std::size_t a, std::size_t b, bool has_centres) {
  double common = 1;
  std::array areas{1.0, 1.0};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const auto ends = [&](std::size_t box) -> std::pair<double, double> {
      const double first = boxes.real_at((4 * box) + axis);
      const double second = boxes.real_at((4 * box) + axis + 2);
      return has_centres ? std::pair(first - (second / 2), first + (second / 2))
                         : std::pair(std::min(first, second), std::max(first, second));
    };
    common *= std::max(std::min(ends(a).second, ends(b).second) - std::max(ends(a).first, ends(b).first), 0.0);
    areas = {areas[0] * (ends(a).second - ends(a).first), areas[1] * (ends(b).second - ends(b).first)};
  }
  return common > 0 ? common / (areas[0] + areas[1] - common) : 0;
}

Tensor best_boxes(const Tensor& boxes, const Tensor& scores, const Suppression& how) {
  const ir::Extents& extents = scores.extents();
  if (extents.size() != 3 || boxes.extents() != ir::Extents{extents[0], extents[2], 4})
    throw Error("the shapes do not fit");
  limit_effort(16 * static_cast<double>(scores.element_count()) *
               static_cast<double>(std::min(extents[2], how.most_kept)));
  const auto count = static_cast<std::size_t>(extents[2]);
  Integers chosen;
  for (std::int64_t row = 0; row < extents[0] * extents[1]; ++row) {
    const std::size_t first_score = static_cast<std::size_t>(row) * count;
    const std::size_t first_box = static_cast<std::size_t>(row / extents[1]) * count;
    std::vector<std::size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, [&](std::size_t a, std::size_t b) { return is_element_less(scores, first_score + b, first_score + a); });
    std::vector<std::size_t> kept;
    for (const std::size_t box : order) {
      const auto hides = [&](std::size_t other) {
        const double overlap = overlap_of(boxes, first_box + box, first_box + other, how.has_centres);
        if (overlap > 0 && std::abs(overlap - how.most_overlap) < 1e-5) throw Error("the choice hangs on rounding");
        return overlap > how.most_overlap;
      };
      if (std::ssize(kept) >= how.most_kept || scores.real_at(first_score + box) <= how.least_score ||
          std::ranges::any_of(kept, hides))
        continue;
      kept.push_back(box);
      chosen.insert(chosen.end(), {row / extents[1], row % extents[1], static_cast<std::int64_t>(box)});
    }
  }
  return Tensor::of_integers(ElementType::i64, {std::ssize(chosen) / 3, 3}, chosen);
}

void non_max_suppression(NodeContext& context) {
  context.set_type({ElementType::i64, {context.unknown_size(), 3}});
  const auto setting = [&](std::size_t index, double fallback) {
    const std::optional<Tensor> given = context.has(index) ? context.computed(index) : std::nullopt;
    return given && given->element_count() == 1 ? given->real_at(0) : fallback;
  };
  const Suppression how{context.integer("center_point_box").value_or(0) != 0,
                        static_cast<std::int64_t>(std::clamp(setting(2, 0), 0.0, 1e9)), setting(3, 0),
                        setting(4, -std::numeric_limits<double>::infinity())};
  if (!context.has(1)) return;
  set_shaping_kernel(
      context, [how](std::span<const Tensor> inputs) -> Tensors { return {best_boxes(inputs[0], inputs[1], how)}; });
}

}  // namespace

std::vector<Reader> selection_readers() {
  return {
      {"TopK", top_k},
      {"NonZero", non_zero},
      {"Compress", compress},
      {"Unique", unique},
      {"NonMaxSuppression", non_max_suppression},
  };
}

}  // namespace tautomer::onnx
