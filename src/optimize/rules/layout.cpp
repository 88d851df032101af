#include <algorithm>
#include <array>

#include "rules/context.hpp"

// Rules that join transposes, reshapes and broadcasts, or move them to where they can be joined.
namespace tautomer::optimize {
namespace {

using ir::Shape;

bool is_reshape(const Form& form) { return form.operation.is("reshape") || form.operation.is("expand_dims"); }

Shape with_rank(Shape shape, std::size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

bool is_scalar(const Shape& shape) {
  return std::ranges::all_of(shape, [](const ir::Size& size) { return size == 1; });
}

/// A transpose that moves axes of size 1 is one of the other axes between two reshapes, or no transpose at all.
void leave_unit_axes_to_reshapes(const RuleContext& context) {
  const ir::Axes order = context.call.operation.axes("perm");
  const ClassId source = context.call.operands[0];
  const Shape& shape = context.shape(source);
  ir::Axes others;
  bool moves_any = false;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const auto units_before = std::ranges::count(std::span(shape).first(order[i]), ir::Size(1));
    if (shape[order[i]] != 1) others.push_back(order[i] - static_cast<std::size_t>(units_before));
    moves_any |= shape[order[i]] == 1 && order[i] != i;
  }
  if (std::ranges::is_sorted(others)) {
    context.equate(context.reshape(source, context.shape(context.root)));
  } else if (moves_any) {
    Shape squeezed = shape;
    std::erase(squeezed, ir::Size(1));
    const ClassId moved = context.transpose(context.reshape(source, squeezed), others);
    context.equate(context.reshape(moved, context.shape(context.root)));
  }
}

void join_reshapes(const RuleContext& context) {
  const Shape& shape = context.shape(context.root);
  context.equate(context.call.operands[0]);
  for (const Form& inner : context.forms(context.call.operands[0])) {
    if (is_reshape(inner)) context.equate(context.reshape(inner.operands[0], shape));
    const bool is_fill = inner.operation.is("broadcast_to") && context.shape(inner.operands[0]).empty();
    if (is_fill) context.equate(context.broadcast(inner.operands[0], shape));
  }
}

/// The same operation for operands that are transposed by `order`, as its result then is. Empty if there is none.
std::optional<ir::Operation> on_transposed(const RuleContext& context, const Form& form, const ir::Axes& order) {
  constexpr auto by_axes = std::to_array<std::string_view>(
      {"concat", "slice", "strided_slice", "pad", "pad_with", "pad_from", "tile", "max", "min"});
  // These would add in another order.
  constexpr auto summing = std::to_array<std::string_view>({"sum", "mean"});
  const ir::Operation& operation = form.operation;
  const bool may_regroup = context.graph().facts(context.root).laws != rewrite::Laws::exact;
  if (std::ranges::count(by_axes, operation.name()) == 0 &&
      !(may_regroup && std::ranges::count(summing, operation.name()) > 0)) {
    return context.is_elementwise(form) ? std::optional(operation) : std::nullopt;
  }
  if (context.shape(form.operands[0]).size() != order.size()) return std::nullopt;
  const auto moved = [&](const ir::Size& axis) -> ir::Size {
    return std::ranges::find(order, static_cast<std::size_t>(axis.constant_part())) - order.begin();
  };
  ir::Operation result = operation;
  for (const ir::AttributeSpec& spec : operation.op().attributes) {
    if (spec.kind == ir::AttributeKind::axis) result = result.with(spec.name, moved(operation.size(spec.name)));
    if (spec.kind != ir::AttributeKind::axes && spec.name != "pads" && spec.name != "repeats") continue;
    const Shape& before = operation.sizes(spec.name);
    Shape after;
    for (std::size_t i = 0; i < before.size(); ++i) {
      const std::size_t axis = i % order.size();
      after.push_back(spec.kind == ir::AttributeKind::axes ? moved(before[i]) : before[i - axis + order[axis]]);
    }
    result = result.with(spec.name, std::move(after));
  }
  return result;
}

/// Whether a transpose comes at most `depth` nodes before `id`, with the rank the same on the way.
bool follows_transpose(const RuleContext& context, ClassId id, int depth) {
  const std::vector<Form> forms = context.forms(id);
  if (std::ranges::any_of(forms, [](const Form& form) { return form.operation.is("transpose"); })) return true;
  if (depth == 0 || forms.empty() || forms.front().operation.is("matmul") || forms.front().operation.is("conv"))
    return false;
  return std::ranges::any_of(forms.front().operands, [&](ClassId operand) {
    return context.shape(operand).size() == context.shape(id).size() && follows_transpose(context, operand, depth - 1);
  });
}

/// transpose(f(a, b)) = f(transpose(a), transpose(b))
void transpose_first(const RuleContext& context) {
  constexpr int farthest = 3;
  const ir::Axes order = context.call.operation.axes("perm");
  for (const Form& form : context.forms(context.call.operands[0])) {
    // This pays only by meeting another transpose.
    const auto may_cancel = [&](ClassId id) { return follows_transpose(context, id, farthest); };
    const bool is_unary = form.operands.size() == 1 && context.is_elementwise(form);
    if (!is_unary && std::ranges::none_of(form.operands, may_cancel)) continue;
    const std::optional<ir::Operation> operation = on_transposed(context, form, order);
    if (!operation) continue;
    std::vector<ClassId> operands;
    for (const ClassId id : form.operands) {
      const bool stays = context.shape(id).empty() || (is_scalar(context.shape(id)) && *operation == form.operation);
      operands.push_back(
          stays ? id : context.transpose(context.reshape(id, with_rank(context.shape(id), order.size())), order));
    }
    context.equate(context.add(*operation, operands));
  }
}

/// Whether every value of type `from` is one of type `to`.
bool holds_all(ir::ElementType to, ir::ElementType from) {
  if (from == to || from == ir::ElementType::boolean) return true;
  if (to == ir::ElementType::boolean || byte_width(to) <= byte_width(from)) return false;
  return is_float(to) || (is_integer(from) && (is_unsigned(from) || !is_unsigned(to)));
}

/// cast(cast(a, wide), to) = cast(a, to)
void join_casts(const RuleContext& context) {
  const ir::ElementType wide = context.element(context.call.operands[0]);
  const ir::ElementType to = context.element(context.root);
  for (const Form& inner : context.forms(context.call.operands[0], "cast")) {
    const ClassId source = inner.operands[0];
    const ir::ElementType from = context.element(source);
    // A float that an integer type cannot hold does not wrap, as an integer would.
    const bool may_wrap = is_float(wide) && is_integer(from) && is_integer(to) && !holds_all(to, from);
    if (holds_all(wide, from) && !may_wrap)
      context.equate(from == to ? source : context.add(context.call.operation, {source}));
  }
}

/// The number of last axes that two shapes have in common.
std::size_t common_tail(const Shape& a, const Shape& b) {
  return static_cast<std::size_t>(std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin());
}

/// An operand of an elementwise operator, for a result that is reshaped from `from` to `to`.
ClassId reshaped_operand(const RuleContext& context, ClassId id, const Shape& from, const Shape& to) {
  const Shape& shape = context.shape(id);
  const auto varying = std::ranges::find_if(shape, [](const ir::Size& size) { return size != 1; });
  const Shape tail(varying, shape.end());
  if (tail.size() <= common_tail(from, to)) return shape.size() <= to.size() ? id : context.reshape(id, tail);
  return with_rank(shape, from.size()) == from ? context.reshape(id, to) : ClassId();
}

void reshape_first(const RuleContext& context) {
  const Shape& from = context.shape(context.call.operands[0]);
  const Shape& to = context.shape(context.root);
  const bool may_regroup = context.graph().facts(context.root).laws != rewrite::Laws::exact;
  for (const Form& form : context.forms(context.call.operands[0])) {
    if (form.operation.is("matmul")) {
      if (!may_regroup || context.shape(form.operands[1]).size() != 2 || common_tail(from, to) == 0) continue;
      Shape rows = to;
      rows.back() = context.shape(form.operands[0]).back();
      context.equate(context.add(form.operation, {context.reshape(form.operands[0], rows), form.operands[1]}));
    } else if (form.operation.is("softmax") || form.operation.is("log_softmax")) {
      if (form.operation.axis() + 1 != from.size() || common_tail(from, to) == 0) continue;
      context.equate(context.add(form.operation.with("axis", ir::Size(-1)), {context.reshape(form.operands[0], to)}));
    } else if (context.is_elementwise(form)) {
      std::vector<ClassId> operands;
      for (const ClassId id : form.operands) operands.push_back(reshaped_operand(context, id, from, to));
      context.equate(context.add(form.operation, operands));
    }
  }
}

void broadcast_last(const RuleContext& context) {
  const auto is_broadcast = [&](ClassId id) { return !context.forms(id, "broadcast_to").empty(); };
  // Broadcast to no elements, a divisor of 0 divides nothing.
  if (std::ranges::none_of(context.call.operands, is_broadcast) ||
      may_fail_on_values(context.application(context.call).definition))
    return;
  for (std::size_t i = 0; i < context.call.operands.size(); ++i) {
    for (const Form& wide : context.forms(context.call.operands[i], "broadcast_to")) {
      std::vector<ClassId> operands(context.call.operands.begin(), context.call.operands.end());
      operands[i] = wide.operands[0];
      context.equate(context.broadcast(context.add(context.call.operation, operands), context.shape(context.root)));
    }
  }
}

void join_broadcasts(const RuleContext& context) {
  context.equate(context.call.operands[0]);
  for (const Form& inner : context.forms(context.call.operands[0], "broadcast_to")) {
    context.equate(context.broadcast(inner.operands[0], context.shape(context.root)));
  }
}

/// It fits only if each axis that is repeated has size 1.
void tile_as_broadcast(const RuleContext& context) {
  context.equate(context.broadcast(context.call.operands[0], context.shape(context.root)));
}

}  // namespace

std::vector<RuleDefinition> layout_rules() {
  using rewrite::Laws;
  return {
      {"join-transposes",
       "axes of size 1 are moved by reshapes, and a transpose that moves no other is none",
       {"transpose"},
       Laws::exact,
       leave_unit_axes_to_reshapes},
      {"join-reshapes", "two reshapes are one", {"reshape", "expand_dims"}, Laws::exact, join_reshapes},
      {"join-broadcasts", "two broadcasts are one", {"broadcast_to"}, Laws::exact, join_broadcasts},
      {"tile-as-broadcast", "copies along axes of size 1 are a broadcast", {"tile"}, Laws::exact, tile_as_broadcast},
      {"join-casts", "a cast that loses nothing is skipped by the next", {"cast"}, Laws::exact, join_casts},
      {"transpose-first",
       "a transpose moves before an operator that is elementwise or names its axes",
       {"transpose"},
       Laws::exact,
       transpose_first},
      {"reshape-first",
       "a reshape moves before an elementwise operator, a softmax or a product with a matrix",
       {"reshape", "expand_dims"},
       Laws::exact,
       reshape_first},
      {"broadcast-last",
       "a broadcast moves after an elementwise operator",
       {"add", "sub", "mul", "div", "pow", "maximum", "minimum", "where", "neg", "relu", "exp", "tanh", "sigmoid"},
       Laws::exact,
       broadcast_last},
  };
}

}  // namespace tautomer::optimize
