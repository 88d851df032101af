#pragma once

#include <span>
#include <vector>

#include "lists.hpp"
#include "tautomer/extract/problem.hpp"

namespace tautomer::extract {

/// Costs in fixed point. Sums are exact, so a tie is a tie, a cost of 1e-6 still counts beside one of 1e13, and a
/// running total never drifts.
__extension__ using Cost = __int128;

/// The magnitudes of a graph's costs add up to less than 2 to this power.
inline constexpr int cost_bits = 104;
/// Above any choice's cost. Two of them can be added.
inline constexpr Cost infinite = Cost{1} << 120U;

inline Cost capped_sum(Cost a, Cost b) { return std::min(a + b, infinite); }

/// A problem laid out for search. A class's nodes are numbered in a row; children and roots are sorted and distinct.
/// No node is a user of its own class.
class Graph {
 public:
  /// Adds a node to the class under construction. Reorders `children`.
  void add_node(Cost cost, std::vector<ClassIndex>& children);
  void end_class() { class_starts_.push_back(static_cast<NodeIndex>(node_count())); }
  /// Must be called last.
  void finish(std::vector<ClassIndex> roots);

  std::size_t class_count() const { return class_starts_.size() - 1; }
  std::size_t node_count() const { return owners_.size(); }
  /// The work of one pass over the graph.
  std::size_t size() const { return node_count() + children_.item_count(); }
  bool has_negative_cost() const { return has_negative_cost_; }

  std::span<const ClassIndex> roots() const { return roots_; }
  auto nodes(ClassIndex owner) const { return std::views::iota(class_starts_[owner], class_starts_[owner + 1]); }
  /// The nodes that have `child` among their children, in rising order.
  std::span<const NodeIndex> users(ClassIndex child) const { return users_[child]; }
  ClassIndex owner(NodeIndex node) const { return owners_[node]; }
  std::span<const ClassIndex> children(NodeIndex node) const { return children_[node]; }
  Cost cost(NodeIndex node) const { return costs_[node]; }
  const std::vector<Cost>& costs() const { return costs_; }
  /// The cost of the cheapest node of a class.
  Cost floor(ClassIndex owner) const;
  /// The most that negative costs can take off a solution.
  Cost most_gained() const;
  /// For each class, the distinct children of its nodes, less the `removed` nodes.
  Lists successors(const std::vector<bool>& removed = {}) const;

 private:
  std::vector<NodeIndex> class_starts_ = {0};
  std::vector<ClassIndex> owners_;
  std::vector<Cost> costs_;
  Lists children_;
  Lists users_;
  std::vector<ClassIndex> roots_;
  bool has_negative_cost_ = false;
};

/// An acyclic choice for exactly the classes that the roots reach. The default is none, and costs `infinite`.
struct Solution {
  Choice choice;
  Cost cost = infinite;

  bool found() const { return cost < infinite; }
  /// Takes `other` if it is cheaper.
  void consider(Solution other) {
    if (other.cost < cost) *this = std::move(other);
  }
};

/// What a search knows.
struct Outcome {
  Solution best;
  /// No solution is cheaper.
  Cost bound = -infinite;

  bool closed() const { return bound >= best.cost; }
};

/// The part of an acyclic `choice` that the roots reach; none if that has a gap.
Solution solution_of(const Graph& graph, const Choice& choice);

}  // namespace tautomer::extract
