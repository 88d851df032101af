// Norms, running sums, the places of extremes, and the normalizations made of such.
#include <limits>

#include "expression.hpp"
#include "families.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::ir::ops {
namespace {

using Elementwise = Expression (*)(const Expression&);

Expression as_it_is(const Expression& x) { return x; }
Expression magnitude(const Expression& x) { return x.map(Function::abs); }
Expression square(const Expression& x) { return x * x; }
Expression root(const Expression& x) { return x.map(Function::sqrt); }
Expression logarithm(const Expression& x) { return x.map(Function::log); }

/// `outer` of the sum of `inner` of the elements.
Operator summing(std::string name, Elementwise outer, Elementwise inner) {
  return reducing(std::move(name), [=](Definition& d, const Operation& operation) -> StepId {
    return outer(inner({d, first}).reduce(Fold::sum, operation.axes(), operation.flag("keepdims")));
  });
}

StepId log_sum_exp(Definition& d, const Operation& operation) {
  const Expression x{d, first};
  const Expression top = x.reduce(Fold::max, operation.axes());
  const Expression shift = choose(magnitude(top) < std::numeric_limits<double>::infinity(), top, top.with(0));
  const Expression total =
      (x - shift).map(Function::exp).reduce(Fold::sum, operation.axes(), operation.flag("keepdims"));
  return logarithm(total) + shift.reshape(total.shape());
}

/// Run-times disagree on a NaN. It equals no extreme, so the place falls outside the axis, and is undefined.
Operator place_of(std::string name, Fold extreme) {
  const auto define = [extreme](Definition& d, const Operation& operation) {
    const Expression x{d, first};
    const std::size_t axis = operation.axis();
    const Size length = x.shape()[axis];
    const Expression all = positions(d, length);
    const bool takes_last = operation.flag("last");
    const Expression hits = choose(x.equals(x.reduce(extreme, {axis})), all.along(axis, d.rank(first)),
                                   all.with(takes_last ? -length - 1 : length));
    return d.gather(all, hits.reduce(takes_last ? Fold::max : Fold::min, {axis}, operation.flag("keepdims")), 0);
  };
  const std::vector<AttributeSpec> attributes{{"axis", AttributeKind::axis},
                                              optional("keepdims", AttributeKind::flag, Size(0)),
                                              optional("last", AttributeKind::flag, Size(0))};
  return {std::move(name), 1, 1, attributes, define, one_flop_an_element};
}

/// Each result is a sum of its own, so the steps are quadratic in the axis.
StepId cumsum(Definition& d, const Operation& operation) {
  const std::size_t axis = operation.axis();
  Shape shape = d.shape(first);
  const Expression all = positions(d, shape[axis]);
  shape.insert(shape.begin() + operation.integer("axis"), 1);
  const Expression lead = all.along(axis, shape.size()) - all.along(axis + 1, shape.size());
  const Expression counts = (operation.flag("reverse") ? -lead : lead) > (operation.flag("exclusive") ? 0 : -1);
  const StepId terms = d.reshape(first, shape);
  return choose(counts, terms, d.number(0, first)).reduce(Fold::sum, {axis + 1}, false);
}

/// Each row of `rows`, whose first `kept` axes tell them apart, gets mean 0 and variance 1.
StepId standardized(const Expression& rows, std::size_t kept, const Operation& operation) {
  Definition& d = rows.definition;
  const Axes axes = counting(kept, d.rank(rows) - kept);
  const Expression centred = rows - rows.mean(axes);
  const Expression unit =
      (centred / root(square(centred).mean(axes) + operation.real("epsilon"))).reshape(d.shape(first));
  const Expression scaled = unit * along_channels(d, second, first);
  return scaled + along_channels(d, third, first);
}

Expression with_channels(Definition& d) {
  if (d.rank(first) < leading_axes) throw Error("the input needs a batch axis and a channel axis");
  return {d, first};
}

StepId instance_norm(Definition& d, const Operation& operation) {
  return standardized(with_channels(d), leading_axes, operation);
}

StepId group_norm(Definition& d, const Operation& operation) {
  return standardized({d, split_into_groups(d, with_channels(d), 1, operation.integer("groups"))}, leading_axes,
                      operation);
}

StepId normalize(Definition& d, const Operation& operation) {
  const std::int64_t order = operation.integer("order");
  if (order != 1 && order != 2) throw Error("the order must be 1 or 2");
  const Expression x{d, first};
  const Expression total = (order == 1 ? magnitude(x) : square(x)).reduce(Fold::sum, {operation.axis()});
  const Expression quotient = x / (order == 1 ? total : root(total));
  return choose(total.equals(0), x.with(0), quotient);
}

StepId local_response_norm(Definition& d, const Operation& operation) {
  const Expression x = with_channels(d);
  const std::int64_t width = operation.integer("size");
  if (width < 1) throw Error("the size must be positive");
  const Expression windows{d, d.windows(d.pad_with_zeros(square(x), 1, (width - 1) / 2, width / 2), 1, width, 1, 1)};
  const Expression energy = windows.reduce(Fold::sum, {d.rank(first)}, false);
  const Expression base = (energy * (operation.real("alpha") / static_cast<double>(width))) + operation.real("bias");
  return x / base.map(Function::pow, operation.real("beta"));
}

}  // namespace

std::vector<Operator> statistics() {
  using enum AttributeKind;
  const AttributeSpec epsilon = optional("epsilon", real, 1e-5);
  return {
      summing("l1_norm", as_it_is, magnitude),
      summing("l2_norm", root, square),
      summing("sum_of_squares", as_it_is, square),
      summing("log_sum", logarithm, as_it_is),
      reducing("log_sum_exp", log_sum_exp),
      place_of("argmax", Fold::max),
      place_of("argmin", Fold::min),
      {"cumsum",
       1,
       1,
       {{"axis", axis}, optional("exclusive", flag, Size(0)), optional("reverse", flag, Size(0))},
       cumsum,
       one_flop_a_result},
      {"instance_norm", 3, 3, {epsilon}, instance_norm, one_flop_a_result},
      {"group_norm", 3, 3, {{"groups", integer}, epsilon}, group_norm, one_flop_a_result},
      {"normalize",
       1,
       1,
       {optional("axis", axis, Size(-1)), optional("order", integer, Size(2))},
       normalize,
       one_flop_a_result},
      {"local_response_norm",
       1,
       1,
       {{"size", integer}, optional("alpha", real, 1e-4), optional("beta", real, 0.75), optional("bias", real, 1.0)},
       local_response_norm,
       one_flop_a_result},
  };
}

}  // namespace tautomer::ir::ops
