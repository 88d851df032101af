#include "rules/contraction/contraction_tree.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <tuple>

namespace tautomer::optimize {
namespace {

constexpr std::size_t subtree_leaves = 8;
constexpr int most_reconfiguring_passes = 8;
/// Of the tensors that share one label, a new one is paired with so many, which keeps a diagonal of many linear.
constexpr std::size_t most_partners = 16;

}  // namespace

ContractionTree::ContractionTree(const OrderProblem& problem, const ContractionOrder& start)
    : problem_(&problem), uses_(problem.sizes.size()) {
  for (const Label label : problem.kept) uses_[label] = 1;
  for (const OrderProblem::Operand& operand : problem.operands) {
    Tensor& tensor = tensors_.emplace_back(Tensor{.is_known_early = operand.is_known_early});
    for (const Label label : operand.labels) {
      ++uses_[label];
      tensor.labels.push_back({label, 1});
      tensor.elements *= problem.sizes[label];
    }
    std::ranges::sort(tensor.labels, {}, &OpenLabel::label);
  }
  for (const auto& [left, right] : start) tensors_.push_back(joined(left, right));
  root_ = tensors_.size() - 1;
}

LabelGroup ContractionTree::open_labels(std::size_t tensor) const {
  LabelGroup labels;
  for (const OpenLabel& open : tensors_[tensor].labels) labels.push_back(open.label);
  return labels;
}

ContractionTree::Tensor ContractionTree::joined(std::size_t left, std::size_t right) const {
  const Tensor& a = tensors_[left];
  const Tensor& b = tensors_[right];
  std::vector<OpenLabel> all(a.labels.size() + b.labels.size());
  std::ranges::merge(a.labels, b.labels, all.begin(), {}, &OpenLabel::label, &OpenLabel::label);
  Tensor result{.is_known_early = a.is_known_early && b.is_known_early, .left = left, .right = right};
  Join join{1, a.elements + b.elements, std::nullopt, result.is_known_early};
  for (std::size_t i = 0; i < all.size(); ++i) {
    OpenLabel open = all[i];
    if (i + 1 < all.size() && all[i + 1].label == open.label) open.holders += all[++i].holders;
    if (open.holders == uses_[open.label]) {
      join.sum_over(problem_->sizes[open.label]);
    } else {
      result.labels.push_back(open);
      join.result *= problem_->sizes[open.label];
    }
  }
  result.elements = join.result;
  result.cost = join_cost(*problem_, join);
  return result;
}

std::vector<std::size_t> ContractionTree::unjoined() const {
  std::vector<bool> is_joined(tensors_.size());
  for (const Tensor& tensor : std::span(tensors_).subspan(problem_->operands.size()))
    is_joined[tensor.left] = is_joined[tensor.right] = true;
  std::vector<std::size_t> found;
  for (std::size_t tensor = 0; tensor < tensors_.size(); ++tensor) {
    if (!is_joined[tensor]) found.push_back(tensor);
  }
  return found;
}

void ContractionTree::complete_greedily(double weight, Random* noise) {
  using Pair = std::tuple<double, std::size_t, std::size_t>;
  std::priority_queue<Pair, std::vector<Pair>, std::greater<>> pairs;
  std::vector<std::vector<std::size_t>> holders(uses_.size());
  const auto offer = [&](std::size_t tensor) {
    for (const Label label : open_labels(tensor)) {
      if (contains(problem_->kept, label)) continue;
      const std::span<const std::size_t> partners = holders[label];
      for (const std::size_t other : partners.last(std::min(partners.size(), most_partners))) {
        const double result = joined(other, tensor).elements * (noise != nullptr ? 1 + (3 * noise->unit()) : 1);
        pairs.emplace(result - (weight * (tensors_[other].elements + tensors_[tensor].elements)), other, tensor);
      }
      holders[label].push_back(tensor);
    }
  };
  std::vector<std::size_t> open = unjoined();
  std::ranges::for_each(open, offer);
  while (open.size() > 1) {
    if (pairs.empty()) {
      std::ranges::stable_sort(open, {}, [&](std::size_t tensor) { return tensors_[tensor].elements; });
      pairs.emplace(0, open[0], open[1]);
    }
    const auto [score, left, right] = pairs.top();
    pairs.pop();
    if (!contains(open, left) || !contains(open, right)) continue;
    for (const std::size_t used : {left, right}) {
      std::erase(open, used);
      for (const Label label : open_labels(used)) std::erase(holders[label], used);
    }
    tensors_.push_back(joined(left, right));
    offer(open.emplace_back(tensors_.size() - 1));
  }
  root_ = open.front();
}

std::vector<std::size_t> ContractionTree::joins() const {
  std::vector<std::size_t> found;
  for (std::vector<std::size_t> pending{root_}; !pending.empty();) {
    const std::size_t tensor = pending.back();
    pending.pop_back();
    if (is_operand(tensor)) continue;
    found.push_back(tensor);
    pending.insert(pending.end(), {tensors_[tensor].left, tensors_[tensor].right});
  }
  std::ranges::reverse(found);
  return found;
}

/// The subtree grows where the joins are dearest.
bool ContractionTree::reconfigure_below(std::size_t top) {
  std::vector<std::size_t> leaves{top};
  double old_cost = 0;
  while (leaves.size() < subtree_leaves) {
    const auto dearest = std::ranges::max_element(
        leaves, {}, [&](std::size_t tensor) { return is_operand(tensor) ? -1 : tensors_[tensor].cost; });
    if (is_operand(*dearest)) break;
    const Tensor& opened = tensors_[*dearest];
    old_cost += opened.cost;
    *dearest = opened.left;
    leaves.push_back(opened.right);
  }
  OrderProblem part{{}, open_labels(top), problem_->sizes, problem_->costs, problem_->most_elements};
  for (const std::size_t leaf : leaves) part.operands.push_back({open_labels(leaf), tensors_[leaf].is_known_early});
  const std::size_t old_count = tensors_.size();
  double new_cost = 0;
  for (const auto& [left, right] : order_subsets(part)) {
    new_cost += tensors_.emplace_back(joined(leaves[left], leaves[right])).cost;
    leaves.push_back(tensors_.size() - 1);
  }
  const bool improves = new_cost < old_cost * (1 - 1e-9);
  if (improves) tensors_[top] = tensors_.back();
  tensors_.resize(improves ? tensors_.size() - 1 : old_count);
  return improves;
}

void ContractionTree::reconfigure() {
  bool has_improved = true;
  for (int pass = 0; pass < most_reconfiguring_passes && has_improved; ++pass) {
    has_improved = false;
    for (const std::size_t top : joins()) has_improved |= reconfigure_below(top);
  }
}

double ContractionTree::cost() const {
  double total = 0;
  for (const std::size_t tensor : joins()) total += tensors_[tensor].cost;
  return total;
}

ContractionOrder ContractionTree::order() const {
  ContractionOrder order;
  std::vector<std::size_t> numbers(tensors_.size());
  const auto number = [&](std::size_t tensor) { return is_operand(tensor) ? tensor : numbers[tensor]; };
  for (const std::size_t tensor : joins()) {
    numbers[tensor] = problem_->operands.size() + order.size();
    order.emplace_back(number(tensors_[tensor].left), number(tensors_[tensor].right));
  }
  return order;
}

}  // namespace tautomer::optimize
