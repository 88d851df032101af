#include "tautomer/extract/problem.hpp"

#include <fmt/core.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <ranges>
#include <utility>

#include "tautomer/support/error.hpp"

namespace tautomer::extract {
namespace {

void check_index(const char* kind, std::uint32_t index, std::size_t count) {
  if (index >= count) throw Error(fmt::format("there is no {} {}: the problem has {}", kind, index, count));
}

void check_cost(double cost) {
  if (std::isnan(cost) || (std::isinf(cost) && cost < 0)) throw Error(fmt::format("a node cannot cost {}", cost));
}

}  // namespace

NodeIndex Problem::add_node(ClassIndex owner, double cost, std::span<const ClassIndex> children) {
  check_index("class", owner, classes_);
  for (const ClassIndex child : children) check_index("class", child, classes_);
  check_cost(cost);
  if (owners_.size() + children_.size() + children.size() + 1 >= no_node) {
    throw Error("a problem holds fewer than 2^32 nodes and children in all");
  }
  owners_.push_back(owner);
  costs_.push_back(cost);
  children_.insert(children_.end(), children.begin(), children.end());
  starts_.push_back(static_cast<std::uint32_t>(children_.size()));
  return static_cast<NodeIndex>(owners_.size() - 1);
}

void Problem::add_root(ClassIndex root) {
  check_index("class", root, classes_);
  roots_.push_back(root);
}

void Problem::set_cost(NodeIndex node, double cost) {
  check_index("node", node, node_count());
  check_cost(cost);
  costs_[node] = cost;
}

std::vector<ClassIndex> chosen_classes(const Problem& problem, const Choice& choice) {
  return chosen_classes(problem, choice, problem.roots());
}

std::vector<ClassIndex> chosen_classes(const Problem& problem, const Choice& choice,
                                       std::span<const ClassIndex> roots) {
  boost::unordered_flat_map<ClassIndex, bool> finished;
  std::vector<ClassIndex> order;
  std::vector<ClassIndex> pending(roots.rbegin(), roots.rend());
  while (!pending.empty()) {
    const ClassIndex current = pending.back();
    if (const auto [entry, is_new] = finished.try_emplace(current, false); !is_new) {
      if (!std::exchange(entry->second, true)) order.push_back(current);
      pending.pop_back();
      continue;
    }
    const NodeIndex node = current < choice.size() ? choice[current] : no_node;
    if (node >= problem.node_count() || problem.owner(node) != current) {
      throw Error(fmt::format("the choice has no node of class {}", current));
    }
    for (const ClassIndex child : std::views::reverse(problem.children(node))) {
      const auto entry = finished.find(child);
      if (entry == finished.end()) {
        pending.push_back(child);
      } else if (!entry->second) {
        throw Error(fmt::format("the choice has a cycle through class {}", child));
      }
    }
  }
  return order;
}

double cost_of(const Problem& problem, const Choice& choice) {
  long double total = 0;
  for (const ClassIndex chosen : chosen_classes(problem, choice)) total += problem.cost(choice[chosen]);
  return static_cast<double>(total);
}

}  // namespace tautomer::extract
