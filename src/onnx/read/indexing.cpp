// Operators that read or write elements by their positions.
#include <algorithm>

#include "read/chain.hpp"
#include "read/kernel.hpp"
#include "read/readers.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Operation;
using ir::Shape;
using ir::Size;

void gather(NodeContext& context) {
  const Shape data = context.shape(0);
  const std::size_t axis = axis_of(context, context.integer("axis").value_or(0), data.size());
  if (context.yield(Operation("gather", {{"axis", as_size(axis)}}), context.inputs())) return;
  context.set_shape(spliced(data, axis, axis + 1, context.shape(1)));
}

void gather_elements(NodeContext& context) {
  context.set_shape(context.shape(1));
  context.yield(Operation("gather_elements", {{"axis", Size(context.integer("axis").value_or(0))}}), context.inputs());
}

void gather_nd(NodeContext& context) {
  const Shape data = context.shape(0);
  const Shape indices = context.shape(1);
  const std::int64_t batch = context.integer("batch_dims").value_or(0);
  if (indices.empty() || !indices.back().is_constant() || batch < 0 || batch > std::ssize(data)) return;
  if (indices.back().constant_part() > std::ssize(data) - batch) return;
  const auto used = static_cast<std::size_t>(batch + indices.back().constant_part());
  context.set_shape(spliced(data, 0, used, std::span(indices).first(indices.size() - 1)));
  if (batch < std::ssize(indices) && std::equal(data.begin(), data.begin() + batch, indices.begin())) {
    context.yield(Operation("gather_nd", {{"batch_axes", Size(batch)}}), context.inputs());
  }
}

void scatter_elements(NodeContext& context) {
  keep_shape(context);
  const Size axis = context.integer("axis").value_or(0);
  const std::string reduction = context.text("reduction").value_or("none");
  context.yield(Operation("scatter_elements", {{"axis", axis}, {"reduction", reduction}}), context.inputs());
}

/// Whether the indices of a `ScatterND` list every place in order, as exporters spell `x[:] = y`.
bool overwrites_all(NodeContext& context) {
  const std::optional<ir::Extents> data = ir::constant_extents(context.shape(0));
  const std::optional<ir::Tensor> indices = context.computed(1);
  if (!data || !indices || indices->extents().empty() || is_float(indices->element()) ||
      context.shape(2) != context.shape(0))
    return false;
  const auto depth = static_cast<std::size_t>(indices->extents().back());
  if (depth == 0 || depth > data->size() || indices->extents().size() != depth + 1) return false;
  if (!std::equal(indices->extents().begin(), indices->extents().end() - 1, data->begin())) return false;
  for (std::size_t row = 0; row * depth < indices->element_count(); ++row) {
    auto rest = static_cast<std::int64_t>(row);
    for (std::size_t axis = depth; axis-- > 0; rest /= (*data)[axis]) {
      if (indices->integer_at((row * depth) + axis) != rest % (*data)[axis]) return false;
    }
  }
  return true;
}

void scatter_nd(NodeContext& context) {
  keep_shape(context);
  const std::string reduction = context.text("reduction").value_or("none");
  if (reduction == "none" && overwrites_all(context))
    return void(context.yield(Operation("identity"), {context.input(2)}));
  context.yield(Operation("scatter_nd", {{"reduction", reduction}}), context.inputs());
}

void triangle(NodeContext& context) {
  keep_shape(context);
  const Size upper = as_flag(context.integer("upper").value_or(1) != 0);
  const std::optional<Shape> diagonal = context.has(1) ? context.sizes(1) : Shape{0};
  if (!diagonal || diagonal->size() != 1) return;
  context.yield(Operation("triangle", {{"upper", upper}, {"diagonal", diagonal->front()}}), {context.input(0)});
}

void eye_like(NodeContext& context) {
  const std::optional<std::int64_t> data_type = context.integer("dtype");
  const ElementType element = data_type ? element_of(*data_type) : context.element(0);
  context.set_element(element);
  keep_shape(context);
  const Shape shape = context.shape(0);
  const auto diagonal = static_cast<double>(context.integer("k").value_or(0));
  if (shape.size() != 2 || element == ElementType::other || !ir::constant_extents(shape)) return;
  const Term rows = counting_term(context, shape[0], 2);
  yield_whole(context, (counting_term(context, shape[1]) - rows).map("equal", diagonal).cast(element));
}

void one_hot(NodeContext& context) {
  context.set_element(ElementType::other);
  context.set_element(context.element(2));
  const Shape indices = context.shape(0);
  const std::size_t axis = axis_of(context, context.integer("axis").value_or(-1), indices.size() + 1);
  const Term given = input_term(context, 1);
  const std::optional<Contents> depths = context.contents_of(given.cast(ElementType::i64));
  const Size depth = depths && depths->values.size() == 1 ? depths->values.front() : context.unknown_size();
  context.set_shape(spliced(indices, axis, axis, std::span(&depth, 1)));
  if (!depth.is_constant() || !context.has_constant_inputs()) return;
  const Term wanted = input_term(context, 0).cast(ElementType::i64).reshape(spliced(indices, axis, axis, Shape{1}));
  const Term lead = counting_term(context, depth, indices.size() + 1 - axis) - wanted;
  const Term hits =
      lead.map("equal", 0.0).map("logical_or", lead.map("equal", static_cast<double>(depth.constant_part())));
  yield_whole(context, input_term(context, 2).apply(Operation("gather"), hits.cast(ElementType::i64)));
}

void reverse_sequence(NodeContext& context) {
  keep_shape(context);
  const std::int64_t time_axis = context.integer("time_axis").value_or(0);
  if (context.integer("batch_axis").value_or(1) + time_axis != 1 || context.shape(0).size() < 2) return;
  set_kernel(context, Rounding::none, [is_time_major = time_axis == 0](std::span<const ir::Tensor> inputs) -> Tensors {
    const ir::Extents& extents = inputs[0].extents();
    const std::int64_t steps = extents[is_time_major ? 0 : 1];
    const std::int64_t batch = extents[is_time_major ? 1 : 0];
    const Integers lengths = integers_of(inputs.back());
    if (std::ssize(lengths) != batch) throw Error("each sequence needs a length");
    Integers rows;
    for (std::int64_t row = 0; row < steps * batch; ++row) {
      const std::int64_t time = is_time_major ? row / batch : row % steps;
      const std::int64_t length = lengths[static_cast<std::size_t>(is_time_major ? row % batch : row / steps)];
      // Run-times disagree on a length of 0.
      if (length < 1 || length > steps) throw Error("a length is out of range");
      rows.push_back(row + (time < length ? (length - 1 - (2 * time)) * (is_time_major ? batch : 1) : 0));
    }
    ir::Extents joined(extents.begin() + 1, extents.end());
    joined.front() = steps * batch;
    return {slices_at(inputs[0].reshaped(joined), 0, rows).reshaped(extents)};
  });
}

void max_unpool(NodeContext& context) {
  const Shape from = context.shape(0);
  const Integers kernel = context.integers("kernel_shape").value_or(Integers());
  const Integers strides = context.integers("strides").value_or(Integers(kernel.size(), 1));
  const Integers pads = context.integers("pads").value_or(Integers(2 * kernel.size(), 0));
  if (from.size() != kernel.size() + 2 || strides.size() != kernel.size() || pads.size() != 2 * kernel.size()) return;
  Shape shape = from;
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    shape[i + 2] = ((from[i + 2] - 1) * strides[i]) + kernel[i] - pads[i] - pads[kernel.size() + i];
  }
  const Shape wanted = context.has(2) ? context.sizes(2).value_or(context.unknown_shape(from.size())) : shape;
  context.set_shape(wanted);
  // Run-times disagree on which of the two shapes the indices count in.
  if (wanted != shape) return;
  const Term zeros = input_term(context, 0).with(0.0).broadcast(Shape{ir::product(shape)});
  const Shape flat{ir::product(from)};
  const Term places = input_term(context, 1).reshape(flat);
  yield_whole(context,
              zeros.apply(Operation("scatter_elements"), places, input_term(context, 0).reshape(flat)).reshape(shape));
}

}  // namespace

Shape spliced(const Shape& shape, std::size_t first, std::size_t last, std::span<const Size> middle) {
  Shape result(shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(first));
  result.insert(result.end(), middle.begin(), middle.end());
  result.insert(result.end(), shape.begin() + static_cast<std::ptrdiff_t>(last), shape.end());
  return result;
}

std::vector<Reader> indexing_readers() {
  return {
      {"Gather", gather},
      {"GatherElements", gather_elements},
      {"GatherND", gather_nd},
      {"Scatter ScatterElements", scatter_elements},
      {"ScatterND", scatter_nd},
      {"Trilu", triangle},
      {"EyeLike", eye_like},
      {"OneHot", one_hot},
      {"ReverseSequence", reverse_sequence},
      {"MaxUnpool", max_unpool},
      {"TensorScatter", keep_shape},
  };
}

}  // namespace tautomer::onnx
