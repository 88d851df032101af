#include "graph.hpp"

namespace tautomer::extract {
namespace {

void make_set(std::vector<ClassIndex>& classes) {
  std::ranges::sort(classes);
  classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
}

}  // namespace

void Graph::add_node(Cost cost, std::vector<ClassIndex>& children) {
  if (children.size() > 1) make_set(children);
  owners_.push_back(static_cast<ClassIndex>(class_count()));
  costs_.push_back(cost);
  children_.push_back(children);
  has_negative_cost_ |= cost < 0;
}

void Graph::finish(std::vector<ClassIndex> roots) {
  roots_ = std::move(roots);
  make_set(roots_);
  users_ = Lists::gather(class_count(), [&](const auto& add) {
    for (const NodeIndex node : indices(node_count())) {
      for (const ClassIndex child : children(node)) add(child, node);
    }
  });
}

Cost Graph::floor(ClassIndex owner) const {
  Cost least = infinite;
  for (const NodeIndex node : nodes(owner)) least = std::min(least, cost(node));
  return least;
}

Cost Graph::most_gained() const {
  Cost gained = 0;
  if (!has_negative_cost_) return gained;
  for (const ClassIndex target : indices(class_count())) gained -= std::min<Cost>(floor(target), 0);
  return gained;
}

Lists Graph::successors(const std::vector<bool>& removed) const {
  Lists lists;
  Marks seen(class_count());
  std::vector<ClassIndex> distinct;
  for (const ClassIndex owner : indices(class_count())) {
    seen.clear();
    distinct.clear();
    for (const NodeIndex node : nodes(owner)) {
      if (!removed.empty() && removed[node]) continue;
      for (const ClassIndex child : children(node)) {
        if (seen.insert(child)) distinct.push_back(child);
      }
    }
    lists.push_back(distinct);
  }
  return lists;
}

Solution solution_of(const Graph& graph, const Choice& choice) {
  Solution solution{Choice(graph.class_count(), no_node), 0};
  std::vector<ClassIndex> pending(graph.roots().begin(), graph.roots().end());
  while (!pending.empty()) {
    const ClassIndex current = take_last(pending);
    if (solution.choice[current] != no_node) continue;
    const NodeIndex node = choice[current];
    if (node == no_node) return {};
    solution.choice[current] = node;
    solution.cost += graph.cost(node);
    for (const ClassIndex child : graph.children(node)) pending.push_back(child);
  }
  return solution;
}

}  // namespace tautomer::extract
