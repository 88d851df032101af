#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "rules/contraction/order.hpp"

// The dynamic programmes behind `cheapest_order`, and the cost that they share.
namespace tautomer::optimize {

inline constexpr double unreached = std::numeric_limits<double>::infinity();

/// One step of an order, with tensors counted in elements.
struct Join {
  double result = 1;
  double operands = 0;
  /// The size of the labels that it sums over, if it has any.
  std::optional<double> summed;
  bool is_known_early = false;

  void sum_over(double size) { summed = summed.value_or(1) * size; }
};

inline double join_cost(const OrderProblem& problem, const Join& join) {
  // Finite, so that an order is found even where none stays within the limit.
  constexpr double oversize_factor = 1e30;
  if (join.result > problem.most_elements) return oversize_factor * join.result;
  const StepCosts& costs = problem.costs;
  const target::Load<double> load{join.summed ? 2 * join.result * *join.summed : join.result,
                                  join.operands * costs.element_bytes, join.result * costs.element_bytes};
  if (join.is_known_early) return target::NodeCost::estimate_ahead_of_time(load);
  return (join.summed ? costs.matmul : costs.mul).estimate(load);
}

/// One bit for each operand.
using OperandSet = std::uint64_t;

struct HeldLabel {
  OperandSet holders = 0;
  bool is_kept = false;
  double size = 1;
};

/// A problem of up to 64 operands, as sets of them.
struct OperandSets {
  explicit OperandSets(const OrderProblem& problem) : labels(problem.sizes.size()) {
    for (std::size_t i = 0; i < problem.operands.size(); ++i) {
      const OperandSet operand = OperandSet{1} << i;
      for (const Label label : problem.operands[i].labels)
        labels[label] = {labels[label].holders | operand, contains(problem.kept, label), problem.sizes[label]};
      known_early |= problem.operands[i].is_known_early ? operand : 0;
    }
    std::erase_if(labels, [](const HeldLabel& label) { return label.holders == 0; });
  }

  /// Those that some operand has.
  std::vector<HeldLabel> labels;
  OperandSet known_early = 0;
};

/// The cheapest of all orders, in 3^n steps.
ContractionOrder order_subsets(const OrderProblem& problem);

/// The cheapest order that joins neighbours on a walk through the operands, in n^3 steps. For a chain of matrices that
/// is the cheapest without outer products.
ContractionOrder order_intervals(const OrderProblem& problem);

struct ConnectedOrder {
  /// Leaves one tensor for each connected part of the operands. Empty if the search found nothing within its bound.
  std::optional<ContractionOrder> order;
  /// False if the search ran out of steps, or had over 64 operands.
  bool is_exhaustive = false;
};

/// The cheapest order in which each join sums over a label or has one to sum later, if it costs at most `bound`.
ConnectedOrder order_connected(const OrderProblem& problem, double bound);

}  // namespace tautomer::optimize
