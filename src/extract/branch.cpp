#include "branch.hpp"

#include "reduction.hpp"
#include "terms.hpp"

namespace tautomer::extract {
namespace {

/// Limits on the recursion, and on the summed size of the graphs that it holds.
constexpr std::size_t most_levels = 200;
constexpr std::size_t most_held = 4'000'000;

struct Depth {
  std::size_t levels = 0;
  std::size_t held = 0;
};

Outcome explore(const Graph& graph, const std::vector<bool>& removed, Cost limit, Depth depth, Budget& budget);

/// The most promising node of the root whose next best node is the least promising; `no_node` if no root has two.
NodeIndex branching_node(const Graph& graph, const Landmarks& landmarks, const std::vector<bool>& removed) {
  NodeIndex chosen = no_node;
  std::pair<Cost, std::ptrdiff_t> best_score{-infinite, 0};
  for (const ClassIndex root : graph.roots()) {
    NodeIndex first = no_node;
    Cost second = infinite;
    std::ptrdiff_t count = 0;
    for (NodeIndex node : graph.nodes(root)) {
      if (removed[node]) continue;
      ++count;
      if (first == no_node || landmarks.bound_with[node] < landmarks.bound_with[first]) std::swap(first, node);
      if (node != no_node) second = std::min(second, landmarks.bound_with[node]);
    }
    if (count < 2 || std::pair(second, -count) <= best_score) continue;
    best_score = {second, -count};
    chosen = first;
  }
  return chosen;
}

Outcome branch(const Graph& graph, const Landmarks& landmarks, Cost limit, Depth depth, Budget& budget) {
  Outcome outcome{.bound = landmarks.bound};
  const auto consider = [&](Solution solution) {
    if (solution.cost >= limit) return;
    limit = solution.cost;
    outcome.best = std::move(solution);
  };
  consider(guided_solution(graph, landmarks.weights));
  budget.spend(3 * graph.size());
  depth = {depth.levels + 1, depth.held + graph.size()};
  if (landmarks.bound >= limit || budget.exhausted() || depth.levels > most_levels || depth.held > most_held) {
    return outcome;
  }

  const auto hopeless = [&] {
    std::vector<bool> removed(graph.node_count());
    for (const NodeIndex node : indices(graph.node_count())) removed[node] = landmarks.bound_with[node] >= limit;
    return removed;
  };
  Cost bound = infinite;
  const auto descend = [&](const std::vector<bool>& removed) {
    Outcome below = budget.exhausted() ? Outcome() : explore(graph, removed, limit, depth, budget);
    consider(std::move(below.best));
    bound = std::min({bound, below.bound, limit});
  };
  std::vector<bool> removed = hopeless();
  const NodeIndex pivot = branching_node(graph, landmarks, removed);
  if (pivot != no_node) {
    for (const NodeIndex node : graph.nodes(graph.owner(pivot))) removed[node] = node != pivot;
    descend(removed);
    if (landmarks.bound >= limit) return outcome;
    removed = hopeless();
    removed[pivot] = true;
  }
  descend(removed);
  outcome.bound = std::max(outcome.bound, bound);
  return outcome;
}

Outcome explore(const Graph& graph, const std::vector<bool>& removed, Cost limit, Depth depth, Budget& budget) {
  const std::optional<Reduction> reduction = reduce(graph, removed, budget);
  if (!reduction) return {.bound = infinite};
  const std::vector<Reduction> parts = split(reduction->graph);
  std::vector<Landmarks> landmarks;
  Cost bound = reduction->offset;
  for (const Reduction& part : parts) {
    landmarks.push_back(find_landmarks(part.graph, budget));
    bound += landmarks.back().bound;
  }

  Choice choice(reduction->graph.class_count(), no_node);
  for (const std::uint32_t index : indices(parts.size())) {
    if (bound >= limit) return {.bound = bound};
    const Cost others = bound - landmarks[index].bound;
    const Outcome outcome = branch(parts[index].graph, landmarks[index], limit - others, depth, budget);
    bound = others + outcome.bound;
    if (!outcome.best.found()) return {.bound = bound};
    parts[index].lift(reduction->graph, outcome.best.choice, choice);
  }
  Choice lifted(graph.class_count(), no_node);
  reduction->lift(graph, choice, lifted);
  return {solution_of(graph, lifted), bound};
}

}  // namespace

Outcome branch_and_reduce(const Graph& graph, const Landmarks& landmarks, Cost limit, Budget& budget) {
  return branch(graph, landmarks, limit, {}, budget);
}

}  // namespace tautomer::extract
