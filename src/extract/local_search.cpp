#include "local_search.hpp"

#include <bit>

#include "selection.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::extract {
namespace {

/// After a change, this many users of the classes that it touched are looked at.
constexpr std::size_t most_neighbours = 200;
/// A ban spreads to this many users that have no other way.
constexpr std::size_t most_banned = 12;
/// Estimates are refreshed after as much work as this many passes over the graph.
constexpr std::int64_t passes_between_refreshes = 16;

class LocalSearch {
 public:
  LocalSearch(const Graph& graph, const Terms& terms, const Solution& start, Budget& budget)
      : graph_(graph),
        budget_(budget),
        selection_(graph, terms, start, budget),
        queued_(graph.node_count()),
        locked_(graph.class_count()),
        touched_(graph.class_count()),
        last_refresh_(budget.left()) {}

  Selection& selection() { return selection_; }

  /// Tries every single change, and those that they make possible.
  void descend_everywhere() {
    for (const ClassIndex target : indices(graph_.class_count())) {
      enqueue_class(target);
      descend();
      selection_.commit();
    }
  }

  /// Forces a node of an active class in. Keeps the outcome if it adds at most `tolerance`, and returns what it adds.
  Cost kick_in(NodeIndex node, Cost tolerance) {
    const Selection::Checkpoint start = begin_kick();
    locked_.insert(graph_.owner(node));
    return end_kick(start, selection_.choose(node), tolerance);
  }

  /// The same, but forces an active class out.
  Cost kick_out(ClassIndex target, Cost tolerance) {
    const Selection::Checkpoint start = begin_kick();
    return end_kick(start, evict(target), tolerance);
  }

 private:
  Selection::Checkpoint begin_kick() {
    budget_.spend(10);
    if (last_refresh_ - budget_.left() > passes_between_refreshes * static_cast<std::int64_t>(graph_.size())) {
      selection_.refresh_estimates();
      last_refresh_ = budget_.left();
    }
    return selection_.checkpoint();
  }

  Cost end_kick(Selection::Checkpoint start, bool succeeded, Cost tolerance) {
    if (succeeded) {
      enqueue_neighbours(start);
      descend();
    }
    const Cost added = succeeded ? selection_.cost() - start.cost : infinite;
    if (added > tolerance) selection_.undo(start);
    selection_.commit();
    selection_.banned().clear();
    locked_.clear();
    return added;
  }

  /// Moves every user of `target` to another node. A user that has none is evicted in its turn.
  bool evict(ClassIndex target) {
    evicted_.assign(1, target);
    selection_.banned().insert(target);
    for (std::size_t next = 0; next < evicted_.size(); ++next) {
      const ClassIndex current = evicted_[next];
      if (next == most_banned || std::ranges::binary_search(graph_.roots(), current)) return false;
      budget_.spend(graph_.users(current).size());
      for (const NodeIndex user : graph_.users(current)) {
        const ClassIndex owner = graph_.owner(user);
        if (selection_.chosen(owner) != user || selection_.banned().contains(owner) || replace(owner)) continue;
        selection_.banned().insert(owner);
        evicted_.push_back(owner);
      }
    }
    return true;
  }

  /// Moves an active class to the most promising of its other nodes that can be chosen.
  bool replace(ClassIndex target) {
    candidates_.clear();
    for (const NodeIndex node : graph_.nodes(target)) {
      if (node != selection_.chosen(target)) candidates_.emplace_back(selection_.estimate(node), node);
    }
    std::ranges::sort(candidates_);
    return std::ranges::any_of(candidates_, [&](const auto& candidate) { return selection_.choose(candidate.second); });
  }

  void enqueue(NodeIndex node) {
    if (selection_.chosen(graph_.owner(node)) != node && queued_.insert(node)) queue_.push_back(node);
  }

  void enqueue_class(ClassIndex target) {
    if (!selection_.active(target)) return;
    for (const NodeIndex node : graph_.nodes(target)) enqueue(node);
  }

  /// Queues the nodes that the changes since `start` may have made worth choosing.
  void enqueue_neighbours(Selection::Checkpoint start) {
    touched_.clear();
    cheaper_.clear();
    for (const Selection::UndoRecord& before : selection_.changes_since(start)) {
      if (!touched_.insert(before.target)) continue;
      const std::uint32_t references = selection_.references(before.target);
      if (graph_.has_negative_cost()) {
        if (references != before.references && std::min(references, before.references) < 2) {
          cheaper_.push_back(before.target);
        }
      } else if (before.node == no_node && references > 0) {
        cheaper_.push_back(before.target);
        enqueue_class(before.target);
      } else if (references == 1 && before.references > 1) {
        enqueue_class(selection_.sole_user(before.target));
      }
    }
    std::size_t seen = 0;
    for (std::size_t next = 0; next < cheaper_.size() && seen < most_neighbours; ++next) {
      for (const NodeIndex user : graph_.users(cheaper_[next]) | std::views::take(most_neighbours)) {
        const ClassIndex owner = graph_.owner(user);
        ++seen;
        if (!selection_.active(owner)) {
          if (selection_.lower_estimate(user)) cheaper_.push_back(owner);
        } else if (graph_.has_negative_cost()) {
          enqueue_class(owner);
        } else {
          enqueue(user);
        }
      }
    }
    budget_.spend(seen);
  }

  /// Takes the queued nodes that lower the cost.
  void descend() {
    ClassIndex measured = no_node;
    Cost most_saved = 0;
    for (std::size_t next = 0; next < queue_.size() && !budget_.exhausted(); ++next) {
      const NodeIndex node = queue_[next];
      const ClassIndex owner = graph_.owner(node);
      queued_.erase(node);
      budget_.spend(1);
      if (!selection_.active(owner) || selection_.chosen(owner) == node || locked_.contains(owner)) continue;
      if (std::exchange(measured, owner) != owner) most_saved = selection_.most_saved(owner);
      if (selection_.least_added(node) >= most_saved) continue;
      const Selection::Checkpoint start = selection_.checkpoint();
      if (!selection_.choose(node, most_saved)) continue;
      if (selection_.cost() < start.cost) {
        enqueue_neighbours(start);
        measured = no_node;
      } else {
        selection_.undo(start);
      }
    }
    queue_.clear();
    queued_.clear();
  }

  const Graph& graph_;
  Budget& budget_;
  Selection selection_;
  std::vector<NodeIndex> queue_;
  Marks queued_;
  Marks locked_;  // Descent may not take back the kick.
  Marks touched_;
  std::vector<ClassIndex> cheaper_;
  std::vector<ClassIndex> evicted_;
  std::vector<std::pair<Cost, NodeIndex>> candidates_;
  std::int64_t last_refresh_;
};

/// Kicks a random active class out, or another of its nodes in. Returns what that adds, `infinite` if it fails.
Cost kick_at_random(const Graph& graph, LocalSearch& search, Cost tolerance, Random& random, Budget& budget) {
  const Selection& selection = search.selection();
  ClassIndex target = 0;
  do {
    target = static_cast<ClassIndex>(((random.next() >> 32U) * graph.class_count()) >> 32U);
    budget.spend(1);
  } while (!selection.active(target));
  const auto nodes = graph.nodes(target);
  if (nodes.size() == 1 && graph.floor(target) < 0) return infinite;
  if (nodes.size() == 1 || random.below(4) == 0) return search.kick_out(target, tolerance);
  const auto draw = [&] {
    const auto node = static_cast<NodeIndex>(nodes.front() + random.below(nodes.size() - 1));
    return node < selection.chosen(target) ? node : node + 1;
  };
  NodeIndex node = draw();
  for (std::uint64_t rivals = random.below(3); rivals > 0; --rivals) {
    const NodeIndex rival = draw();
    if (selection.estimate(rival) < selection.estimate(node)) node = rival;
  }
  return search.kick_in(node, tolerance);
}

}  // namespace

Solution polish(const Graph& graph, const Terms& terms, const Solution& start, Cost goal, Budget& budget) {
  if (start.cost <= goal || budget.exhausted()) return start;
  LocalSearch search(graph, terms, start, budget);
  const Selection& selection = search.selection();
  const auto finished = [&] { return selection.cost() <= goal || budget.exhausted(); };
  for (Cost before = infinite; selection.cost() < before && !finished();) {
    search.descend_everywhere();
    before = selection.cost();
    for (const ClassIndex target : terms.order) {
      if (selection.references(target) > 1 && !finished()) search.kick_out(target, -1);
    }
    for (const ClassIndex target : terms.order) {
      for (const NodeIndex node : graph.nodes(target)) {
        if (!selection.active(target) || finished()) break;
        if (node != selection.chosen(target)) search.kick_in(node, -1);
      }
    }
  }
  return selection.solution();
}

Solution anneal(const Graph& graph, const Terms& terms, const Solution& start, Cost goal, std::uint64_t seed,
                Budget& budget) {
  if (start.cost <= goal || budget.exhausted()) return start;
  LocalSearch search(graph, terms, start, budget);
  const Selection& selection = search.selection();
  Random random(seed);
  Solution best = start;
  // Costs have no natural scale, so the temperature is steered to let a falling share of the uphill kicks through.
  const double first_share = 0.05 + (0.25 * random.unit());
  const auto total = static_cast<double>(budget.left());
  double temperature = 0;
  while (best.cost > goal && !budget.exhausted()) {
    const double remaining = static_cast<double>(budget.left()) / total;
    const double share = first_share * remaining * remaining;
    // Leading zeros give a nearly exponential draw without a logarithm, whose last digit may vary by platform.
    const int zeros = std::countl_zero(random.next());
    const auto tolerance = static_cast<Cost>(temperature * (zeros + random.unit()));
    const Cost added = kick_at_random(graph, search, tolerance, random, budget);
    if (selection.cost() < best.cost) {
      best = selection.solution();
      budget.spend(graph.class_count() / 16);
    }
    if (added <= 0 || added == infinite) continue;
    if (temperature == 0) temperature = static_cast<double>(added) / 16;
    temperature *= 1 + (0.05 * (share - (added <= tolerance ? 1 : 0)));
  }
  return best;
}

Solution prefer(const Graph& graph, const Solution& start, const Choice& preferred, Budget& budget) {
  const Terms terms = tree_terms(graph, graph.costs());
  Selection selection(graph, terms, start, budget);
  for (bool changed = true; changed && !budget.exhausted();) {
    changed = false;
    for (const ClassIndex target : terms.order) {
      const NodeIndex node = preferred[target];
      if (node == no_node || !selection.active(target) || selection.chosen(target) == node) continue;
      if (budget.exhausted()) break;
      const Selection::Checkpoint before = selection.checkpoint();
      if (!selection.choose(node, infinite, preferred)) continue;
      if (selection.cost() > before.cost) {
        selection.undo(before);
      } else {
        changed = true;
      }
      selection.commit();
    }
  }
  return selection.solution();
}

}  // namespace tautomer::extract
