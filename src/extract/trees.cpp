#include <cmath>
#include <tuple>

#include "lists.hpp"
#include "structure.hpp"
#include "tautomer/extract/extract.hpp"

namespace tautomer::extract {
namespace {

/// The stage at which each class is settled. A negative cost makes a node cheaper than its children, so then whatever
/// lies below a class must be settled first, however dear it is.
std::vector<std::uint32_t> stages_of(const Problem& problem) {
  const auto nodes = indices(problem.node_count());
  if (std::ranges::none_of(nodes, [&](NodeIndex node) { return problem.cost(node) < 0; })) {
    return std::vector<std::uint32_t>(problem.class_count(), 0);
  }
  return strong_components(Lists::gather(problem.class_count(), [&](const auto& add) {
    for (const NodeIndex node : nodes) {
      for (const ClassIndex child : problem.children(node)) add(problem.owner(node), child);
    }
  }));
}

}  // namespace

// Knuth's generalization of Dijkstra's algorithm: a node is priced once all its children are settled.
Trees cheapest_trees(const Problem& problem) {
  constexpr double largest = std::numeric_limits<double>::max();
  const Lists users = Lists::gather(problem.class_count(), [&](const auto& add) {
    for (const NodeIndex node : indices(problem.node_count())) {
      for (const ClassIndex child : problem.children(node)) add(child, node);
    }
  });
  const std::vector<std::uint32_t> stages = stages_of(problem);
  Trees trees{Choice(problem.class_count(), no_node),
              std::vector(problem.class_count(), std::numeric_limits<double>::infinity())};
  std::vector<bool> settled(problem.class_count());
  MinQueue<std::pair<std::uint32_t, double>> queue;

  const auto offer = [&](NodeIndex node) {
    const ClassIndex owner = problem.owner(node);
    double cost = problem.cost(node);
    if (settled[owner] || std::isinf(cost)) return;
    for (const ClassIndex child : problem.children(node))
      cost = std::clamp(cost + trees.cost[child], -largest, largest);
    if (std::tie(cost, node) >= std::tie(trees.cost[owner], trees.choice[owner])) return;
    if (cost < trees.cost[owner]) queue.push({{stages[owner], cost}, owner});
    trees.cost[owner] = cost;
    trees.choice[owner] = node;
  };

  std::vector<std::uint32_t> waiting(problem.node_count());
  for (const NodeIndex node : indices(problem.node_count())) {
    waiting[node] = static_cast<std::uint32_t>(problem.children(node).size());
    if (waiting[node] == 0) offer(node);
  }
  while (!queue.empty()) {
    const ClassIndex next = queue.top().second;
    queue.pop();
    if (settled[next]) continue;
    settled[next] = true;
    for (const NodeIndex user : users[next]) {
      if (--waiting[user] == 0) offer(user);
    }
  }
  return trees;
}

}  // namespace tautomer::extract
