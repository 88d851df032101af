#include <algorithm>
#include <numeric>

#include "families.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::ir::ops {
namespace {

Axes swapped_order(const Operation& operation, std::size_t rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[operation.axis("axis1")], order[operation.axis("axis2")]);
  return order;
}

Operation swap_as_transpose(const Operation& operation, std::span<const Type> operands) {
  return Operation("transpose", {{"perm", size_list(swapped_order(operation, operands[0].rank()))}});
}

Operation infer_minus_one(const Operation& operation, std::span<const Type> operands) {
  Shape shape = operation.sizes("shape");
  const auto open = std::ranges::find(shape, Size(-1));
  if (open == shape.end()) return operation;
  if (std::ranges::count(shape, Size(-1)) > 1) throw Error("only one size may be -1");
  *open = 1;
  const std::optional<Size> rest = exact_quotient(ir::product(operands[0].shape), ir::product(shape));
  if (!rest) throw Error("no size in place of -1 gives the same number of elements");
  *open = *rest;
  return operation.with("shape", std::move(shape));
}

StepId expand_dims(Definition& d, const Operation& operation) {
  Shape shape = d.shape(first);
  shape.insert(shape.begin() + operation.integer("axis"), 1);
  return d.reshape(first, std::move(shape));
}

StepId pad(Definition& d, const Operation& operation) {
  if (operation.sizes("pads").size() != 2 * d.rank(first)) throw Error("'pads' needs two numbers for each axis");
  return pad_last_axes(d, first, operation.sizes("pads"));
}

StepId sizes(Definition& d, const Operation& operation) {
  return d.sizes(operation.sizes("values"), {parse_element_type(operation.text("type")), operation.sizes("shape")});
}

}  // namespace

StepId pad_last_axes(Definition& definition, StepId input, const Shape& pads) {
  const std::size_t count = pads.size() / 2;
  for (std::size_t i = 0; i < count; ++i) {
    input = definition.pad_with_zeros(input, definition.rank(input) - count + i, pads[i], pads[count + i]);
  }
  return input;
}

std::vector<Operator> layout() {
  return {
      {"transpose",
       1,
       1,
       {optional("perm", AttributeKind::permutation)},
       [](Definition& d, const Operation& o) { return d.permute(first, o.axes("perm")); }},
      {.name = "swapaxes",
       .attributes = {{"axis1", AttributeKind::axis}, {"axis2", AttributeKind::axis}},
       .define = [](Definition& d, const Operation& o) { return d.permute(first, swapped_order(o, d.rank(first))); },
       .respell = swap_as_transpose},
      {.name = "reshape",
       .attributes = {{"shape", AttributeKind::shape}},
       .define = [](Definition& d, const Operation& o) { return d.reshape(first, o.sizes("shape")); },
       .respell = infer_minus_one},
      {"expand_dims", 1, 1, {{"axis", AttributeKind::new_axis}}, expand_dims},
      {"broadcast_to",
       1,
       1,
       {{"shape", AttributeKind::shape}},
       [](Definition& d, const Operation& o) { return d.broadcast(first, o.sizes("shape")); }},
      {"concat",
       1,
       any_count,
       {{"axis", AttributeKind::axis}},
       [](Definition& d, const Operation& o) { return d.concat(all_operands(d), o.axis()); }},
      {"slice",
       1,
       1,
       {{"axis", AttributeKind::axis}, {"start", AttributeKind::start}, {"stop", AttributeKind::stop}},
       [](Definition& d, const Operation& o) { return d.slice(first, o.axis(), o.size("start"), o.size("stop")); }},
      {.name = "gather",
       .min_operands = 2,
       .max_operands = 2,
       .attributes = {optional("axis", AttributeKind::axis, Size(0))},
       .define = [](Definition& d, const Operation& o) { return d.gather(first, second, o.axis()); },
       .index_operand = 1},
      {"pad", 1, 1, {{"pads", AttributeKind::padding}}, pad},
      {"identity", 1, 1, {}, [](Definition&, const Operation&) { return first; }},
      {"sizes",
       0,
       0,
       {{"values", AttributeKind::shape},
        {"shape", AttributeKind::integers},
        optional("type", AttributeKind::text, "i64")},
       sizes},
  };
}

}  // namespace tautomer::ir::ops
