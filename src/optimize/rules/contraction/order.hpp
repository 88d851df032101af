#pragma once

#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "rules/contraction/network.hpp"
#include "tautomer/target/node_cost.hpp"

namespace tautomer::optimize {

/// What the target charges for joining two operands.
struct StepCosts {
  /// With a sum over some label, and without.
  target::NodeCost matmul;
  target::NodeCost mul;
  double element_bytes = 4;
};

/// A contraction in numbers. A label that one operand alone has must be kept.
struct OrderProblem {
  struct Operand {
    LabelGroup labels;
    /// Products of such operands alone are free.
    bool is_known_early = false;
  };

  std::vector<Operand> operands;
  /// The labels of the result.
  LabelGroup kept;
  /// By label.
  std::vector<double> sizes;
  StepCosts costs;
  /// An order with a larger intermediate is taken only if all have one.
  double most_elements = std::numeric_limits<double>::infinity();
};

/// Pairs to contract, in order. Operands are numbered from 0, and each result takes the next number.
using ContractionOrder = std::vector<std::pair<std::size_t, std::size_t>>;

/// The cheapest order for up to `most_exact_operands`. For more it is at least as cheap as any without outer products,
/// if they are a chain of matrices, or if the connected subgraphs can be searched in a fixed number of steps. Otherwise
/// it is the best of several greedy orders, each improved subtree by subtree.
ContractionOrder cheapest_order(const OrderProblem& problem);

inline constexpr std::size_t most_exact_operands = 9;

}  // namespace tautomer::optimize
