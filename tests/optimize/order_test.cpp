#include "rules/contraction/order.hpp"

#include <algorithm>
#include <limits>

#include "tautomer/support/random.hpp"
#include "testing.hpp"

using namespace tautomer;
using namespace tautomer::optimize;

namespace {

/// Contracts two of `tensors`, which it replaces by empty ones, appends the result, and returns the FLOPs.
double contract(const OrderProblem& problem, std::vector<LabelGroup>& tensors, std::size_t left, std::size_t right) {
  LabelGroup all = std::exchange(tensors[left], {});
  for (const Label label : std::exchange(tensors[right], {})) {
    if (!contains(all, label)) all.push_back(label);
  }
  double flops = 1;
  for (const Label label : all) flops *= problem.sizes[label];
  const auto is_done = [&](Label label) {
    return !contains(problem.kept, label) && !contains(flattened(tensors), label);
  };
  if (std::erase_if(all, is_done) != 0) flops *= 2;
  tensors.push_back(all);
  return flops;
}

std::vector<LabelGroup> labels_of(const OrderProblem& problem) {
  std::vector<LabelGroup> tensors;
  for (const OrderProblem::Operand& operand : problem.operands) tensors.push_back(operand.labels);
  return tensors;
}

double flops_of(const OrderProblem& problem, const ContractionOrder& order) {
  std::vector<LabelGroup> tensors = labels_of(problem);
  double flops = 0;
  for (const auto& [left, right] : order) flops += contract(problem, tensors, left, right);
  return flops;
}

double brute_force(const OrderProblem& problem, const std::vector<LabelGroup>& tensors) {
  if (tensors.size() == 1) return 0;
  double best = std::numeric_limits<double>::infinity();
  for (std::size_t right = 1; right < tensors.size(); ++right) {
    for (std::size_t left = 0; left < right; ++left) {
      std::vector<LabelGroup> rest = tensors;
      const double flops = contract(problem, rest, left, right);
      rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(right));
      rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(left));
      best = std::min(best, flops + brute_force(problem, rest));
    }
  }
  return best;
}

double textbook_chain(const std::vector<double>& sizes) {
  const std::size_t count = sizes.size() - 1;
  std::vector<std::vector<double>> cost(count, std::vector<double>(count));
  for (std::size_t span = 1; span < count; ++span) {
    for (std::size_t i = 0, j = span; j < count; ++i, ++j) {
      cost[i][j] = std::numeric_limits<double>::infinity();
      for (std::size_t k = i; k < j; ++k) {
        cost[i][j] = std::min(cost[i][j], cost[i][k] + cost[k + 1][j] + (2 * sizes[i] * sizes[k + 1] * sizes[j + 1]));
      }
    }
  }
  return cost.front().back();
}

}  // namespace

TEST_CASE("small contractions get the order that brute force finds") {
  Random random(1);
  for (int trial = 0; trial < 100; ++trial) {
    OrderProblem problem{.operands = std::vector<OrderProblem::Operand>(2 + random.below(4))};
    for (Label label = 0; label < 6; ++label) {
      problem.sizes.push_back(static_cast<double>(random.between(2, 30)));
      int holders = 0;
      for (OrderProblem::Operand& operand : problem.operands) {
        if (random.below(5) >= 2) continue;
        operand.labels.push_back(label);
        ++holders;
      }
      if (holders < 2 || random.below(4) == 0) problem.kept.push_back(label);
    }
    CHECK(flops_of(problem, cheapest_order(problem)) == brute_force(problem, labels_of(problem)));
  }
}

TEST_CASE("a long chain gets the textbook order, however its matrices are listed") {
  Random random(2);
  for (const std::size_t count : {10, 37, 80}) {
    OrderProblem problem{.kept = {0, count}};
    for (Label label = 0; label <= count; ++label) problem.sizes.push_back(static_cast<double>(random.between(2, 200)));
    for (Label label = 0; label < count; ++label) problem.operands.push_back({{label, label + 1}});
    for (std::size_t i = count; i > 1; --i) std::swap(problem.operands[i - 1], problem.operands[random.below(i)]);
    CHECK(flops_of(problem, cheapest_order(problem)) == textbook_chain(problem.sizes));
  }
}
