#include <algorithm>

#include "site.hpp"

// Rules that join transposes, reshapes and broadcasts, or move them to where they can be joined.
namespace tautomer::optimize {
namespace {

using ir::Shape;

bool is_reshape(const Call& form) { return form.operation.is("reshape") || form.operation.is("expand_dims"); }

Shape with_rank(Shape shape, std::size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

bool is_scalar(const Shape& shape) {
  return std::ranges::all_of(shape, [](const ir::Size& size) { return size == 1; });
}

/// Whether the axes that are not of size 1 keep their order.
bool moves_nothing(const Shape& shape, ir::Axes order) {
  std::erase_if(order, [&](std::size_t axis) { return shape[axis] == 1; });
  return std::ranges::is_sorted(order);
}

void join_transposes(const Site& site) {
  const ir::Axes outer = site.call.operation.axes("perm");
  const ClassId source = site.call.operands[0];
  if (moves_nothing(site.shape(source), outer)) site.equate(site.reshape(source, site.shape(site.root)));
  for (const Call& inner : site.forms(source, "transpose")) {
    const ir::Axes first = inner.operation.axes("perm");
    ir::Axes both;
    for (const std::size_t axis : outer) both.push_back(first[axis]);
    site.equate(site.transpose(inner.operands[0], both));
  }
}

void join_reshapes(const Site& site) {
  const Shape& shape = site.shape(site.root);
  site.equate(site.call.operands[0]);
  for (const Call& inner : site.forms(site.call.operands[0])) {
    if (is_reshape(inner)) site.equate(site.reshape(inner.operands[0], shape));
    const bool is_fill = inner.operation.is("broadcast_to") && site.shape(inner.operands[0]).empty();
    if (is_fill) site.equate(site.broadcast(inner.operands[0], shape));
  }
}

void transpose_first(const Site& site) {
  const ir::Axes order = site.call.operation.axes("perm");
  for (const Call& form : site.forms(site.call.operands[0])) {
    // This pays only by meeting another transpose.
    const auto is_transposed = [&](ClassId id) { return !site.forms(id, "transpose").empty(); };
    if (std::ranges::none_of(form.operands, is_transposed) && form.operands.size() != 1) continue;
    if (!site.is_elementwise(form)) continue;
    std::vector<ClassId> operands;
    for (const ClassId id : form.operands) {
      operands.push_back(is_scalar(site.shape(id))
                             ? id
                             : site.transpose(site.reshape(id, with_rank(site.shape(id), order.size())), order));
    }
    site.equate(site.add(form.operation, operands));
  }
}

/// The number of last axes that two shapes have in common.
std::size_t common_tail(const Shape& a, const Shape& b) {
  return static_cast<std::size_t>(std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin());
}

/// An operand of an elementwise operator, for a result that is reshaped from `from` to `to`.
ClassId reshaped_operand(const Site& site, ClassId id, const Shape& from, const Shape& to) {
  const Shape& shape = site.shape(id);
  const auto varying = std::ranges::find_if(shape, [](const ir::Size& size) { return size != 1; });
  const Shape tail(varying, shape.end());
  if (tail.size() <= common_tail(from, to)) return shape.size() <= to.size() ? id : site.reshape(id, tail);
  return with_rank(shape, from.size()) == from ? site.reshape(id, to) : ClassId();
}

void reshape_first(const Site& site) {
  const Shape& from = site.shape(site.call.operands[0]);
  const Shape& to = site.shape(site.root);
  const bool may_regroup = site.graph().facts(site.root).laws != rewrite::Laws::exact;
  for (const Call& form : site.forms(site.call.operands[0])) {
    if (form.operation.is("matmul")) {
      if (!may_regroup || site.shape(form.operands[1]).size() != 2 || common_tail(from, to) == 0) continue;
      Shape rows = to;
      rows.back() = site.shape(form.operands[0]).back();
      site.equate(site.add(form.operation, {site.reshape(form.operands[0], rows), form.operands[1]}));
    } else if (site.is_elementwise(form)) {
      std::vector<ClassId> operands;
      for (const ClassId id : form.operands) operands.push_back(reshaped_operand(site, id, from, to));
      site.equate(site.add(form.operation, operands));
    }
  }
}

void broadcast_last(const Site& site) {
  for (std::size_t i = 0; i < site.call.operands.size(); ++i) {
    for (const Call& wide : site.forms(site.call.operands[i], "broadcast_to")) {
      std::vector<ClassId> operands(site.call.operands.begin(), site.call.operands.end());
      operands[i] = wide.operands[0];
      site.equate(site.broadcast(site.add(site.call.operation, operands), site.shape(site.root)));
    }
  }
}

void join_broadcasts(const Site& site) {
  site.equate(site.call.operands[0]);
  for (const Call& inner : site.forms(site.call.operands[0], "broadcast_to")) {
    site.equate(site.broadcast(inner.operands[0], site.shape(site.root)));
  }
}

}  // namespace

std::vector<SiteRule> layout_rules() {
  using rewrite::Laws;
  return {
      {"join-transposes",
       "two transposes are one, and one that moves only axes of size 1 is a reshape",
       {"transpose"},
       Laws::exact,
       join_transposes},
      {"join-reshapes", "two reshapes are one", {"reshape", "expand_dims"}, Laws::exact, join_reshapes},
      {"join-broadcasts", "two broadcasts are one", {"broadcast_to"}, Laws::exact, join_broadcasts},
      {"transpose-first",
       "a transpose moves before an elementwise operator",
       {"transpose"},
       Laws::exact,
       transpose_first},
      {"reshape-first",
       "a reshape moves before an elementwise operator or a product with a matrix",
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
