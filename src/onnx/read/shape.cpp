// Operators that make a tensor from nothing but sizes, or give the same elements another shape.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "read/chain.hpp"
#include "read/kernel.hpp"
#include "read/readers.hpp"
#include "tautomer/support/error.hpp"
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
  return context.unknown_shape(context.length(index));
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
  if (!context.is_ranked(0)) return context.set_shape(context.unknown_shape(1));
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

/// A bound of a `Range` if it is a whole number that its type counts to exactly.
std::optional<Size> whole_bound(NodeContext& context, std::size_t index) {
  const std::optional<Contents> given = context.contents(index);
  if (!given || given->values.size() != 1) return std::nullopt;
  if (!is_float(given->element)) return given->values.front();
  const double real = real_of(given->values.front());
  return real == std::floor(real) && std::abs(real) < 0x1p23 ? std::optional<Size>(static_cast<std::int64_t>(real))
                                                             : std::nullopt;
}

/// Run-times add the step again and again, in the type itself.
template <class Real>
void fractional_range(NodeContext& context) {
  set_shaping_kernel(context, [](std::span<const Tensor> inputs) -> Tensors {
    const auto bound = [&](std::size_t index) {
      if (index >= inputs.size() || inputs[index].element_count() != 1) throw Error("three scalars are needed");
      return static_cast<Real>(inputs[index].real_at(0));
    };
    const double count = std::max(std::ceil((double{bound(1)} - bound(0)) / bound(2)), 0.0);
    if (!(count < 0x1p20) || count != std::max<double>(std::ceil((bound(1) - bound(0)) / bound(2)), 0)) {
      throw Error("the count is too large, or hangs on rounding");
    }
    std::vector<double> values;
    for (Real value = bound(0); static_cast<double>(values.size()) < count; value += bound(2)) values.push_back(value);
    return {Tensor::of_reals(inputs[0].element(), {std::ssize(values)}, values)};
  });
  context.facts().is_exact = false;
}

void range(NodeContext& context) {
  context.set_shape(context.unknown_shape(1));
  const std::optional<Size> start = whole_bound(context, 0);
  const std::optional<Size> stop = whole_bound(context, 1);
  const std::optional<Size> step = whole_bound(context, 2);
  if (!start || !stop || !step || !step->is_constant() || step == 0) {
    if (context.element(0) == ElementType::f32) fractional_range<float>(context);
    if (context.element(0) == ElementType::f64) fractional_range<double>(context);
    return;
  }
  const Size sign = step->constant_part() < 0 ? -1 : 1;
  const Size steps = ir::floor_div((*stop - *start + *step) * sign - 1, *step * sign);
  const Shape shape{ir::simplify(ir::maximum(steps, 0), context.ranges())};
  context.set_shape(shape);
  context.yield(
      Operation(
          "arange",
          {{"shape", shape}, {"start", *start}, {"step", *step}, {"type", std::string(to_string(context.element(0)))}}),
      {});
}

void yield_reshaped(NodeContext& context, const Shape& shape) {
  context.set_shape(shape);
  context.yield(Operation("reshape", {{"shape", shape}}), {context.input(0)});
}

void reshape(NodeContext& context) {
  const bool zero_copies = context.integer("allowzero").value_or(0) == 0;
  std::optional<Shape> sizes = context.sizes(1);
  if (!sizes) return context.set_shape(context.unknown_shape(context.length(1)));
  const ir::Type input = context.type_of(context.input(0));
  bool is_exact = input.ranked;
  for (std::size_t axis = 0; axis < sizes->size(); ++axis) {
    Size& size = (*sizes)[axis];
    if (size == 0 && zero_copies && axis < input.rank()) {
      size = input.shape[axis];
    } else if ((size == 0 && zero_copies) || (size != -1 && !ir::provably_nonnegative(size, context.ranges()))) {
      size = context.unknown_size();
      is_exact = false;
    }
  }
  if (std::ranges::count(*sizes, Size(-1)) > 1) context.reject("only one size of the new shape may be -1");
  const Size count = ir::product(input.shape);
  const bool is_closed = std::ranges::count(*sizes, Size(-1)) == 0;
  if (is_exact && is_closed) context.size_facts().equate(count, ir::product(*sizes));
  // Nothing can be solved for -1 beside a size of 0.
  for (std::size_t axis = 0; !is_closed && input.ranked && axis < sizes->size(); ++axis) {
    const Size& size = (*sizes)[axis];
    if (!zero_copies || axis >= input.rank() || target::zero_implies_zero(size, input.shape[axis]))
      context.require_positive(size);
  }
  // A computed size that turns out 0 copies the input's too. That is ignored only where there are then no elements.
  for (std::size_t axis = 0; zero_copies && axis < sizes->size() && (axis < input.rank() || !input.ranked); ++axis) {
    Size& size = (*sizes)[axis];
    if (size.is_constant() || !target::may_be_zero(size, context.ranges()) || context.size_facts().is_positive(size))
      continue;
    if (input.ranked && target::zero_implies_zero(size, count)) continue;
    size = context.unknown_size();
    is_exact = false;
  }
  if (const auto open = std::ranges::find(*sizes, Size(-1)); open != sizes->end()) {
    *open = 1;
    const Size others = ir::product(*sizes);
    if (!is_exact || others == 0) {
      *open = context.unknown_size();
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
  if (is_exact && is_closed && !fits) context.size_facts().require_equal(count, ir::product(*sizes));
  if (fits && context.outputs().front().type.shape == *sizes) yield_reshaped(context, *sizes);
}

void flatten(NodeContext& context) {
  const std::int64_t axis = context.integer("axis").value_or(1);
  if (!context.is_ranked(0)) return context.set_shape(context.unknown_shape(2));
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
    Shape shape = context.unknown_shape(std::max(sizes.size(), target.size()));
    for (std::size_t from_end = 1; from_end <= sizes.size(); ++from_end) {
      const Size& size = sizes[sizes.size() - from_end];
      if (from_end > target.size() || ir::provably_at_most(2, size, context.ranges()))
        shape[shape.size() - from_end] = size;
    }
    return context.set_shape(std::move(shape));
  }
  const Shape shape = broadcast_shape(context, sizes, target);
  context.set_shape(shape);
  const ir::ValueId stretched = context.stretched(context.input(0), shape);
  if (stretched != context.input(0) && stretched.valid() && context.type_of(stretched).shape == shape) {
    context.yield(stretched);
  } else {
    context.yield(Operation("broadcast_to", {{"shape", shape}}), {stretched});
  }
}

void tile(NodeContext& context) {
  Shape shape = context.shape(0);
  const std::optional<Shape> repeats = context.sizes(1);
  if (!repeats || repeats->size() != shape.size()) return context.set_shape(context.unknown_shape(shape.size()));
  bool only_broadcasts = true;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    only_broadcasts &= shape[axis] == 1 || (*repeats)[axis] == 1;
    shape[axis] *= (*repeats)[axis];
  }
  context.set_shape(shape);
  context.yield(
      only_broadcasts ? Operation("broadcast_to", {{"shape", shape}}) : Operation("tile", {{"repeats", *repeats}}),
      {context.input(0)});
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
  const Term x = input_term(context, 0);
  const Size& batch = sizes[0];
  if (context.op() == "SpaceToDepth") {
    const Shape shape{batch, sizes[1] * block * block, ir::floor_div(sizes[2], block), ir::floor_div(sizes[3], block)};
    context.set_shape(shape);
    return yield_whole(
        context,
        x.reshape({batch, sizes[1], shape[2], block, shape[3], block}).transpose({0, 3, 5, 1, 2, 4}).reshape(shape));
  }
  const Shape shape{batch, ir::floor_div(sizes[1], block * block), sizes[2] * block, sizes[3] * block};
  context.set_shape(shape);
  const Term blocks =
      context.text("mode") == "CRD"
          ? x.reshape({batch, shape[1], block, block, sizes[2], sizes[3]}).transpose({0, 1, 4, 2, 5, 3})
          : x.reshape({batch, block, block, shape[1], sizes[2], sizes[3]}).transpose({0, 3, 4, 1, 5, 2});
  yield_whole(context, blocks.reshape(shape));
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
