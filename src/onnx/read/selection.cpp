// Operators that choose elements by their values.
#include <algorithm>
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

}  // namespace

std::vector<Reader> selection_readers() {
  return {
      {"TopK", top_k},
      {"NonZero", non_zero},
      {"Compress", compress},
      {"Unique", unique},
      {"NonMaxSuppression",
       [](NodeContext& context) { context.set_type({ElementType::i64, {context.unknown_size(), 3}}); }},
  };
}

}  // namespace tautomer::onnx
