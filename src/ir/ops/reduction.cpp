#include <numeric>

#include "families.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::ir::ops {
namespace {

using enum Function;

Operator folding(std::string name, Fold fold) {
  return reducing(std::move(name), [fold](Definition& d, const Operation& operation) {
    return d.reduce(fold, first, operation.axes(), operation.flag("keepdims"));
  });
}

StepId less_its_maximum(Definition& d, std::size_t axis) {
  return d.map(sub, {first, d.reduce(Fold::max, first, {axis}, true)});
}

StepId softmax(Definition& d, const Operation& operation) {
  const StepId weights = d.map(exp, {less_its_maximum(d, operation.axis())});
  return d.map(div, {weights, d.reduce(Fold::sum, weights, {operation.axis()}, true)});
}

StepId log_softmax(Definition& d, const Operation& operation) {
  const StepId shifted = less_its_maximum(d, operation.axis());
  const StepId total = d.reduce(Fold::sum, d.map(exp, {shifted}), {operation.axis()}, true);
  return d.map(sub, {shifted, d.map(log, {total})});
}

StepId deviation(Definition& d, StepId variance, const Operation& operation) {
  return d.map(sqrt, {d.map(add, {variance, d.number(operation.real("epsilon"), variance)})});
}

StepId mean_from_axis(Definition& d, StepId x, const Operation& operation) {
  Axes axes(d.rank(x) - operation.axis());
  std::iota(axes.begin(), axes.end(), operation.axis());
  return d.mean(x, axes, true);
}

StepId normalized(Definition& d, StepId x, const Operation& operation) {
  const StepId mean_square = mean_from_axis(d, d.map(mul, {x, x}), operation);
  StepId result = d.map(mul, {d.map(div, {x, deviation(d, mean_square, operation)}), second});
  if (d.operand_count() == 3) result = d.map(add, {result, third});
  if (d.shape(result) != d.shape(first)) throw Error("the gain and the bias must broadcast to the input");
  return result;
}

StepId rms_norm(Definition& d, const Operation& operation) { return normalized(d, first, operation); }

StepId layer_norm(Definition& d, const Operation& operation) {
  return normalized(d, d.map(sub, {first, mean_from_axis(d, first, operation)}), operation);
}

StepId batch_norm(Definition& d, const Operation& operation) {
  const auto statistic = [&](std::size_t operand) { return along_channels(d, StepId(operand), first); };
  const StepId scale = d.map(div, {statistic(1), deviation(d, statistic(4), operation)});
  const StepId scaled = d.map(mul, {d.map(sub, {first, statistic(3)}), scale});
  return d.map(add, {scaled, statistic(2)});
}

}  // namespace

Operator reducing(std::string name, std::function<StepId(Definition&, const Operation&)> define) {
  const std::vector attributes{optional("axis", AttributeKind::axes),
                               optional("keepdims", AttributeKind::flag, Size(0))};
  return {std::move(name), 1, 1, attributes, std::move(define), one_flop_an_element};
}

StepId along_channels(Definition& definition, StepId vector, StepId like) {
  if (definition.rank(like) < 2) throw Error("the input needs a batch axis and a channel axis");
  const Size channels = definition.shape(like)[1];
  if (definition.shape(vector) != Shape{channels}) {
    throw Error("expected a vector with one element for each of " + to_string(channels) + " channels");
  }
  Shape shape(definition.rank(like) - 1, 1);
  shape.front() = channels;
  return definition.reshape(vector, std::move(shape));
}

std::vector<Operator> reduction() {
  const AttributeSpec last_axis = optional("axis", AttributeKind::axis, Size(-1));
  const AttributeSpec epsilon = optional("epsilon", AttributeKind::real, 1e-5);
  return {
      folding("sum", Fold::sum),
      reducing("mean", [](Definition& d, const Operation& o) { return d.mean(first, o.axes(), o.flag("keepdims")); }),
      folding("max", Fold::max),
      folding("min", Fold::min),
      folding("prod", Fold::prod),
      {"softmax", 1, 1, {last_axis}, softmax, one_flop_a_result},
      {"log_softmax", 1, 1, {last_axis}, log_softmax, one_flop_a_result},
      {"layer_norm", 2, 3, {last_axis, epsilon}, layer_norm, one_flop_a_result},
      {"rms_norm", 2, 2, {last_axis, epsilon}, rms_norm, one_flop_a_result},
      {"batch_norm", 5, 5, {epsilon}, batch_norm, one_flop_a_result},
  };
}

}  // namespace tautomer::ir::ops
