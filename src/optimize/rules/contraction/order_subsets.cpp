#include <bit>

#include "rules/contraction/order_methods.hpp"

namespace tautomer::optimize {

ContractionOrder order_subsets(const OrderProblem& problem) {
  using Set = OperandSet;
  const std::size_t count = problem.operands.size();
  const Set all = (Set{1} << count) - 1;
  const OperandSets sets(problem);

  std::vector<double> cost(all + 1, 0);
  std::vector<Set> best_part(all + 1, 0);
  std::vector<double> elements_of(all + 1, 1);
  std::vector<HeldLabel> closed;
  for (Set set = 1; set <= all; ++set) {
    double& elements = elements_of[set];
    closed.clear();
    for (const HeldLabel& label : sets.labels) {
      if (!label.is_kept && (label.holders & ~set) == 0) {
        closed.push_back(label);
      } else if ((label.holders & set) != 0) {
        elements *= label.size;
      }
    }
    if (std::has_single_bit(set)) continue;
    cost[set] = unreached;
    // The part with the lowest operand goes on the left, so each split is met once.
    for (Set right = (set - 1) & set; right != 0; right = (right - 1) & set) {
      const Set left = set ^ right;
      if (std::countr_zero(right) < std::countr_zero(left)) continue;
      Join join{elements, elements_of[left] + elements_of[right], std::nullopt, (set & ~sets.known_early) == 0};
      for (const HeldLabel& label : closed) {
        if ((label.holders & left) != 0 && (label.holders & right) != 0) join.sum_over(label.size);
      }
      const double total = cost[left] + cost[right] + join_cost(problem, join);
      if (total <= cost[set] || best_part[set] == 0) {
        cost[set] = total;
        best_part[set] = left;
      }
    }
  }

  ContractionOrder order;
  const auto emit = [&](const auto& self, Set set) -> std::size_t {
    if (std::has_single_bit(set)) return static_cast<std::size_t>(std::countr_zero(set));
    const std::size_t left = self(self, best_part[set]);
    const std::size_t right = self(self, set ^ best_part[set]);
    order.emplace_back(left, right);
    return count + order.size() - 1;
  };
  emit(emit, all);
  return order;
}

}  // namespace tautomer::optimize
