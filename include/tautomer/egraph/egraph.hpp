#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <typeinfo>
#include <utility>

#include "tautomer/egraph/term.hpp"
#include "tautomer/support/error.hpp"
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
///
/// ```
/// enum : Op { a, b, f };
/// EGraph graph;
/// const ClassId f_of_a = graph.add(f, {graph.add(a)});
/// const ClassId f_of_b = graph.add(f, {graph.add(b)});
/// graph.merge(graph.add(a), graph.add(b));
/// graph.rebuild();
/// assert(graph.equal(f_of_a, f_of_b));
/// ```
class EGraph {
 public:
  EGraph();
  EGraph(EGraph&& other) noexcept;
  EGraph& operator=(EGraph&& other) noexcept;
  ~EGraph();

  /// An independent e-graph with the same ids. Name the classes of the attached analyses, in order: their copy
  /// constructors are used. Throws an `Error` if they are others.
  template <class... As>
  EGraph copy() const {
    EGraph result = copy_without({&typeid(As)...});
    [[maybe_unused]] std::size_t position = 0;
    (result.adopt(std::make_unique<As>(static_cast<const As&>(*attached(position++)))), ...);
    return result;
  }

  /// Gives the e-graph an analysis (see analysis.hpp), made from `arguments`. Call it before adding anything.
  template <class A, class... Arguments>
  A& attach(Arguments&&... arguments) {
    assert(id_bound() == 0 && "an analysis must be attached before anything is added");
    return static_cast<A&>(adopt(std::make_unique<A>(std::forward<Arguments>(arguments)...)));
  }
  /// The first attached analysis that is an `A`. Throws an `Error` if there is none.
  template <class A>
  const A& analysis() const {
    for (std::size_t position = 0; const auto* one = attached(position); ++position) {
      if (const auto* found = dynamic_cast<const A*>(one)) return *found;
    }
    throw Error("the e-graph has no analysis of that class");
  }
  template <class A>
  A& analysis() {
    return const_cast<A&>(std::as_const(*this).analysis<A>());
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

  /// From the next rebuild on, a node is neither matched nor extracted. It stays in its class for `add`, `lookup` and
  /// congruence, so it cannot come back, and any node that becomes the same is subsumed too.
  void subsume(Node node);
  /// Has the next rebuild forget a node; what was merged because of it stays merged. It may be added again.
  void remove(Node node);

  /// Merges the classes of nodes that have become the same, brings the analyses to their fixed point, and renews what
  /// `classes` and `nodes` show. Over many calls, its time goes with the size of the classes that changed.
  /// Neither a rule nor an analysis may call it.
  void rebuild();

  /// The canonical classes at the last rebuild, in ascending order. The view lasts until the next one.
  std::span<const ClassId> classes() const;
  /// A class's nodes at the last rebuild, ordered by operator and then by first child; none if the class is newer.
  /// Their children were canonical then. The views last until the next rebuild, whatever is added meanwhile.
  Nodes nodes(ClassId id) const;
  /// The subsumed ones, which `nodes` leaves out.
  Nodes subsumed_nodes(ClassId id) const;

  /// Without the subsumed ones.
  std::size_t node_count() const;
  std::size_t class_count() const;
  /// Every id's index is below this, so it is the size for a table indexed by class.
  std::size_t id_bound() const;
  /// The bytes held, apart from the analyses' data.
  std::size_t memory() const;

 private:
  friend class Store;

  AnalysisBase& adopt(std::unique_ptr<AnalysisBase> analysis);
  /// Null past the last.
  const AnalysisBase* attached(std::size_t position) const;
  EGraph copy_without(std::initializer_list<const std::type_info*> analyses) const;

  std::unique_ptr<Store> store_;
};

}  // namespace tautomer::egraph
