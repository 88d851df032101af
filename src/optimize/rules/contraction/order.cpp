#include "rules/contraction/order.hpp"

#include <algorithm>

#include "rules/contraction/contraction_tree.hpp"

namespace tautomer::optimize {
namespace {

/// Random starts are tried until they have ordered this many operands together.
constexpr std::size_t most_restarted_operands = 1024;

/// Whether each summed label links two operands, each operand has at most two links, and they form no ring.
bool is_chain(const OrderProblem& problem) {
  std::vector<std::size_t> holders(problem.sizes.size());
  std::size_t ends = 0;
  for (const OrderProblem::Operand& operand : problem.operands) {
    std::size_t links = 0;
    for (const Label label : operand.labels) {
      if (!contains(problem.kept, label)) links += ++holders[label] <= 2 ? 1 : 3;
    }
    if (links == 0 || links > 2) return false;
    ends += links == 1 ? 1 : 0;
  }
  return ends == 2;
}

}  // namespace

ContractionOrder cheapest_order(const OrderProblem& problem) {
  if (problem.operands.size() <= most_exact_operands) return order_subsets(problem);
  if (is_chain(problem)) return order_intervals(problem);
  ContractionTree best(problem, order_intervals(problem));
  best.reconfigure();
  const auto improve_on = [&](const ContractionOrder& start, double weight, Random* noise) {
    ContractionTree tree(problem, start);
    tree.complete_greedily(weight, noise);
    tree.reconfigure();
    if (tree.cost() < best.cost()) best = std::move(tree);
  };
  for (const double weight : {0, 1}) improve_on({}, weight, nullptr);
  // The margin lets the search find an order that is as cheap, and that may then be reconfigured further.
  const ConnectedOrder connected = order_connected(problem, best.cost() * (1 + 1e-9));
  if (connected.order) improve_on(*connected.order, 1, nullptr);
  if (connected.is_exhaustive) return best.order();
  Random noise(0);
  for (std::size_t trial = 0; trial < most_restarted_operands / problem.operands.size(); ++trial)
    improve_on({}, 2 * noise.unit(), &noise);
  return best.order();
}

}  // namespace tautomer::optimize
