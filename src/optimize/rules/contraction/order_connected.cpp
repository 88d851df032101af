#include <algorithm>
#include <bit>
#include <cstdint>
#include <unordered_map>

#include "rules/contraction/order_methods.hpp"

namespace tautomer::optimize {
namespace {

/// A step is a look at one pair of subgraphs, or at one label of a pair that can be joined.
constexpr std::int64_t most_steps = 100'000'000;

/// Dynamic programming over the connected subgraphs, smallest first. Two operands are adjacent if they share a label
/// that is summed. Few subgraphs can be contracted within a tight bound, and the others are never extended.
class ConnectedSearch {
 public:
  ConnectedSearch(const OrderProblem& problem, double bound)
      : problem_(problem), bound_(bound), sets_(problem), by_size_(problem.operands.size() + 1) {
    for (std::size_t i = 0; i < problem.operands.size(); ++i) {
      Subgraph& single = by_size_[1].emplace_back(Subgraph{.operands = only(i)});
      for (const HeldLabel& label : sets_.labels) {
        if ((label.holders & only(i)) == 0) continue;
        single.elements *= label.size;
        single.neighbours |= label.is_kept ? 0 : label.holders & ~only(i);
      }
    }
  }

  ConnectedOrder run() {
    for (std::size_t size = 2; size < by_size_.size(); ++size) {
      for (std::size_t smaller = 1; 2 * smaller <= size; ++smaller) {
        if (!join_all(smaller, size - smaller)) return {};
      }
      positions_.clear();
      std::ranges::stable_sort(by_size_[size], {}, &Subgraph::cost);
    }
    ContractionOrder order;
    Set covered = 0;
    for (const std::vector<Subgraph>& subgraphs : by_size_) {
      for (const Subgraph& subgraph : subgraphs) {
        if (subgraph.neighbours != 0) continue;
        emit(subgraph.operands, order);
        covered |= subgraph.operands;
      }
    }
    if (std::cmp_less(std::popcount(covered), problem_.operands.size())) return {std::nullopt, true};
    return {std::move(order), true};
  }

 private:
  using Set = OperandSet;

  struct Subgraph {
    Set operands = 0;
    /// None for a whole connected part.
    Set neighbours = 0;
    double cost = 0;
    double elements = 1;
    /// One side of its cheapest join.
    Set left = 0;
  };

  static Set only(std::size_t operand) { return Set{1} << operand; }

  /// Returns whether the steps sufficed.
  bool join_all(std::size_t smaller, std::size_t larger) {
    const std::vector<Subgraph>& rights = by_size_[larger];
    for (std::size_t i = 0; i < by_size_[smaller].size(); ++i) {
      const Subgraph& left = by_size_[smaller][i];
      for (std::size_t j = smaller == larger ? i + 1 : 0; j < rights.size(); ++j, ++steps_) {
        const Subgraph& right = rights[j];
        if (left.cost + right.cost > bound_) break;
        if ((left.operands & right.operands) == 0 && (left.neighbours & right.operands) != 0)
          join(left, right, by_size_[smaller + larger]);
      }
      if (steps_ > most_steps) return false;
    }
    return true;
  }

  void join(const Subgraph& left, const Subgraph& right, std::vector<Subgraph>& found) {
    const Set both = left.operands | right.operands;
    Join step{1, left.elements + right.elements, std::nullopt, (both & ~sets_.known_early) == 0};
    for (const HeldLabel& label : sets_.labels) {
      if (label.is_kept || (label.holders & ~both) != 0) {
        step.result *= (label.holders & both) != 0 ? label.size : 1;
      } else if ((label.holders & left.operands) != 0 && (label.holders & right.operands) != 0) {
        step.sum_over(label.size);
      }
    }
    steps_ += std::ssize(sets_.labels);
    const Subgraph joined{both, (left.neighbours | right.neighbours) & ~both,
                          left.cost + right.cost + join_cost(problem_, step), step.result, left.operands};
    // The next join takes at least one FLOP for each element.
    const double next = joined.neighbours == 0 || step.is_known_early ? 0 : least_flop_cost() * joined.elements;
    if (joined.cost + next > bound_) return;
    const auto [position, is_new] = positions_.try_emplace(both, found.size());
    if (is_new) found.push_back(joined);
    if (joined.cost < found[position->second].cost) found[position->second] = joined;
  }

  double least_flop_cost() const {
    return static_cast<double>(std::min(problem_.costs.matmul.rates().per_flop, problem_.costs.mul.rates().per_flop));
  }

  std::size_t emit(Set operands, ContractionOrder& order) const {
    if (std::has_single_bit(operands)) return static_cast<std::size_t>(std::countr_zero(operands));
    const auto size = static_cast<std::size_t>(std::popcount(operands));
    const Set left = std::ranges::find(by_size_[size], operands, &Subgraph::operands)->left;
    const std::size_t first = emit(left, order);
    const std::size_t second = emit(operands ^ left, order);
    order.emplace_back(first, second);
    return problem_.operands.size() + order.size() - 1;
  }

  const OrderProblem& problem_;
  double bound_;
  OperandSets sets_;
  /// Each size that is finished is sorted by cost.
  std::vector<std::vector<Subgraph>> by_size_;
  /// Of the subgraphs of the size in hand.
  std::unordered_map<Set, std::size_t> positions_;
  std::int64_t steps_ = 0;
};

}  // namespace

ConnectedOrder order_connected(const OrderProblem& problem, double bound) {
  if (problem.operands.size() > std::numeric_limits<OperandSet>::digits) return {};
  return ConnectedSearch(problem, bound).run();
}

}  // namespace tautomer::optimize
