#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include "tautomer/extract/problem.hpp"
#include "tautomer/support/random.hpp"

// Random problems, and their solution by brute force.
namespace tautomer::extract::reference {

inline constexpr double none = std::numeric_limits<double>::infinity();

/// Cycles, self-loops, repeats, free nodes and classes without a term. Costs are whole; every fourth seed has negative
/// ones. Every third has three layers, as in set cover, where sharing decides most.
inline Problem random_problem(std::uint64_t seed, int most_classes = 11) {
  Random random(seed);
  const auto count = static_cast<ClassIndex>(random.between(3, most_classes));
  const bool layered = seed % 3 == 0;
  const auto draw = [&](ClassIndex low) { return static_cast<ClassIndex>(random.between(low, count - 1)); };
  const std::int64_t dearest = seed % 2 == 0 ? 3 : 40;
  Problem problem(count);
  for (ClassIndex owner = 0; owner < count; ++owner) {
    const ClassIndex next_layer = layered ? ((owner * 3 / count) + 1) * count / 3 : owner;
    const ClassIndex below = std::max(next_layer, owner + 1);
    for (auto nodes = random.between(layered ? 2 : 1, 3); nodes > 0; --nodes) {
      std::vector<ClassIndex> children;
      for (auto arity = random.below(8) == 0 ? 0 : random.between(1, 3); arity > 0; --arity) {
        if (random.below(5) == 0) {
          children.push_back(draw(0));
        } else if (below < count) {
          children.push_back(draw(below));
        }
      }
      const auto cost = random.below(4) == 0 ? 0 : random.between(seed % 4 == 1 ? -dearest / 2 : 1, dearest);
      problem.add_node(owner, static_cast<double>(children.empty() ? 3 * cost : cost), children);
    }
    if (owner == 0 || (layered ? owner * 3 < count : random.below(5) == 0)) problem.add_root(owner);
  }
  return problem;
}

/// Choosing the fewest vertices that touch every edge of a random graph, which is hard to prove. The graph has `parts`
/// unconnected parts of the given size.
inline Problem vertex_cover(ClassIndex vertices, ClassIndex edges, std::uint64_t seed, int parts = 1) {
  Random random(seed);
  Problem problem;
  for (int part = 0; part < parts; ++part) {
    const std::size_t first = problem.class_count();
    for (ClassIndex vertex = 0; vertex < vertices; ++vertex) problem.add_node(problem.add_class(), 1);
    for (ClassIndex count = 0; count < edges; ++count) {
      const ClassIndex edge = problem.add_class();
      for (int end = 0; end < 2; ++end)
        problem.add_node(edge, 0, {static_cast<ClassIndex>(first + random.below(vertices))});
      problem.add_root(edge);
    }
  }
  return problem;
}

/// Calls `visit(choice, cost)` on every acyclic choice for exactly the classes that the roots reach.
inline void for_each_choice(const Problem& problem, const std::function<void(const Choice&, double)>& visit) {
  std::vector<std::vector<NodeIndex>> members(problem.class_count());
  for (NodeIndex node = 0; node < problem.node_count(); ++node) members[problem.owner(node)].push_back(node);
  Choice choice(problem.class_count(), no_node);
  const std::function<bool(NodeIndex, ClassIndex)> reaches = [&](NodeIndex node, ClassIndex target) {
    for (const ClassIndex child : problem.children(node)) {
      if (child == target || (choice[child] != no_node && reaches(choice[child], target))) return true;
    }
    return false;
  };
  const std::function<void(std::vector<ClassIndex>, double)> extend = [&](std::vector<ClassIndex> open, double cost) {
    while (!open.empty() && choice[open.back()] != no_node) open.pop_back();
    if (open.empty()) return visit(choice, cost);
    const ClassIndex next = open.back();
    for (const NodeIndex node : members[next]) {
      if (reaches(node, next)) continue;
      std::vector<ClassIndex> more = open;
      more.insert(more.end(), problem.children(node).begin(), problem.children(node).end());
      choice[next] = node;
      extend(more, cost + problem.cost(node));
      choice[next] = no_node;
    }
  };
  extend({problem.roots().begin(), problem.roots().end()}, 0);
}

inline double optimum(const Problem& problem) {
  double best = none;
  for_each_choice(problem, [&](const Choice& /*choice*/, double cost) { best = std::min(best, cost); });
  return best;
}

/// Relaxes every node as often as there are classes.
inline std::vector<double> tree_costs(const Problem& problem) {
  std::vector<double> costs(problem.class_count(), none);
  for (std::size_t round = 0; round < problem.class_count(); ++round) {
    for (NodeIndex node = 0; node < problem.node_count(); ++node) {
      double cost = problem.cost(node);
      for (const ClassIndex child : problem.children(node)) cost += costs[child];
      costs[problem.owner(node)] = std::min(costs[problem.owner(node)], cost);
    }
  }
  return costs;
}

}  // namespace tautomer::extract::reference
