#include "rules/contraction/order.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "rules/contraction/contraction_tree.hpp"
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

/// With `is_connected`, each pair must share a label that is summed.
double brute_force(const OrderProblem& problem, const std::vector<LabelGroup>& tensors, bool is_connected = false) {
  if (tensors.size() == 1) return 0;
  double best = std::numeric_limits<double>::infinity();
  for (std::size_t right = 1; right < tensors.size(); ++right) {
    for (std::size_t left = 0; left < right; ++left) {
      const auto links = [&](Label label) { return contains(tensors[right], label) && !contains(problem.kept, label); };
      if (is_connected && std::ranges::none_of(tensors[left], links)) continue;
      std::vector<LabelGroup> rest = tensors;
      const double flops = contract(problem, rest, left, right);
      rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(right));
      rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(left));
      best = std::min(best, flops + brute_force(problem, rest, is_connected));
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

/// Operands that a random tree connects, with `extra` more labels. Some of those have three holders, and some are kept.
OrderProblem random_network(std::size_t count, std::size_t extra, Random& random) {
  OrderProblem problem{.operands = std::vector<OrderProblem::Operand>(count)};
  for (Label label = 0; label + 1 < count + extra; ++label) {
    problem.sizes.push_back(static_cast<double>(random.between(2, 9)));
    const std::size_t last = label + 1 < count ? label + 1 : 1 + random.below(count - 1);
    std::set<std::size_t> holders{last, random.below(last)};
    if (label + 1 >= count && random.below(3) == 0) holders.insert(random.below(count));
    if (label + 1 >= count && random.below(4) == 0) problem.kept.push_back(label);
    for (const std::size_t holder : holders) problem.operands[holder].labels.push_back(label);
  }
  return problem;
}

bool uses_each_tensor_once(const OrderProblem& problem, const ContractionOrder& order) {
  const std::size_t count = problem.operands.size();
  std::set<std::size_t> used;
  for (std::size_t step = 0; step < order.size(); ++step) {
    if (std::max(order[step].first, order[step].second) >= count + step) return false;
    used.insert({order[step].first, order[step].second});
  }
  return order.size() + 1 == count && used.size() == 2 * order.size();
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

TEST_CASE("the search of connected subgraphs finds what brute force does without outer products, within its bound") {
  Random random(3);
  for (int trial = 0; trial < 60; ++trial) {
    const OrderProblem problem = random_network(2 + random.below(5), random.below(5), random);
    const double best = brute_force(problem, labels_of(problem), true);
    // A cost has a little more than the FLOPs, to break ties.
    for (const double bound : {1.1 * best, unreached}) {
      const ConnectedOrder found = order_connected(problem, bound);
      CHECK(found.is_exhaustive);
      CHECK(flops_of(problem, found.order.value_or(ContractionOrder())) == best);
    }
    CHECK_FALSE(order_connected(problem, best - 1).order.has_value());
  }
}

TEST_CASE("a network of any size gets a whole order, which is no dearer than a connected or a greedy one") {
  Random random(4);
  for (const std::size_t count : {10, 12, 16, 70, 300}) {
    const OrderProblem problem = random_network(count, std::min<std::size_t>(count / 2, 20), random);
    const ContractionOrder order = cheapest_order(problem);
    REQUIRE(uses_each_tensor_once(problem, order));
    ContractionTree rival(problem, order_connected(problem, unreached).order.value_or(ContractionOrder()));
    rival.complete_greedily();
    CHECK(rival.cost() == doctest::Approx(flops_of(problem, rival.order())));
    CHECK(flops_of(problem, order) <= flops_of(problem, rival.order()));
  }
}
