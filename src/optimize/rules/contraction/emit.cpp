#include "rules/contraction/emit.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace tautomer::optimize {
namespace {

/// The cost of a form that the target would not take.
constexpr double last_resort = 1e30;

LabelGroup without_labels(LabelGroup group, const LabelGroup& others) {
  std::erase_if(group, [&](Label label) { return contains(others, label); });
  return group;
}

AxisLabels without_leading_units(AxisLabels layout, std::size_t least_rank) {
  while (layout.size() > least_rank && layout.front().empty()) layout.erase(layout.begin());
  return layout;
}

/// `layout` with its groups cut into the longest runs that `other` has within one group too.
AxisLabels common_runs(const AxisLabels& layout, const AxisLabels& other) {
  const auto follows = [&](Label a, Label b) {
    return std::ranges::any_of(
        other, [&](const LabelGroup& group) { return !std::ranges::search(group, LabelGroup{a, b}).empty(); });
  };
  AxisLabels runs;
  for (const LabelGroup& group : layout) {
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (i == 0 || !follows(group[i - 1], group[i])) runs.emplace_back();
      runs.back().push_back(group[i]);
    }
  }
  return runs;
}

/// Whether `runs` are the groups of `layout` that have labels, so that no reshape is needed between them.
bool is_cut_as(const AxisLabels& layout, const AxisLabels& runs) {
  AxisLabels full = layout;
  std::erase(full, LabelGroup());
  return full == runs;
}

/// Axis `i` of `to` is axis `result[i]` of `from`. Both have the same groups, of which only empty ones repeat.
ir::Axes permutation(const AxisLabels& from, const AxisLabels& to) {
  ir::Axes order;
  for (const LabelGroup& group : to) {
    std::size_t axis = 0;
    while (from[axis] != group || contains(order, axis)) ++axis;
    order.push_back(axis);
  }
  return order;
}

/// The steps that take a tensor from one layout to another: a reshape to `before`, a transpose to `after`, a reshape.
struct Route {
  AxisLabels before;
  AxisLabels after;
};

Route route(const AxisLabels& from, const AxisLabels& to) {
  if (flattened(from) == flattened(to)) return {to, to};
  Route steps{common_runs(from, to), common_runs(to, from)};
  if (is_cut_as(from, steps.before)) {
    const bool ends_there = from.size() == to.size() && is_cut_as(to, steps.after);
    steps.after.resize(from.size());
    return {from, ends_there ? to : steps.after};
  }
  if (!is_cut_as(to, steps.after)) return steps;
  steps.before.resize(to.size());
  return {steps.before, to};
}

/// The layouts of the operands and the result of one `matmul`.
struct MatmulForm {
  AxisLabels left;
  AxisLabels right;
  AxisLabels result;
};

/// A form in which `anchor` keeps its axes as far as it can, and `other` is made to fit.
MatmulForm form_around(const Factor& anchor, const Factor& other, const LabelGroup& over, bool anchor_is_left) {
  const LabelGroup other_labels = flattened(other.layout);
  const LabelGroup inner = flattened(restricted(anchor.layout, over));
  AxisLabels batch = split_by(split_by(anchor.layout, over), other_labels);
  const auto is_inner = [&](const LabelGroup& group) { return !group.empty() && contains(over, group.front()); };
  const bool ends_with_inner = is_inner(batch.back());
  std::erase_if(batch, is_inner);

  // The anchor's last own axis serves as its rows or columns. An anchor on the right may instead be a stack of columns.
  std::optional<LabelGroup> own;
  if (!batch.empty() && (batch.back().empty() || !contains(other_labels, batch.back().front())) &&
      (anchor_is_left || !ends_with_inner || batch.size() == 1)) {
    own = batch.back();
    batch.pop_back();
  }
  std::optional<LabelGroup> foreign = without_labels(other_labels, flattened(anchor.layout));
  AxisLabels other_batch = without_leading_units(restricted(batch, other_labels), 0);
  if (!own && !batch.empty()) own.emplace();
  if (foreign->empty() && other_batch.empty() && other.layout.size() == 1) foreign.reset();

  MatmulForm form{anchor_is_left ? batch : other_batch, anchor_is_left ? other_batch : batch, batch};
  if (const std::optional<LabelGroup>& rows = anchor_is_left ? own : foreign) {
    form.left.push_back(form.result.emplace_back(*rows));
  }
  form.left.push_back(inner);
  form.right.push_back(inner);
  if (const std::optional<LabelGroup>& columns = anchor_is_left ? foreign : own) {
    form.right.push_back(form.result.emplace_back(*columns));
  }
  return form;
}

}  // namespace

AxisLabels split_by(const AxisLabels& layout, const LabelGroup& labels) {
  AxisLabels cut;
  for (const LabelGroup& group : layout) {
    cut.emplace_back();
    for (const Label label : group) {
      if (!cut.back().empty() && contains(labels, cut.back().back()) != contains(labels, label)) cut.emplace_back();
      cut.back().push_back(label);
    }
  }
  return cut;
}

AxisLabels restricted(const AxisLabels& layout, const LabelGroup& labels) {
  AxisLabels kept = layout;
  for (LabelGroup& group : kept) std::erase_if(group, [&](Label label) { return !contains(labels, label); });
  return kept;
}

Emitter::Emitter(const EGraphBuilder& builder, const LabelTable& labels, const SizePoint& point,
                 const target::Target& target, ir::ElementType element)
    : builder_(builder),
      labels_(labels),
      point_(point),
      target_(target),
      element_(element),
      step_costs_{{target, ir::Operation("matmul"), true},
                  {target, ir::Operation("mul"), true},
                  static_cast<double>(byte_width(element))},
      reshape_cost_(target, ir::Operation("reshape", {{"shape", ir::Shape()}}), false),
      transpose_cost_(target, ir::Operation("transpose"), false) {}

Factor Emitter::arrange(const Factor& factor, const AxisLabels& layout) const {
  if (factor.layout == layout) return factor;
  const Route steps = route(factor.layout, layout);
  const ClassId cut = builder_.reshape(factor.id, labels_.shape(steps.before));
  return {builder_.reshape(builder_.transpose(cut, permutation(steps.before, steps.after)), labels_.shape(layout)),
          layout};
}

double Emitter::moving_cost(const Factor& factor, const AxisLabels& layout) const {
  if (factor.layout == layout) return 0;
  const Route steps = route(factor.layout, layout);
  const double bytes = elements(flattened(layout)) * step_costs_.element_bytes;
  const bool is_known_early = factor.id.valid() && builder_.is_known_early(factor.id);
  const auto cost = [&](const target::NodeCost& node) {
    return is_known_early ? target::NodeCost::estimate_ahead_of_time({0, bytes, bytes})
                          : node.estimate({0, bytes, bytes});
  };
  return (steps.before != factor.layout ? cost(reshape_cost_) : 0) + (steps.after != layout ? cost(reshape_cost_) : 0) +
         (steps.before != steps.after ? cost(transpose_cost_) : 0);
}

bool Emitter::can_multiply_transposed(const AxisLabels& left, const AxisLabels& right) const {
  const std::array<ir::Type, 2> operands{{{element_, labels_.shape(left)}, {element_, labels_.shape(right)}}};
  const ir::Operation matmul("matmul");
  return target_.can_write({matmul, operands, true}) || !target_.can_write({matmul, operands, false});
}

Factor Emitter::align(const Factor& factor, const AxisLabels& layout) const {
  const AxisLabels own = restricted(layout, flattened(factor.layout));
  for (std::size_t axis = 0; axis < layout.size(); ++axis) {
    if (!own[axis].empty() && own[axis] != layout[axis]) return {};
  }
  const AxisLabels shortest = without_leading_units(own, 0);
  const bool fits = factor.layout.size() <= layout.size() && without_leading_units(factor.layout, 0) == shortest;
  return fits ? factor : arrange(factor, shortest);
}

Factor Emitter::reduce(const Factor& factor, const LabelGroup& over, bool averages) const {
  const Factor cut = arrange(factor, split_by(factor.layout, over));
  ir::Axes axes;
  AxisLabels remaining;
  for (std::size_t axis = 0; axis < cut.layout.size(); ++axis) {
    if (!cut.layout[axis].empty() && contains(over, cut.layout[axis].front())) {
      axes.push_back(axis);
    } else {
      remaining.push_back(cut.layout[axis]);
    }
  }
  return {builder_.add(ir::Operation(averages ? "mean" : "sum", {{"axis", ir::size_list(axes)}}), {cut.id}), remaining};
}

Factor Emitter::multiply(const Factor& a, const Factor& b, const std::optional<AxisLabels>& goal) const {
  const LabelGroup a_labels = flattened(a.layout);
  const LabelGroup b_labels = flattened(b.layout);
  const bool a_leads = elements(a_labels) >= elements(b_labels);
  const Factor& larger = a_leads ? a : b;
  AxisLabels layout = larger.layout;
  const LabelGroup extra = without_labels(a_leads ? b_labels : a_labels, flattened(layout));
  if (!extra.empty() && goal) {
    layout = *goal;
  } else if (!extra.empty()) {
    layout.push_back(extra);
  }
  layout = split_by(split_by(layout, a_labels), b_labels);
  const ClassId id = builder_.add("mul", {align(a, layout).id, align(b, layout).id});
  if (!id.valid()) return {{}, layout};
  return {id, without_leading_units(layout, builder_.shape(id).size())};
}

Factor Emitter::contract(const Factor& a, const Factor& b, const LabelGroup& over,
                         const std::optional<AxisLabels>& goal) const {
  if (over.empty()) return multiply(a, b, goal);
  double lowest = std::numeric_limits<double>::infinity();
  MatmulForm best;
  bool a_is_left = true;
  for (const bool a_left : {true, false}) {
    const Factor& left = a_left ? a : b;
    const Factor& right = a_left ? b : a;
    for (const bool keeps_left : {true, false}) {
      if (lowest == 0) break;
      MatmulForm form = keeps_left ? form_around(left, right, over, true) : form_around(right, left, over, false);
      double cost = moving_cost(left, form.left) + moving_cost(right, form.right);
      if (goal) cost += moving_cost({{}, form.result}, *goal);
      const bool transposes = flattened(left.layout) != flattened(form.left);
      if (transposes && !can_multiply_transposed(form.left, form.right)) cost += last_resort;
      if (cost < lowest) {
        lowest = cost;
        best = std::move(form);
        a_is_left = a_left;
      }
    }
  }
  const ClassId left = arrange(a_is_left ? a : b, best.left).id;
  const ClassId right = arrange(a_is_left ? b : a, best.right).id;
  return {builder_.add("matmul", {left, right}), best.result};
}

}  // namespace tautomer::optimize
