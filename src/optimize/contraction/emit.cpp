#include "emit.hpp"

#include <algorithm>
#include <limits>

namespace tautomer::optimize {
namespace {

Group without(Group group, const Group& others) {
  std::erase_if(group, [&](Label label) { return contains(others, label); });
  return group;
}

Layout without_leading_units(Layout layout, std::size_t least_rank) {
  while (layout.size() > least_rank && layout.front().empty()) layout.erase(layout.begin());
  return layout;
}

/// `layout` with its groups cut into the longest runs that `other` has within one group too.
Layout common_runs(const Layout& layout, const Layout& other) {
  const auto follows = [&](Label a, Label b) {
    return std::ranges::any_of(other,
                               [&](const Group& group) { return !std::ranges::search(group, Group{a, b}).empty(); });
  };
  Layout runs;
  for (const Group& group : layout) {
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (i == 0 || !follows(group[i - 1], group[i])) runs.emplace_back();
      runs.back().push_back(group[i]);
    }
  }
  return runs;
}

/// Whether `runs` are the groups of `layout` that have labels, so that no reshape is needed between them.
bool is_cut_as(const Layout& layout, const Layout& runs) {
  Layout full = layout;
  std::erase(full, Group());
  return full == runs;
}

/// Axis `i` of `to` is axis `result[i]` of `from`. Both have the same groups, of which only empty ones repeat.
ir::Axes permutation(const Layout& from, const Layout& to) {
  ir::Axes order;
  for (const Group& group : to) {
    std::size_t axis = 0;
    while (from[axis] != group || contains(order, axis)) ++axis;
    order.push_back(axis);
  }
  return order;
}

/// The steps that take a tensor from one layout to another: a reshape to `before`, a transpose to `after`, a reshape.
struct Route {
  Layout before;
  Layout after;
};

Route route(const Layout& from, const Layout& to) {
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
  Layout left;
  Layout right;
  Layout result;
};

/// A form in which `anchor` keeps its axes as far as it can, and `other` is made to fit.
MatmulForm form_around(const Factor& anchor, const Factor& other, const Group& over, bool anchor_is_left) {
  const Group other_labels = flattened(other.layout);
  const Group inner = flattened(restricted(anchor.layout, over));
  Layout batch = split_by(split_by(anchor.layout, over), other_labels);
  const auto is_inner = [&](const Group& group) { return !group.empty() && contains(over, group.front()); };
  const bool ends_with_inner = is_inner(batch.back());
  std::erase_if(batch, is_inner);

  // The anchor's last own axis serves as its rows or columns. An anchor on the right may instead be a stack of columns.
  std::optional<Group> own;
  if (!batch.empty() && (batch.back().empty() || !contains(other_labels, batch.back().front())) &&
      (anchor_is_left || !ends_with_inner || batch.size() == 1)) {
    own = batch.back();
    batch.pop_back();
  }
  std::optional<Group> foreign = without(other_labels, flattened(anchor.layout));
  Layout other_batch = without_leading_units(restricted(batch, other_labels), 0);
  if (!own && !batch.empty()) own.emplace();
  if (foreign->empty() && other_batch.empty() && other.layout.size() == 1) foreign.reset();

  MatmulForm form{anchor_is_left ? batch : other_batch, anchor_is_left ? other_batch : batch, batch};
  if (const std::optional<Group>& rows = anchor_is_left ? own : foreign) {
    form.left.push_back(form.result.emplace_back(*rows));
  }
  form.left.push_back(inner);
  form.right.push_back(inner);
  if (const std::optional<Group>& columns = anchor_is_left ? foreign : own) {
    form.right.push_back(form.result.emplace_back(*columns));
  }
  return form;
}

}  // namespace

Layout split_by(const Layout& layout, const Group& labels) {
  Layout cut;
  for (const Group& group : layout) {
    cut.emplace_back();
    for (const Label label : group) {
      if (!cut.back().empty() && contains(labels, cut.back().back()) != contains(labels, label)) cut.emplace_back();
      cut.back().push_back(label);
    }
  }
  return cut;
}

Layout restricted(const Layout& layout, const Group& labels) {
  Layout kept = layout;
  for (Group& group : kept) std::erase_if(group, [&](Label label) { return !contains(labels, label); });
  return kept;
}

Factor Emitter::arrange(const Factor& factor, const Layout& layout) const {
  if (factor.layout == layout) return factor;
  const Route steps = route(factor.layout, layout);
  const ClassId cut = builder_.reshape(factor.id, labels_.shape(steps.before));
  return {builder_.reshape(builder_.transpose(cut, permutation(steps.before, steps.after)), labels_.shape(layout)),
          layout};
}

double Emitter::moving_cost(const Factor& factor, const Layout& layout) const {
  if (factor.layout == layout) return 0;
  const Route steps = route(factor.layout, layout);
  const double each = 1 + op_cost_;
  const double cost = (steps.before != factor.layout ? each : 0) + (steps.after != layout ? each : 0) +
                      (steps.before != steps.after ? each + elements(flattened(layout)) : 0);
  return factor.id.valid() && builder_.is_known_early(factor.id) ? cost * 1e-6 : cost;
}

Factor Emitter::align(const Factor& factor, const Layout& layout) const {
  const Layout own = restricted(layout, flattened(factor.layout));
  for (std::size_t axis = 0; axis < layout.size(); ++axis) {
    if (!own[axis].empty() && own[axis] != layout[axis]) return {};
  }
  const Layout shortest = without_leading_units(own, 0);
  const bool fits = factor.layout.size() <= layout.size() && without_leading_units(factor.layout, 0) == shortest;
  return fits ? factor : arrange(factor, shortest);
}

Factor Emitter::reduce(const Factor& factor, const Group& over, bool averages) const {
  const Factor cut = arrange(factor, split_by(factor.layout, over));
  ir::Axes axes;
  Layout remaining;
  for (std::size_t axis = 0; axis < cut.layout.size(); ++axis) {
    if (!cut.layout[axis].empty() && contains(over, cut.layout[axis].front())) {
      axes.push_back(axis);
    } else {
      remaining.push_back(cut.layout[axis]);
    }
  }
  return {builder_.add(ir::Operation(averages ? "mean" : "sum", {{"axis", ir::size_list(axes)}}), {cut.id}), remaining};
}

Factor Emitter::multiply(const Factor& a, const Factor& b, const std::optional<Layout>& goal) const {
  const Group a_labels = flattened(a.layout);
  const Group b_labels = flattened(b.layout);
  const bool a_leads = elements(a_labels) >= elements(b_labels);
  const Factor& larger = a_leads ? a : b;
  Layout layout = larger.layout;
  const Group extra = without(a_leads ? b_labels : a_labels, flattened(layout));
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

Factor Emitter::contract(const Factor& a, const Factor& b, const Group& over, const std::optional<Layout>& goal) const {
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
      // A transpose before a product with a vector is never chosen in the end.
      if (form.right.size() == 1 && flattened(left.layout) != flattened(form.left)) cost += 1e30;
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
