#pragma once

#include "budget.hpp"
#include "graph.hpp"
#include "terms.hpp"

namespace tautomer::extract {

/// A solution under edit. Reference counts keep its cost current, so a change takes time in proportion to what it adds
/// and drops, and can be undone. The classes that the roots reach are called active.
class Selection {
 public:
  /// A class's state before a change.
  struct UndoRecord {
    ClassIndex target;
    NodeIndex node;
    std::uint32_t references;
    ClassIndex referrers;
  };
  struct Checkpoint {
    std::size_t changes;
    Cost cost;
  };

  Selection(const Graph& graph, const Terms& terms, const Solution& start, Budget& budget);

  Cost cost() const { return cost_; }
  Solution solution() const { return {choice_, cost_}; }
  bool active(ClassIndex target) const { return choice_[target] != no_node; }
  NodeIndex chosen(ClassIndex target) const { return choice_[target]; }
  /// How many chosen nodes use a class, plus one for a root.
  std::uint32_t references(ClassIndex target) const { return states_[target].references; }
  /// For a class with one reference, the class that holds it; a root gives itself.
  ClassIndex sole_user(ClassIndex target) const { return states_[target].referrers; }

  /// Chooses `node` for its class, which is active, and picks nodes for the classes that this activates, by `hints`
  /// where they have one. Fails, changing nothing, if no way is found that is acyclic, avoids the banned classes and
  /// adds less than `limit`.
  bool choose(NodeIndex node, Cost limit = infinite, std::span<const NodeIndex> hints = {});
  /// The most that another node for an active class could save; `infinite` if that is long to work out.
  Cost most_saved(ClassIndex target);
  /// The least that choosing `node` would add, where no cost is negative.
  Cost least_added(NodeIndex node) const;
  /// A guess at what choosing `node` would add.
  Cost estimate(NodeIndex node) const;
  /// Lowers the guess for the inactive class of `node` to that node's, if it is lower.
  bool lower_estimate(NodeIndex node);
  /// Brings every guess up to date with the classes that are active now.
  void refresh_estimates();

  /// Classes that no newly chosen node may use.
  Marks& banned() { return banned_; }

  Checkpoint checkpoint() const { return {changes_.size(), cost_}; }
  std::span<const UndoRecord> changes_since(Checkpoint point) const {
    return std::span(changes_).subspan(point.changes);
  }
  void undo(Checkpoint point);
  /// Invalidates all checkpoints.
  void commit() { changes_.clear(); }

 private:
  struct State {
    std::uint32_t references = 0;
    ClassIndex referrers = 0;  // The exclusive or of the classes that hold the references.
  };
  /// A class whose new node is having its children activated.
  struct Frame {
    ClassIndex target;
    std::uint32_t next_child;
    Checkpoint start;
  };

  void record(ClassIndex target);
  void refer(ClassIndex user, ClassIndex child, int step);
  void open(NodeIndex node);
  bool activate_children(Cost ceiling, std::span<const NodeIndex> hints);
  bool release(NodeIndex node, std::size_t most_classes);
  NodeIndex pick(ClassIndex target, std::span<const NodeIndex> hints);
  bool allowed(NodeIndex node);
  bool reaches_edited(ClassIndex from);

  const Graph& graph_;
  const Terms& terms_;
  Budget& budget_;
  std::vector<std::uint32_t> components_;
  std::vector<Cost> floors_;
  std::vector<Cost> estimates_;
  Choice choice_;
  std::vector<State> states_;
  Cost cost_;
  std::vector<UndoRecord> changes_;
  Marks banned_;

  // The state of one call of `choose`.
  ClassIndex edited_ = 0;
  Marks blocked_;  // Open, a dead end, or above the edited class.
  Marks cleared_;  // Known not to reach the edited class.
  std::vector<Frame> frames_;
  std::vector<std::pair<ClassIndex, std::uint32_t>> path_;
  std::vector<NodeIndex> released_;
};

}  // namespace tautomer::extract
