#include "selection.hpp"

#include "structure.hpp"

namespace tautomer::extract {
namespace {

/// `most_saved` follows this many classes.
constexpr std::size_t savings_horizon = 24;
/// `choose` backs out of this many classes before it gives up.
constexpr int most_dead_ends = 8;

}  // namespace

Selection::Selection(const Graph& graph, const Terms& terms, const Solution& start, Budget& budget)
    : graph_(graph),
      terms_(terms),
      budget_(budget),
      components_(strong_components(graph.successors())),
      floors_(graph.class_count()),
      estimates_(terms.cost),
      choice_(start.choice),
      states_(graph.class_count()),
      cost_(start.cost),
      banned_(graph.class_count()),
      blocked_(graph.class_count()),
      cleared_(graph.class_count()) {
  for (const ClassIndex root : graph.roots()) refer(root, root, 1);
  for (const ClassIndex target : indices(graph.class_count())) {
    floors_[target] = graph.floor(target);
    if (!active(target)) continue;
    for (const ClassIndex child : graph.children(choice_[target])) refer(target, child, 1);
  }
  commit();
  refresh_estimates();
}

void Selection::record(ClassIndex target) {
  changes_.push_back({target, choice_[target], states_[target].references, states_[target].referrers});
}

void Selection::refer(ClassIndex user, ClassIndex child, int step) {
  record(child);
  states_[child].references += step;
  states_[child].referrers ^= user;
}

void Selection::undo(Checkpoint point) {
  budget_.spend(changes_.size() - point.changes);
  while (changes_.size() > point.changes) {
    const UndoRecord change = take_last(changes_);
    choice_[change.target] = change.node;
    states_[change.target] = {change.references, change.referrers};
  }
  cost_ = point.cost;
}

Cost Selection::least_added(NodeIndex node) const {
  Cost total = graph_.cost(node);
  for (const ClassIndex child : graph_.children(node)) total += active(child) ? 0 : floors_[child];
  budget_.spend(1 + graph_.children(node).size());
  return total;
}

Cost Selection::estimate(NodeIndex node) const {
  // The extra unit keeps a cycle of free nodes from looking as good as the way out of it.
  Cost total = graph_.cost(node) + 1;
  for (const ClassIndex child : graph_.children(node)) {
    if (!active(child)) total = std::clamp(total + estimates_[child], -infinite, infinite);
  }
  budget_.spend(1 + graph_.children(node).size());
  return total;
}

bool Selection::lower_estimate(NodeIndex node) {
  const Cost guess = estimate(node);
  Cost& known = estimates_[graph_.owner(node)];
  if (guess >= known) return false;
  known = guess;
  return true;
}

void Selection::refresh_estimates() {
  estimates_ = terms_.cost;
  for (const ClassIndex target : terms_.order) {
    for (const NodeIndex node : graph_.nodes(target)) lower_estimate(node);
  }
}

bool Selection::reaches_edited(ClassIndex from) {
  const auto settled = [&](ClassIndex at) { return components_[at] != components_[edited_] || cleared_.contains(at); };
  if (settled(from)) return false;
  path_.assign(1, {from, 0});
  while (!path_.empty()) {
    auto& [current, next] = path_.back();
    const auto children = graph_.children(choice_[current]);
    if (next == children.size()) {
      cleared_.insert(current);
      path_.pop_back();
      continue;
    }
    const ClassIndex child = children[next++];
    budget_.spend(1);
    if (blocked_.contains(child)) {
      for (const auto& step : path_) blocked_.insert(step.first);
      return true;
    }
    if (!settled(child)) path_.emplace_back(child, 0);
  }
  return false;
}

bool Selection::allowed(NodeIndex node) {
  return std::ranges::none_of(graph_.children(node), [&](ClassIndex child) {
    return banned_.contains(child) || blocked_.contains(child) || (active(child) && reaches_edited(child));
  });
}

NodeIndex Selection::pick(ClassIndex target, std::span<const NodeIndex> hints) {
  if (!hints.empty() && hints[target] != no_node && allowed(hints[target])) return hints[target];
  NodeIndex best = no_node;
  Cost least = infinite + 1;
  for (const NodeIndex node : graph_.nodes(target)) {
    const Cost guess = estimate(node);
    if (guess >= least || !allowed(node)) continue;
    best = node;
    least = guess;
  }
  return best;
}

void Selection::open(NodeIndex node) {
  const ClassIndex target = graph_.owner(node);
  frames_.push_back({target, 0, checkpoint()});
  record(target);
  choice_[target] = node;
  cost_ += graph_.cost(node);
  budget_.spend(4 + graph_.children(node).size());
}

bool Selection::activate_children(Cost ceiling, std::span<const NodeIndex> hints) {
  int dead_ends = 0;
  while (!frames_.empty()) {
    if (cost_ >= ceiling) return false;
    Frame& frame = frames_.back();
    const auto children = graph_.children(choice_[frame.target]);
    if (frame.next_child == children.size()) {
      if (frames_.size() > 1) estimates_[frame.target] = cost_ - frame.start.cost + 1;
      blocked_.erase(frame.target);
      cleared_.insert(frame.target);
      frames_.pop_back();
      continue;
    }
    ClassIndex wanted = children[frame.next_child++];
    refer(frame.target, wanted, 1);
    if (active(wanted)) continue;
    NodeIndex node = blocked_.insert(wanted) ? pick(wanted, hints) : no_node;
    while (node == no_node) {
      if (frames_.size() == 1 || ++dead_ends > most_dead_ends) return false;
      const Frame failed = take_last(frames_);
      undo(failed.start);
      wanted = failed.target;
      node = pick(wanted, hints);
    }
    open(node);
  }
  return true;
}

bool Selection::release(NodeIndex node, std::size_t most_classes) {
  released_.assign(1, node);
  for (std::size_t count = 0; !released_.empty(); ++count) {
    if (count == most_classes) return false;
    const NodeIndex dropped = take_last(released_);
    cost_ -= graph_.cost(dropped);
    budget_.spend(2 + graph_.children(dropped).size());
    for (const ClassIndex child : graph_.children(dropped)) {
      refer(graph_.owner(dropped), child, -1);
      if (states_[child].references == 0) released_.push_back(std::exchange(choice_[child], no_node));
    }
  }
  return true;
}

// The new node's classes are activated before the old one's are released, so that what both use is never touched.
bool Selection::choose(NodeIndex node, Cost limit, std::span<const NodeIndex> hints) {
  edited_ = graph_.owner(node);
  blocked_.clear();
  cleared_.clear();
  blocked_.insert(edited_);
  if (!allowed(node)) return false;
  const Checkpoint start = checkpoint();
  const NodeIndex old = choice_[edited_];
  frames_.clear();
  open(node);
  if (!activate_children(cost_ - graph_.cost(node) + limit, hints)) {
    undo(start);
    return false;
  }
  return release(old, graph_.class_count());
}

Cost Selection::most_saved(ClassIndex target) {
  if (graph_.has_negative_cost()) return infinite;
  const Checkpoint start = checkpoint();
  const Cost saved = release(choice_[target], savings_horizon) ? start.cost - cost_ : infinite;
  undo(start);
  return saved;
}

}  // namespace tautomer::extract
