#include <algorithm>
#include <cstdint>

#include "rules/contraction/order_methods.hpp"

namespace tautomer::optimize {
namespace {

/// The operands in depth-first order along summed labels, from one with the fewest neighbours. A chain comes out in
/// order.
std::vector<std::size_t> walk(const OrderProblem& problem) {
  const std::size_t count = problem.operands.size();
  std::vector<std::vector<std::size_t>> holders(problem.sizes.size());
  for (std::size_t i = 0; i < count; ++i) {
    for (const Label label : problem.operands[i].labels) {
      if (!contains(problem.kept, label)) holders[label].push_back(i);
    }
  }
  const auto links = [&](std::size_t i) {
    return std::ranges::count_if(problem.operands[i].labels, [&](Label label) { return !holders[label].empty(); });
  };
  std::vector<std::size_t> pending(count);
  for (std::size_t i = 0; i < count; ++i) pending[i] = count - 1 - i;
  std::ranges::stable_sort(pending, std::greater(), links);
  std::vector<std::size_t> sequence;
  std::vector<bool> seen(count);
  while (!pending.empty()) {
    const std::size_t next = pending.back();
    pending.pop_back();
    if (seen[next]) continue;
    seen[next] = true;
    sequence.push_back(next);
    // Operands with fewer links come first, so that a scale between two matrices is not left for last.
    const auto added = static_cast<std::ptrdiff_t>(pending.size());
    for (const Label label : problem.operands[next].labels)
      pending.insert(pending.end(), holders[label].rbegin(), holders[label].rend());
    std::stable_sort(pending.begin() + added, pending.end(),
                     [&](std::size_t a, std::size_t b) { return links(a) > links(b); });
  }
  return sequence;
}

/// Dynamic programming over the intervals of a sequence of the operands.
class IntervalOrder {
 public:
  explicit IntervalOrder(const OrderProblem& problem)
      : problem_(problem),
        sequence_(walk(problem)),
        count_(sequence_.size()),
        first_(problem.sizes.size(), count_),
        last_(problem.sizes.size(), 0),
        crossing_(count_),
        least_flops_(count_, 1),
        elements_(count_ * count_, 1),
        cost_(count_ * count_, 0),
        split_(count_ * count_, 0) {
    for (std::size_t at = 0; at < count_; ++at) {
      for (const Label label : operand(at).labels) {
        first_[label] = std::min(first_[label], at);
        last_[label] = contains(problem.kept, label) ? count_ : at;
      }
    }
    for (Label label = 0; label < first_.size(); ++label) {
      for (std::size_t gap = first_[label]; last_[label] < count_ && gap < last_[label]; ++gap)
        crossing_[gap].push_back(label);
      if (last_[label] < count_ && last_[label] == first_[label] + 1) {
        double& least = least_flops_[first_[label]];
        least = std::max(least, 2.0) * problem.sizes[label];
      }
    }
    for (std::size_t begin = count_; begin-- > 0;) solve_from(begin);
  }

  std::size_t emit(std::size_t begin, std::size_t end, ContractionOrder& order) const {
    if (begin == end) return sequence_[begin];
    const std::size_t gap = split_[(begin * count_) + end];
    const std::size_t left = emit(begin, gap, order);
    const std::size_t right = emit(gap + 1, end, order);
    order.emplace_back(left, right);
    return count_ + order.size() - 1;
  }

 private:
  const OrderProblem::Operand& operand(std::size_t at) const { return problem_.operands[sequence_[at]]; }

  /// Any join with this result costs at least the first number, and the second for each FLOP of each element.
  std::pair<double, double> least_join_cost(double elements, bool is_known_early) const {
    const StepCosts& costs = problem_.costs;
    const target::Load<double> load{.bytes_written = elements * costs.element_bytes};
    if (is_known_early) return {target::NodeCost::estimate_ahead_of_time(load), 0};
    const auto per_flop = static_cast<double>(std::min(costs.matmul.rates().per_flop, costs.mul.rates().per_flop));
    return {std::min(costs.matmul.estimate(load), costs.mul.estimate(load)), per_flop * elements};
  }

  /// Fills in the intervals that start at `begin`. Each cost is stored twice, so that both halves of a split are read
  /// in order.
  void solve_from(std::size_t begin) {
    LabelGroup open;
    bool is_known_early = true;
    for (std::size_t end = begin; end < count_; ++end) {
      for (const Label label : operand(end).labels) {
        if (!contains(open, label)) open.push_back(label);
      }
      std::erase_if(open, [&](Label label) { return first_[label] >= begin && last_[label] <= end; });
      is_known_early &= operand(end).is_known_early;
      double elements = 1;
      for (const Label label : open) elements *= problem_.sizes[label];
      elements_[(begin * count_) + end] = elements;
      const auto [fixed, slope] = least_join_cost(elements, is_known_early);
      double best = begin == end ? 0 : unreached;
      split_[(begin * count_) + end] = static_cast<std::uint32_t>(begin);
      for (std::size_t gap = begin; gap < end; ++gap) {
        const double halves = cost_[(begin * count_) + gap] + cost_[(end * count_) + gap + 1];
        if (halves + fixed + (least_flops_[gap] * slope) >= best) continue;
        Join join{elements, elements_[(begin * count_) + gap] + elements_[((gap + 1) * count_) + end], std::nullopt,
                  is_known_early};
        for (const Label label : crossing_[gap]) {
          if (first_[label] >= begin && last_[label] <= end) join.sum_over(problem_.sizes[label]);
        }
        if (const double total = halves + join_cost(problem_, join); total < best) {
          best = total;
          split_[(begin * count_) + end] = static_cast<std::uint32_t>(gap);
        }
      }
      cost_[(begin * count_) + end] = cost_[(end * count_) + begin] = best;
    }
  }

  const OrderProblem& problem_;
  std::vector<std::size_t> sequence_;
  std::size_t count_;
  /// By label, the positions of its first and last holder; the last is `count_` if the label is kept.
  std::vector<std::size_t> first_;
  std::vector<std::size_t> last_;
  /// For each gap between neighbours, the summed labels that span it.
  std::vector<LabelGroup> crossing_;
  /// For each gap, the FLOPs for each element that a split there takes at least. In a chain it takes just those.
  std::vector<double> least_flops_;
  /// By interval.
  std::vector<double> elements_;
  std::vector<double> cost_;
  std::vector<std::uint32_t> split_;
};

}  // namespace

ContractionOrder order_intervals(const OrderProblem& problem) {
  ContractionOrder order;
  IntervalOrder(problem).emit(0, problem.operands.size() - 1, order);
  return order;
}

}  // namespace tautomer::optimize
