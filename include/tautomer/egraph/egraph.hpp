#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "tautomer/egraph/term.hpp"
#include "tautomer/support/id.hpp"

namespace tautomer::egraph {

/// Names a class for ever. After merges several ids name one class, and `EGraph::find` gives the oldest of them.
using ClassId = Id<struct ClassTag>;

/// Why two classes were merged: a number of the caller's, usually a rule's. Only explanations keep it.
using Reason = std::uint32_t;
inline constexpr Reason no_reason = std::numeric_limits<Reason>::max();

/// A view of an e-node.
struct Node {
  Op op;
  std::span<const ClassId> children;
};

class AnalysisBase;
class Index;
class Store;

/// The nodes of one class.
class Nodes {
 public:
  class Iterator {
   public:
    using value_type = Node;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Index* index, std::uint32_t row) : index_(index), row_(row) {}
    Node operator*() const;
    Iterator& operator++() { return *this = {index_, row_ + 1}; }
    Iterator operator++(int) { return {index_, row_++}; }
    friend bool operator==(Iterator, Iterator) = default;

   private:
    const Index* index_ = nullptr;
    std::uint32_t row_ = 0;
  };

  Nodes(const Index* index, std::uint32_t first, std::uint32_t last) : index_(index), first_(first), last_(last) {}
  Iterator begin() const { return {index_, first_}; }
  Iterator end() const { return {index_, last_}; }
  std::size_t size() const { return last_ - first_; }
  bool empty() const { return first_ == last_; }
  Node operator[](std::size_t position) const {
    return *Iterator(index_, first_ + static_cast<std::uint32_t>(position));
  }

 private:
  const Index* index_;
  std::uint32_t first_;
  std::uint32_t last_;
};

/// A set of terms, divided into classes of equal ones.
///
/// `add` and `merge` are cheap because they leave the consequences of a merge to `rebuild`. Until then `lookup` and
/// `equal` may miss an equality and the counts may be too high, but nothing false is ever reported.
/// Several threads may read a rebuilt e-graph at once.
class EGraph {
 public:
  EGraph();
  EGraph(EGraph&& other) noexcept;
  EGraph& operator=(EGraph&& other) noexcept;
  ~EGraph();

  /// Gives the e-graph its one analysis (see analysis.hpp), made from `arguments`. Call it before adding anything.
  template <class A, class... Arguments>
  A& attach(Arguments&&... arguments) {
    return static_cast<A&>(adopt(std::make_unique<A>(std::forward<Arguments>(arguments)...)));
  }
  /// The attached analysis, which must be an `A`.
  template <class A>
  A& analysis() {
    return static_cast<A&>(attached());
  }
  template <class A>
  const A& analysis() const {
    return static_cast<const A&>(attached());
  }

  /// Records what explain.hpp needs. Call it before adding anything. From then on `add` returns an id that stands for
  /// the very term added, and which need not be canonical.
  void enable_explanations();

  /// The class of a node, which is added if it is new.
  ClassId add(Op op, std::span<const ClassId> children = {});
  ClassId add(Op op, std::initializer_list<ClassId> children) { return add(op, std::span(children)); }
  /// Adds every node of a term, with `bindings` for its variables, and returns the class of the root.
  ClassId add(const Term& term, std::span<const ClassId> bindings = {});

  /// As `add`, but adds nothing. The result is canonical.
  std::optional<ClassId> lookup(Op op, std::span<const ClassId> children = {}) const;
  std::optional<ClassId> lookup(Op op, std::initializer_list<ClassId> children) const {
    return lookup(op, std::span(children));
  }
  std::optional<ClassId> lookup(const Term& term, std::span<const ClassId> bindings = {}) const;

  /// The canonical id of a class: its smallest.
  ClassId find(ClassId id) const;
  bool equal(ClassId a, ClassId b) const { return find(a) == find(b); }
  /// Makes two classes one, and says whether they were two. Explanations call the step from `a` to `b` forward.
  bool merge(ClassId a, ClassId b, Reason reason = no_reason);

  /// Merges the classes of nodes that have become the same, brings the analysis to its fixed point, and renews what
  /// `classes` and `nodes` show. Takes time about linear in the e-graph if anything changed, so batch the changes.
  /// Neither a rule nor an analysis may call it.
  void rebuild();

  /// The canonical classes at the last rebuild, in ascending order. The view lasts until the next one.
  std::span<const ClassId> classes() const;
  /// A class's nodes at the last rebuild, ordered by operator and then by first child; none if the class is newer.
  /// Their children were canonical then. The views last until the next rebuild, whatever is added meanwhile.
  Nodes nodes(ClassId id) const;

  std::size_t node_count() const;
  std::size_t class_count() const;
  /// Every id's index is below this, so it is the size for a table indexed by class.
  std::size_t id_bound() const;
  /// The bytes held, apart from the analysis's data.
  std::size_t memory() const;

 private:
  friend class Store;

  AnalysisBase& adopt(std::unique_ptr<AnalysisBase> analysis);
  AnalysisBase& attached() const;

  std::unique_ptr<Store> store_;
};

}  // namespace tautomer::egraph
