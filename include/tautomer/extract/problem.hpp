#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>
#include <vector>

namespace tautomer::extract {

/// Classes and nodes are numbered from 0, in the order in which they were added.
using ClassIndex = std::uint32_t;
using NodeIndex = std::uint32_t;

inline constexpr NodeIndex no_node = std::numeric_limits<NodeIndex>::max();

/// For each class, one of its nodes or `no_node`.
using Choice = std::vector<NodeIndex>;

/// What extraction needs to know of an e-graph. Cycles, self-loops, repeated children and repeated roots are fine.
/// A cost may be negative. A node that costs +infinity is never chosen. An index out of range, or a cost that is NaN
/// or -infinity, is an `Error`.
class Problem {
 public:
  explicit Problem(std::size_t classes = 0) : classes_(classes) {}

  ClassIndex add_class() { return static_cast<ClassIndex>(classes_++); }
  /// Nodes may come in any order, once their classes exist.
  NodeIndex add_node(ClassIndex owner, double cost, std::span<const ClassIndex> children);
  NodeIndex add_node(ClassIndex owner, double cost, std::initializer_list<ClassIndex> children = {}) {
    return add_node(owner, cost, std::span(children.begin(), children.size()));
  }
  void add_root(ClassIndex root);
  void set_cost(NodeIndex node, double cost);

  std::size_t class_count() const { return classes_; }
  std::size_t node_count() const { return owners_.size(); }
  std::span<const ClassIndex> roots() const { return roots_; }
  ClassIndex owner(NodeIndex node) const { return owners_[node]; }
  double cost(NodeIndex node) const { return costs_[node]; }
  std::span<const ClassIndex> children(NodeIndex node) const {
    return {children_.data() + starts_[node], children_.data() + starts_[node + 1]};
  }

 private:
  std::size_t classes_;
  std::vector<ClassIndex> owners_;
  std::vector<double> costs_;
  std::vector<std::uint32_t> starts_ = {0};
  std::vector<ClassIndex> children_;
  std::vector<ClassIndex> roots_;
};

/// The classes that the roots reach through `choice`, each after its children. It is an `Error` if one of them has no
/// node of its own chosen, or if they form a cycle.
std::vector<ClassIndex> chosen_classes(const Problem& problem, const Choice& choice);
/// The same from other roots, in time that depends on the result alone.
std::vector<ClassIndex> chosen_classes(const Problem& problem, const Choice& choice, std::span<const ClassIndex> roots);

/// The cost of the nodes of `chosen_classes`, each counted once.
double cost_of(const Problem& problem, const Choice& choice);

}  // namespace tautomer::extract
