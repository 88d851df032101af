// Operators that make a tensor from nothing but sizes, or give the same elements another shape.
#include <algorithm>
#include <numeric>

#include "read/readers.hpp"
#include "tautomer/target/onnx_forms.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Operation;
using ir::Shape;
using ir::Size;
using ir::Tensor;

void constant(NodeContext& context) {
  const auto reals = [&](const ir::Extents& extents, const std::vector<double>& values) {
    context.yield(context.add_constant(Tensor::of_reals(ElementType::f32, extents, values)));
  };
  const auto integers = [&](const ir::Extents& extents, const Integers& values) {
    context.yield(context.add_constant(Tensor::of_integers(ElementType::i64, extents, values)));
  };
  if (const pb::TensorProto* tensor = context.tensor("value")) {
    std::optional<Tensor> data = context.data_of(*tensor);
    context.set_type(stored_type(*tensor));
    if (data) context.yield(context.add_constant(std::move(*data)));
  }
  if (const pb::SparseTensorProto* tensor = context.sparse_tensor("sparse_value"))
    context.set_type(stored_type(*tensor));
  if (const auto value = context.real("value_float")) reals({}, {*value});
  if (const auto values = context.reals("value_floats")) reals({std::ssize(*values)}, *values);
  if (const auto value = context.integer("value_int")) integers({}, {*value});
  if (const auto values = context.integers("value_ints")) integers({std::ssize(*values)}, *values);
}

/// The elements of a shape input, with fresh names for those that are not known.
Shape shape_input(NodeContext& context, std::size_t index) {
  if (std::optional<Shape> sizes = context.sizes(index)) return std::move(*sizes);
  return context.fresh_shape(context.length(index));
}

void constant_of_shape(NodeContext& context) {
  context.set_element(ElementType::other);
  const pb::TensorProto* tensor = context.tensor("value");
  const std::optional<Tensor> value =
      tensor != nullptr ? context.data_of(*tensor) : Tensor::of_reals(ElementType::f32, {}, std::vector{0.0});
  if (value) context.set_element(value->element());
  const Shape shape = shape_input(context, 0);
  context.set_shape(shape);
  if (!value || value->element_count() != 1 || !context.sizes(0)) return;
  context.yield(Operation("broadcast_to", {{"shape", shape}}), {context.add_constant(value->reshaped({}))});
}

void shape(NodeContext& context) {
  context.set_element(ElementType::i64);
  if (!context.is_ranked(0)) return context.set_shape(context.fresh_shape(1));
  const Shape sizes = context.shape(0);
  context.measure();
  const auto bound = [&, rank = std::ssize(sizes)](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = bound(context.integer("start").value_or(0));
  const std::int64_t stop = std::max(start, bound(context.integer("end").value_or(std::ssize(sizes))));
  context.set_contents({ElementType::i64, {stop - start}, {sizes.begin() + start, sizes.begin() + stop}});
}

void size(NodeContext& context) {
  context.set_type({ElementType::i64});
  const Size count = ir::product(context.shape(0));
  context.measure();
  if (is_manageable(count)) context.set_contents({ElementType::i64, {}, {count}});
}

void range(NodeContext& context) {
  context.set_shape(context.fresh_shape(1));
  const auto bound = [&](std::size_t index) {
    const auto sizes = context.sizes(index);
    if (!sizes || sizes->size() != 1) throw Unknown();
    return sizes->front();
  };
  const Size start = bound(0);
  const Size step = bound(2);
  if (!step.is_constant() || step == 0) return;
  const Size sign = step.constant_part() < 0 ? -1 : 1;
  const Size steps = ir::floor_div((bound(1) - start + step) * sign - 1, step * sign);
  const Size count = ir::simplify(ir::maximum(steps, 0), context.ranges());
  context.set_shape({count});
  if (!count.is_constant() || count.constant_part() > std::int64_t{max_contents}) return;
  Contents contents{context.element(0), {count.constant_part()}};
  for (std::int64_t i = 0; i < count.constant_part(); ++i) contents.values.push_back(start + step * i);
  context.set_contents(std::move(contents));
}

void yield_reshaped(NodeContext& context, const Shape& shape) {
  context.set_shape(shape);
  context.yield(Operation("reshape", {{"shape", shape}}), {context.input(0)});
}

void reshape(NodeContext& context) {
  const bool zero_copies = context.integer("allowzero").value_or(0) == 0;
  std::optional<Shape> sizes = context.sizes(1);
  if (!sizes) return context.set_shape(context.fresh_shape(context.length(1)));
  const ir::Type input = context.type_of(context.input(0));
  bool is_exact = input.ranked;
  for (std::size_t axis = 0; axis < sizes->size(); ++axis) {
    Size& size = (*sizes)[axis];
    if (size == 0 && zero_copies && axis < input.rank()) {
      size = input.shape[axis];
    } else if ((size == 0 && zero_copies) || (size != -1 && !ir::provably_nonnegative(size, context.ranges()))) {
      size = context.fresh_size();
      is_exact = false;
    }
  }
  if (std::ranges::count(*sizes, Size(-1)) > 1) context.reject("only one size of the new shape may be -1");
  const Size count = ir::product(input.shape);
  const bool is_closed = std::ranges::count(*sizes, Size(-1)) == 0;
  if (is_exact && is_closed) context.equate(count, ir::product(*sizes));
  // A computed size that turns out 0 copies the input's too. That is ignored only where there are then no elements.
  for (std::size_t axis = 0; zero_copies && axis < sizes->size() && (axis < input.rank() || !input.ranked); ++axis) {
    Size& size = (*sizes)[axis];
    if (size.is_constant() || !target::may_be_zero(size, context.ranges())) continue;
    if (input.ranked && target::zero_implies_zero(size, count)) continue;
    size = context.fresh_size();
    is_exact = false;
  }
  if (const auto open = std::ranges::find(*sizes, Size(-1)); open != sizes->end()) {
    *open = 1;
    const Size others = ir::product(*sizes);
    if (!is_exact || others == 0) {
      *open = context.fresh_size();
    } else {
      *open = ir::exact_quotient(count, others).value_or(ir::floor_div(count, others));
    }
  }
  if (const Size wanted = ir::product(*sizes);
      is_exact && count.is_constant() && wanted.is_constant() && count != wanted) {
    context.reject("the new shape " + ir::to_string(*context.sizes(1)) + " has another number of elements");
  }
  context.set_shape(*sizes);
  const bool fits = is_exact && ir::product(*sizes) == count;
  if (fits && context.outputs().front().type.shape == *sizes) yield_reshaped(context, *sizes);
}

void flatten(NodeContext& context) {
  const std::int64_t axis = context.integer("axis").value_or(1);
  if (!context.is_ranked(0)) return context.set_shape(context.fresh_shape(2));
  const Shape sizes = context.shape(0);
  const std::size_t split = axis == std::ssize(sizes) ? sizes.size() : axis_of(context, axis, sizes.size());
  yield_reshaped(context, {ir::product(std::span(sizes).first(split)), ir::product(std::span(sizes).subspan(split))});
}

void squeeze(NodeContext& context) {
  const Shape sizes = context.shape(0);
  const std::optional<Integers> axes = context.list("axes", 13, 1);
  // Run-times disagree on whether an empty list is no list.
  if (!axes || (axes->empty() && context.has(1))) return;
  const std::vector<bool> listed = axis_mask(context, *axes, sizes.size());
  Shape shape;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const Size& size = sizes[axis];
    if (listed[axis]) common_size(context, size, 1);
    if (axes->empty() && !size.is_constant() && !ir::provably_at_most(2, size, context.ranges())) return;
    if (axes->empty() ? size != 1 : !listed[axis]) shape.push_back(size);
  }
  yield_reshaped(context, shape);
}

void unsqueeze(NodeContext& context) {
  const Shape sizes = context.shape(0);
  const std::optional<Integers> axes = context.list("axes", 13, 1);
  if (!axes) return;
  const std::vector<bool> is_new = axis_mask(context, *axes, sizes.size() + axes->size());
  if (std::ranges::count(is_new, true) != std::ssize(*axes)) context.reject("an axis is listed twice");
  Shape shape;
  auto old = sizes.begin();
  for (const bool unit : is_new) shape.push_back(unit ? Size(1) : *old++);
  if (axes->size() != 1) return yield_reshaped(context, shape);
  context.set_shape(shape);
  context.yield(Operation("expand_dims", {{"axis", Size(axes->front())}}), {context.input(0)});
}

void expand(NodeContext& context) {
  const Shape sizes = context.shape(0);
  const Shape target = shape_input(context, 1);
  const auto is_negative = [](const Size& size) { return size.is_constant() && size.constant_part() < 0; };
  if (std::ranges::any_of(target, is_negative)) return;
  if (!context.sizes(1)) {
    // A fresh name must be the result's size, which the target's is not where that is 1.
    Shape shape = context.fresh_shape(std::max(sizes.size(), target.size()));
    for (std::size_t from_end = 1; from_end <= sizes.size(); ++from_end) {
      const Size& size = sizes[sizes.size() - from_end];
      if (from_end > target.size() || ir::provably_at_most(2, size, context.ranges()))
        shape[shape.size() - from_end] = size;
    }
    return context.set_shape(std::move(shape));
  }
  context.set_shape(broadcast_shape(context, sizes, target));
  if (const auto shape = ir::broadcast(sizes, target)) {
    context.yield(Operation("broadcast_to", {{"shape", *shape}}), {context.input(0)});
  }
}

void tile(NodeContext& context) {
  Shape shape = context.shape(0);
  const std::optional<Shape> repeats = context.sizes(1);
  if (!repeats || repeats->size() != shape.size()) return context.set_shape(context.fresh_shape(shape.size()));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] *= (*repeats)[axis];
  context.set_shape(std::move(shape));
}

void transpose(NodeContext& context) {
  const Shape sizes = context.shape(0);
  Integers reversed(sizes.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Integers order = context.integers("perm").value_or(reversed);
  if (!std::ranges::is_permutation(order, reversed)) context.reject("'perm' does not list each axis once");
  if (context.yield(Operation("transpose", {{"perm", ir::size_list(order)}}), {context.input(0)})) return;
  Shape shape;
  for (const std::int64_t axis : order) shape.push_back(sizes[static_cast<std::size_t>(axis)]);
  context.set_shape(std::move(shape));
}

void move_blocks(NodeContext& context) {
  const Shape sizes = context.shape(0);
  const Size block = context.integer("blocksize").value_or(0);
  if (sizes.size() != 4 || block.constant_part() < 1) return;
  if (context.op() == "DepthToSpace") {
    context.set_shape({sizes[0], ir::floor_div(sizes[1], block * block), sizes[2] * block, sizes[3] * block});
  } else {
    context.set_shape(
        {sizes[0], sizes[1] * block * block, ir::floor_div(sizes[2], block), ir::floor_div(sizes[3], block)});
  }
}

}  // namespace

std::vector<Reader> shape_readers() {
  return {
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"Shape", shape},
      {"Size", size},
      {"Range", range},
      {"Reshape", reshape},
      {"Flatten", flatten},
      {"Squeeze", squeeze},
      {"Unsqueeze", unsqueeze},
      {"Expand", expand},
      {"Tile", tile},
      {"Transpose", transpose},
      {"DepthToSpace SpaceToDepth", move_blocks},
  };
}

}  // namespace tautomer::onnx
