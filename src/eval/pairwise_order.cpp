#include "tautomer/eval/pairwise_order.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace tautomer::eval {
namespace {

/// In multiplications.
constexpr double little_work = 1e6;
constexpr double least_gain = 4;
/// The greedy order takes cubic time.
constexpr std::size_t most_greedy_inputs = 128;

/// A contraction, part of the way through.
class PartialOrder {
 public:
  PartialOrder(const ir::primitive::Contract& contract, const ir::Extents& extents)
      : extents_(extents), labels_(contract.inputs), users_(extents.size()), open_(labels_.size()) {
    std::iota(open_.begin(), open_.end(), 0);
    for (const std::size_t label : contract.result) ++users_[label];
    for (ir::Labels& labels : labels_) {
      std::ranges::sort(labels);
      labels.erase(std::ranges::unique(labels).begin(), labels.end());
      for (const std::size_t label : labels) ++users_[label];
    }
    for (ir::Labels& labels : labels_) {
      const auto own = std::ranges::stable_partition(labels, [&](std::size_t label) { return users_[label] > 1; });
      order_.own.emplace_back(own.begin(), own.end());
      labels.erase(own.begin(), own.end());
    }
  }

  void finish_as_written() {
    for (std::size_t input = 1; input < order_.own.size(); ++input) join(input == 1 ? 0 : labels_.size() - 1, input);
  }

  /// Takes the smallest product each time, of those that are no outer product if there is one.
  void finish_greedily() {
    while (open_.size() > 1) {
      std::tuple<bool, double, std::size_t, std::size_t> best{true, INFINITY, open_[0], open_[1]};
      for (auto right = open_.begin(); right != open_.end(); ++right) {
        for (auto left = open_.begin(); left != right; ++left) {
          const bool is_outer = std::ranges::find_first_of(labels_[*left], labels_[*right]) == labels_[*left].end();
          best = std::min(best, {is_outer, product(*left, *right).elements, *left, *right});
        }
      }
      join(std::get<2>(best), std::get<3>(best));
    }
  }

  double work() const {
    double total = 0;
    for (const PairProduct& step : order_.products) total += step.multiplications;
    return total;
  }

  PairwiseOrder take() { return std::move(order_); }

 private:
  bool has(std::size_t tensor, std::size_t label) const { return std::ranges::binary_search(labels_[tensor], label); }

  ir::Labels labels_of_both(std::size_t left, std::size_t right) const {
    ir::Labels both;
    std::ranges::set_union(labels_[left], labels_[right], std::back_inserter(both));
    return both;
  }

  PairProduct product(std::size_t left, std::size_t right) const {
    PairProduct step{left, right};
    for (const std::size_t label : labels_of_both(left, right)) {
      const auto extent = static_cast<double>(extents_[label]);
      step.multiplications *= extent;
      if (users_[label] == 2 && has(left, label) && has(right, label)) {
        step.summed.push_back(label);
      } else {
        step.elements *= extent;
      }
    }
    return step;
  }

  void join(std::size_t left, std::size_t right) {
    const PairProduct& step = order_.products.emplace_back(product(left, right));
    for (const std::size_t label : labels_[left]) users_[label] -= has(right, label) ? 1 : 0;
    ir::Labels kept;
    std::ranges::set_difference(labels_of_both(left, right), step.summed, std::back_inserter(kept));
    std::erase_if(open_, [&](std::size_t tensor) { return tensor == left || tensor == right; });
    open_.push_back(labels_.size());
    labels_.push_back(std::move(kept));
  }

  const ir::Extents& extents_;
  /// By tensor, ascending.
  std::vector<ir::Labels> labels_;
  /// By label: the open tensors that have it, and the result.
  std::vector<std::size_t> users_;
  /// The tensors that are still to be multiplied.
  std::vector<std::size_t> open_;
  PairwiseOrder order_;
};

}  // namespace

PairwiseOrder pairwise_order(const ir::primitive::Contract& contract, const ir::Extents& extents) {
  PartialOrder written(contract, extents);
  written.finish_as_written();
  const std::size_t count = contract.inputs.size();
  if (count <= 2 || count > most_greedy_inputs || written.work() <= little_work) return written.take();
  PartialOrder greedy(contract, extents);
  greedy.finish_greedily();
  return least_gain * greedy.work() < written.work() ? greedy.take() : written.take();
}

}  // namespace tautomer::eval
