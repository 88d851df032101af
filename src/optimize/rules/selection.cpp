#include <algorithm>

#include "rules/axis_flow.hpp"
#include "rules/context.hpp"

// Rules that move a slice or a gather towards the inputs, so that less is computed.
namespace tautomer::optimize {
namespace {

using ir::Operation;
using ir::Size;

Size as_size(std::size_t axis) { return static_cast<std::int64_t>(axis); }

ClassId slice(const RuleContext& context, ClassId id, std::size_t axis, const Size& start, const Size& stop) {
  if (start == 0 && stop == context.shape(id)[axis]) return id;
  return context.add(Operation("slice", {{"axis", as_size(axis)}, {"start", start}, {"stop", stop}}), {id});
}

/// The matched slice or gather, taken from another tensor along another axis.
ClassId select(const RuleContext& context, ClassId from, std::size_t axis) {
  std::vector<ClassId> operands(context.call.operands.begin(), context.call.operands.end());
  operands.front() = from;
  return context.add(context.call.operation.with("axis", as_size(axis)), operands);
}

bool has_shape_attribute(const Operation& operation) {
  return std::ranges::count(operation.op().attributes, "shape", &ir::AttributeSpec::name) > 0;
}

/// For selections that keep the rank.
void select_from_operands(const RuleContext& context, const Form& form, const OperandAxes& axes) {
  std::vector<ClassId> operands;
  for (std::size_t i = 0; i < axes.size(); ++i)
    operands.push_back(axes[i] ? select(context, form.operands[i], *axes[i]) : form.operands[i]);
  context.equate(context.add(
      has_shape_attribute(form.operation) ? form.operation.with("shape", context.shape(context.root)) : form.operation,
      operands));
}

/// The same operation on a first operand that has lost `axis`; empty if the operator gives that position a meaning.
std::optional<Operation> without_leading_axis(const RuleContext& context, const Form& form, std::size_t axis) {
  const auto others_have_rank = [&](std::size_t most) {
    return std::ranges::all_of(form.operands.subspan(1), [&](ClassId id) { return context.shape(id).size() <= most; });
  };
  const Operation& operation = form.operation;
  if (operation.is("matmul")) return others_have_rank(2) ? std::optional(operation) : std::nullopt;
  if (operation.is("softmax") || operation.is("log_softmax") || operation.is("layer_norm")) {
    if (axis > operation.axis() || !others_have_rank(context.shape(form.operands[0]).size() - axis - 1))
      return std::nullopt;
    return operation.with("axis", as_size(operation.axis() - 1));
  }
  return std::nullopt;
}

/// For a gather with a scalar index, which removes the axis.
void pick_from_operands(const RuleContext& context, const Form& form, const OperandAxes& axes) {
  const std::size_t axis = context.call.operation.axis();
  std::vector<ClassId> operands(form.operands.begin(), form.operands.end());
  if (context.is_elementwise(form)) {
    const std::size_t from_end = context.shape(context.call.operands[0]).size() - axis;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      ir::Shape shape = context.shape(operands[i]);
      if (axes[i]) {
        operands[i] = select(context, operands[i], *axes[i]);
      } else if (shape.size() >= from_end) {
        shape.erase(shape.end() - static_cast<std::ptrdiff_t>(from_end));
        operands[i] = context.reshape(operands[i], shape);
      }
    }
    context.equate(context.add(form.operation, operands));
  } else if (axes.front() &&
             std::ranges::none_of(axes.begin() + 1, axes.end(), &std::optional<std::size_t>::has_value)) {
    if (const std::optional<Operation> operation = without_leading_axis(context, form, *axes.front())) {
      operands.front() = select(context, operands.front(), *axes.front());
      context.equate(context.add(*operation, operands));
    }
  }
}

/// Whether moving a selection before `form` leaves each element's arithmetic, and its order, as it was.
bool keeps_bits(const RuleContext& context, const Form& form) {
  return context.is_elementwise(form) || context.application(form).flops() == 0;
}

void move_selection(const RuleContext& context) {
  const std::size_t index_rank =
      context.call.operation.is("slice") ? 1 : context.shape(context.call.operands[1]).size();
  const ClassId source = context.call.operands[0];
  const std::size_t axis = context.call.operation.axis();
  if (index_rank > 1 || context.shape(source)[axis] == 1) return;
  const bool needs_bits = context.graph().facts(context.root).laws == rewrite::Laws::exact;
  for (const Form& form : context.forms(source)) {
    if (form.operands.empty() || (needs_bits && !keeps_bits(context, form))) continue;
    const std::optional<OperandAxes> axes = trace_axis(context.application(form).definition, axis);
    if (!axes) continue;
    if (index_rank == 1) {
      select_from_operands(context, form, *axes);
    } else {
      pick_from_operands(context, form, *axes);
    }
  }
}

void slice_of_concat(const RuleContext& context) {
  const std::size_t axis = context.call.operation.axis();
  const Size& start = context.call.operation.size("start");
  const Size& stop = context.call.operation.size("stop");
  const ir::Ranges& ranges = context.graph().vocabulary().ranges();
  for (const Form& whole : context.forms(context.call.operands[0], "concat")) {
    if (whole.operation.axis() != axis) continue;
    std::vector<ClassId> pieces;
    Size offset;
    for (const ClassId part : whole.operands) {
      const Size begin = std::exchange(offset, offset + context.shape(part)[axis]);
      if (provably_at_most(offset, start, ranges) || provably_at_most(stop, begin, ranges)) continue;
      const Size from = simplify(maximum(start, begin), ranges);
      const Size to = simplify(minimum(stop, offset), ranges);
      pieces.push_back(provably_at_most(from, to, ranges) ? slice(context, part, axis, from - begin, to - begin)
                                                          : ClassId());
    }
    if (!pieces.empty()) context.equate(pieces.size() == 1 ? pieces.front() : context.add(whole.operation, pieces));
  }
}

void gather_as_slice(const RuleContext& context) {
  const std::optional<ir::Tensor> index = context.scalar(context.call.operands[1]);
  if (!index) return;
  const std::size_t axis = context.call.operation.axis();
  const Size& length = context.shape(context.call.operands[0])[axis];
  const Size start = index->integer_at(0) < 0 ? length + index->integer_at(0) : Size(index->integer_at(0));
  context.equate(
      context.reshape(slice(context, context.call.operands[0], axis, start, start + 1), context.shape(context.root)));
}

}  // namespace

std::vector<RuleDefinition> selection_rules() {
  using rewrite::Laws;
  return {
      {"select-first",
       "a slice or gather moves before any operator that treats each position on its axis alike",
       {"slice", "gather"},
       Laws::exact,
       move_selection},

      {"slice-of-concat",
       "a slice of joined tensors needs only those that it overlaps",
       {"slice"},
       Laws::exact,
       slice_of_concat},
      {"gather-as-slice",
       "a gather with a constant scalar index is a slice and a reshape",
       {"gather"},
       Laws::exact,
       gather_as_slice},
  };
}

}  // namespace tautomer::optimize
