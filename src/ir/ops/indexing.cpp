// Operators that move elements to places which take arithmetic on positions to name.
#include <fmt/core.h>

#include <algorithm>

#include "expression.hpp"
#include "families.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::ir::ops {
namespace {

Operator moving(std::string name, std::size_t operands, std::vector<AttributeSpec> attributes,
                StepId (*define)(Definition&, const Operation&), std::size_t index_operand = any_count) {
  return {std::move(name), operands, operands, std::move(attributes), define, no_flops, nullptr, index_operand};
}

const Shape& list_for_axes(const Definition& d, const Operation& operation, std::string_view name, std::size_t each) {
  const Shape& list = operation.sizes(name);
  if (list.size() != each * d.rank(first)) throw Error(fmt::format("'{}' needs {} sizes", name, each * d.rank(first)));
  return list;
}

StepId strided_slice(Definition& d, const Operation& operation) {
  const std::int64_t step = operation.integer("step");
  if (step == 0) throw Error("the step cannot be 0");
  const StepId part = d.slice(first, operation.axis(), operation.size("start"), operation.size("stop"));
  const Size length = d.shape(part)[operation.axis()];
  const Expression offsets = positions(d, floor_div(length - 1, Size(step) * (step < 0 ? -1 : 1)) + 1) * step;
  return d.gather(part, step < 0 ? offsets + (length - 1) : offsets, operation.axis());
}

StepId pad_with(Definition& d, const Operation& operation) {
  const Shape& pads = list_for_axes(d, operation, "pads", 2);
  if (d.rank(second) != 0) throw Error("the value must be a scalar");
  StepId result = first;
  for (std::size_t axis = 0; axis < d.rank(first); ++axis) {
    result = pad_axis(d, result, axis, pads[axis], pads[d.rank(first) + axis], second);
  }
  return result;
}

/// The position within an axis of `length` that stands for each of `at`, which may lie outside it.
Expression folded_back(const Expression& at, const Size& length, const std::string& mode) {
  if (mode == "edge") return at.clamp(0, length - 1);
  if (mode == "wrap") return ((at % length) + length) % length;
  if (mode != "reflect") throw Error(R"(the mode must be "edge", "reflect" or "wrap")");
  const Expression phase = at.map(Function::abs) % ir::maximum((2 * length) - 2, 1);
  return phase.map(Function::minimum, -phase + ((2 * length) - 2));
}

StepId pad_from(Definition& d, const Operation& operation) {
  const Shape& pads = list_for_axes(d, operation, "pads", 2);
  StepId result = first;
  for (std::size_t axis = 0; axis < d.rank(first); ++axis) {
    const Size& after = pads[d.rank(first) + axis];
    if (pads[axis] == 0 && after == 0) continue;
    const Size length = d.shape(first)[axis];
    const Expression at = positions(d, pads[axis] + length + after) - pads[axis];
    result = d.gather(result, folded_back(at, length, operation.text("mode")), axis);
  }
  return result;
}

StepId tile(Definition& d, const Operation& operation) {
  const Shape& repeats = list_for_axes(d, operation, "repeats", 1);
  StepId result = first;
  for (std::size_t axis = 0; axis < repeats.size(); ++axis) {
    if (repeats[axis] == 1) continue;
    Shape shape = d.shape(result);
    Shape copies = shape;
    const auto place = copies.insert(copies.begin() + static_cast<std::ptrdiff_t>(axis), 1);
    result = d.reshape(result, copies);
    *place = repeats[axis];
    shape[axis] *= repeats[axis];
    result = d.reshape(d.broadcast(result, copies), shape);
  }
  return result;
}

StepId stretch(Definition& d, const Operation& operation) {
  const Shape& shape = list_for_axes(d, operation, "shape", 1);
  StepId result = first;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Size length = d.shape(first)[axis];
    if (length == shape[axis]) continue;
    if (length.is_constant() && length != 1 && shape[axis].is_constant())
      throw Error(fmt::format("an axis of {} cannot be stretched to {}", to_string(length), to_string(shape[axis])));
    result = d.gather(result, positions(d, shape[axis]).clamp(0, length - 1), axis);
  }
  return result;
}

StepId arange(Definition& d, const Operation& operation) {
  if (operation.sizes("shape").size() != 1) throw Error("the result must have one axis");
  const Expression steps = positions(d, operation.sizes("shape").front()) * operation.integer("step");
  return (steps + operation.size("start")).cast(parse_element_type(operation.text("type")));
}

StepId triangle(Definition& d, const Operation& operation) {
  const Shape shape = d.shape(first);
  if (shape.size() < 2) throw Error("needs matrices");
  const Expression diagonal = positions(d, shape.back()) - positions(d, shape[shape.size() - 2]).along(0, 2);
  const Size& edge = operation.size("diagonal");
  return choose(operation.flag("upper") ? diagonal < edge : diagonal > edge, d.number(0, first), first);
}

/// `indices` into an axis of `length`, counted from the front. One that leaves the axis is undefined.
Expression checked(Definition& d, StepId indices, const Size& length) {
  return {d, d.gather(positions(d, length), indices, 0)};
}

/// For each element of the second operand, the row-major position in the first of the element that it names.
Expression element_offsets(Definition& d, std::size_t indexed) {
  const Shape data = d.shape(first);
  const Shape indices = d.shape(second);
  if (indices.size() != data.size()) throw Error("the ranks differ");
  const auto stride = [&](std::size_t axis) { return ir::product(std::span(data).subspan(axis + 1)); };
  StepId total = checked(d, second, data[indexed]) * stride(indexed);
  for (std::size_t axis = 0; axis < data.size(); ++axis) {
    if (axis == indexed) continue;
    total = (checked(d, positions(d, indices[axis]), data[axis]).along(axis, data.size()) * stride(axis)) + total;
  }
  return {d, total};
}

StepId flat(Definition& d, StepId input) { return d.reshape(input, {ir::product(d.shape(input))}); }

/// The first operand with the axes that the second indexes joined into one, and for each index the place on that axis.
std::pair<StepId, StepId> indexed_rows(Definition& d, std::int64_t batch_axes) {
  const Shape data = d.shape(first);
  Shape picks = d.shape(second);
  const std::int64_t depth = picks.empty() || !picks.back().is_constant() ? 0 : picks.back().constant_part();
  if (depth < 1 || batch_axes < 0 || batch_axes >= std::ssize(picks) || depth > std::ssize(data) - batch_axes) {
    throw Error("the last axis of the indices must count axes of the input");
  }
  picks.pop_back();
  StepId row = d.sizes({0}, {ElementType::i64, {}});
  for (std::int64_t at = 0; at < batch_axes + depth; ++at) {
    const auto axis = static_cast<std::size_t>(at);
    const StepId index = at < batch_axes
                             ? positions(d, picks[axis]).along(axis, picks.size())
                             : d.reshape(d.slice(second, picks.size(), at - batch_axes, at - batch_axes + 1), picks);
    row = (Expression{d, row} * data[axis]) + checked(d, index, data[axis]);
  }
  const auto indexed = static_cast<std::size_t>(batch_axes + depth);
  Shape rows(data.begin() + batch_axes + depth, data.end());
  rows.insert(rows.begin(), ir::product(std::span(data).first(indexed)));
  return {d.reshape(first, rows), row};
}

StepId gather_nd(Definition& d, const Operation& operation) {
  const auto [rows, picks] = indexed_rows(d, operation.integer("batch_axes"));
  return d.gather(rows, picks, 0);
}

std::optional<Fold> scatter_fold(const Operation& operation) {
  const std::string& name = operation.text("reduction");
  if (name == "add") return Fold::sum;
  if (name == "mul") return Fold::prod;
  if (name == "max") return Fold::max;
  if (name == "min") return Fold::min;
  if (name != "none") throw Error(R"(the reduction must be "none", "add", "mul", "max" or "min")");
  return std::nullopt;
}

StepId scatter_elements(Definition& d, const Operation& operation) {
  if (d.shape(third) != d.shape(second)) throw Error("the updates and the indices differ in shape");
  const StepId places = flat(d, element_offsets(d, operation.axis()));
  const StepId data = flat(d, first);
  return d.reshape(d.scatter(data, places, flat(d, third), scatter_fold(operation)), d.shape(first));
}

StepId scatter_nd(Definition& d, const Operation& operation) {
  const auto [rows, picks] = indexed_rows(d, 0);
  Shape shape = d.shape(rows);
  Shape wanted = d.shape(picks);
  shape.front() = ir::product(wanted);
  wanted.insert(wanted.end(), shape.begin() + 1, shape.end());
  if (d.shape(third) != wanted) throw Error("the updates must have the shape " + to_string(wanted));
  const StepId places = flat(d, picks);
  return d.reshape(d.scatter(rows, places, d.reshape(third, shape), scatter_fold(operation)), d.shape(first));
}

Operator scattering(Operator op) {
  op.flops = [](const Definition& d, const Operation& o) { return scatter_fold(o) ? ir::product(d.shape(third)) : 0; };
  return op;
}

}  // namespace

StepId pad_axis(Definition& definition, StepId input, std::size_t axis, const Size& before, const Size& after,
                StepId value) {
  const auto border = [&](const Size& length) {
    Shape shape = definition.shape(input);
    shape[axis] = length;
    return definition.broadcast(value, std::move(shape));
  };
  std::vector parts{input};
  if (before != 0) parts.insert(parts.begin(), border(before));
  if (after != 0) parts.push_back(border(after));
  return parts.size() == 1 ? input : definition.concat(std::move(parts), axis);
}

std::vector<Operator> indexing() {
  using enum AttributeKind;
  const AttributeSpec first_axis = optional("axis", axis, Size(0));
  const AttributeSpec reduction = optional("reduction", text, "none");
  const auto gather_elements = [](Definition& d, const Operation& o) {
    const StepId places = element_offsets(d, o.axis());
    return d.gather(flat(d, first), places, 0);
  };
  return {
      moving("strided_slice", 1, {{"axis", axis}, {"start", start}, {"stop", stop}, {"step", integer}}, strided_slice),
      moving("pad_with", 2, {{"pads", shape}}, pad_with),
      moving("pad_from", 1, {{"pads", shape}, {"mode", text}}, pad_from),
      moving("tile", 1, {{"repeats", shape}}, tile),
      moving("stretch", 1, {{"shape", shape}}, stretch),
      moving("arange", 0,
             {{"shape", shape},
              optional("start", start, Size(0)),
              optional("step", integer, Size(1)),
              optional("type", text, "i64")},
             arange),
      moving("triangle", 1, {optional("upper", flag, Size(0)), optional("diagonal", start, Size(0))}, triangle),
      moving("gather_elements", 2, {first_axis}, gather_elements, 1),
      moving("gather_nd", 2, {optional("batch_axes", integer, Size(0))}, gather_nd, 1),
      scattering(moving("scatter_elements", 3, {first_axis, reduction}, scatter_elements, 1)),
      scattering(moving("scatter_nd", 3, {reduction}, scatter_nd, 1)),
  };
}

}  // namespace tautomer::ir::ops
