#pragma once

#include <optional>

#include "analysis/sizes.hpp"
#include "rules/context.hpp"
#include "rules/contraction/network.hpp"
#include "rules/contraction/order.hpp"

namespace tautomer::optimize {

/// Turns steps in index notation back into operators, with as little moving of data as it can. A step that cannot be
/// built yields a factor with an invalid id, and so does each step from there on.
class Emitter {
 public:
  Emitter(const EGraphBuilder& builder, const LabelTable& labels, const SizePoint& point, const target::Target& target,
          ir::ElementType element);

  const StepCosts& step_costs() const { return step_costs_; }
  double elements(const LabelGroup& group) const { return point_(labels_.size(group)); }

  /// `factor` under `layout`, which has the same labels.
  Factor arrange(const Factor& factor, const AxisLabels& layout) const;
  /// `factor` in a form that broadcasts to `layout`, which has at least its labels.
  Factor align(const Factor& factor, const AxisLabels& layout) const;
  /// Sums, or averages, over some of the factor's labels.
  Factor reduce(const Factor& factor, const LabelGroup& over, bool averages) const;
  /// The product of two factors, summed over the labels `over`, which both have. It is written as a `matmul`, which
  /// run-times do far faster than an `einsum`. `goal` is the layout that the result will be needed in, if known.
  Factor contract(const Factor& a, const Factor& b, const LabelGroup& over,
                  const std::optional<AxisLabels>& goal) const;

 private:
  double moving_cost(const Factor& factor, const AxisLabels& layout) const;
  bool can_multiply_transposed(const AxisLabels& left, const AxisLabels& right) const;
  Factor multiply(const Factor& a, const Factor& b, const std::optional<AxisLabels>& goal) const;

  const EGraphBuilder& builder_;
  const LabelTable& labels_;
  const SizePoint& point_;
  const target::Target& target_;
  ir::ElementType element_;
  StepCosts step_costs_;
  target::NodeCost reshape_cost_;
  target::NodeCost transpose_cost_;
};

/// `layout` with each group cut wherever membership in `labels` changes.
AxisLabels split_by(const AxisLabels& layout, const LabelGroup& labels);
/// `layout` with only the labels that `labels` has.
AxisLabels restricted(const AxisLabels& layout, const LabelGroup& labels);

}  // namespace tautomer::optimize
