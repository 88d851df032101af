#include "terms.hpp"

namespace tautomer::extract {
namespace {

/// Settles classes in order of cost. A node enters the queue with a lower bound on its term's cost, and is priced
/// exactly only if it reaches the front while its class is still open.
class TermCollector {
 public:
  /// Without a budget, terms are priced as trees.
  TermCollector(const Graph& graph, std::span<const Cost> costs, Budget* budget)
      : graph_(graph),
        costs_(costs),
        budget_(budget),
        terms_{Choice(graph.class_count(), no_node), std::vector(graph.class_count(), infinite), {}},
        priced_(graph.node_count()),
        seen_(budget != nullptr ? graph.class_count() : 0) {}

  Terms build(const std::vector<bool>& removed) && {
    terms_.order.reserve(graph_.class_count());
    std::vector<std::uint32_t> waiting(graph_.node_count());
    for (const NodeIndex node : indices(graph_.node_count())) {
      waiting[node] = static_cast<std::uint32_t>(graph_.children(node).size());
      if (!removed.empty() && removed[node]) ++waiting[node];
      if (waiting[node] == 0) offer(node);
    }
    while (!queue_.empty()) {
      const auto [cost, node] = queue_.top();
      queue_.pop();
      const ClassIndex owner = graph_.owner(node);
      if (terms_.choice[owner] != no_node) continue;
      if (!priced_[node]) {
        push_priced(node, budget_->exhausted() ? tree_cost(node) : shared_cost(node));
        continue;
      }
      terms_.choice[owner] = node;
      terms_.cost[owner] = cost;
      terms_.order.push_back(owner);
      for (const NodeIndex user : graph_.users(owner)) {
        if (--waiting[user] == 0) offer(user);
      }
    }
    return std::move(terms_);
  }

 private:
  Cost own_cost(NodeIndex node) const { return std::max<Cost>(costs_[node], 0); }

  void offer(NodeIndex node) {
    if (terms_.choice[graph_.owner(node)] != no_node) return;
    if (budget_ == nullptr || graph_.children(node).size() < 2) return push_priced(node, tree_cost(node));
    Cost dearest = 0;
    for (const ClassIndex child : graph_.children(node)) dearest = std::max(dearest, terms_.cost[child]);
    queue_.emplace(capped_sum(own_cost(node), dearest), node);
  }

  void push_priced(NodeIndex node, Cost cost) {
    Cost& best = terms_.cost[graph_.owner(node)];
    if (cost >= best && best < infinite) return;
    best = cost;
    priced_[node] = true;
    queue_.emplace(cost, node);
  }

  Cost tree_cost(NodeIndex node) const {
    Cost total = own_cost(node);
    for (const ClassIndex child : graph_.children(node)) total = capped_sum(total, terms_.cost[child]);
    return total;
  }

  /// Gives up once the node has lost to another of its class.
  Cost shared_cost(NodeIndex node) {
    const Cost rival = terms_.cost[graph_.owner(node)];
    Cost total = 0;
    seen_.clear();
    pending_.assign(1, node);
    while (!pending_.empty() && total < rival) {
      const NodeIndex next = take_last(pending_);
      total += own_cost(next);
      budget_->spend(1 + graph_.children(next).size());
      for (const ClassIndex child : graph_.children(next)) {
        if (seen_.insert(child)) pending_.push_back(terms_.choice[child]);
      }
    }
    return total;
  }

  const Graph& graph_;
  std::span<const Cost> costs_;
  Budget* budget_;
  Terms terms_;  // Until a class is settled, its cost is that of its best priced node.
  std::vector<bool> priced_;
  MinQueue<Cost> queue_;
  Marks seen_;
  std::vector<NodeIndex> pending_;
};

}  // namespace

Terms tree_terms(const Graph& graph, std::span<const Cost> costs, const std::vector<bool>& removed) {
  return TermCollector(graph, costs, nullptr).build(removed);
}

Terms shared_terms(const Graph& graph, Budget& budget) {
  return TermCollector(graph, graph.costs(), &budget).build({});
}

Solution guided_solution(const Graph& graph, std::span<const double> weights) {
  constexpr unsigned precision = 10;
  std::vector<Cost> costs(graph.node_count());
  for (const NodeIndex node : indices(graph.node_count())) {
    const auto shunned = static_cast<int>((1 - std::clamp(weights[node], 0.0, 1.0)) * (1U << precision));
    // The last term makes weights count among free nodes too.
    costs[node] = ((std::max<Cost>(graph.cost(node), 0) >> precision) * shunned) + shunned;
  }
  return solution_of(graph, tree_terms(graph, costs).choice);
}

}  // namespace tautomer::extract
