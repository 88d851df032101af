#pragma once

#include <deque>
#include <optional>
#include <utility>

#include "tautomer/egraph/egraph.hpp"

namespace tautomer::egraph {

/// What the e-graph needs of an analysis, whatever its data. Derive from `Analysis` instead.
class AnalysisBase {
 public:
  AnalysisBase() = default;

  AnalysisBase& operator=(const AnalysisBase&) = delete;
  virtual ~AnalysisBase() = default;

  /// May add nodes and merge classes. `rebuild` calls it for each class that is new or whose data has changed.
  virtual void modify(EGraph& /*graph*/, ClassId /*id*/) {}

  /// Whether a node is to be subsumed, as by `EGraph::subsume`. It is asked when the node is added, and again when its
  /// class's data has changed, and must not change the e-graph.
  virtual bool prunes(ClassId /*id*/, Node /*node*/) { return false; }

 protected:
  AnalysisBase(const AnalysisBase&) = default;

  const EGraph& graph() const { return *graph_; }
  /// Has the next rebuild pass on a change in a class's data.
  void announce(ClassId id);

 private:
  friend class Analyses;

  virtual void create(ClassId id, Node node) = 0;
  /// These two say whether any class's data changed.
  virtual bool absorb(ClassId id, Node node) = 0;
  virtual bool unite(ClassId kept, ClassId lost) = 0;

  EGraph* graph_ = nullptr;
};

/// A fact about each class, such as its constant value or its shape. Override `make`, `join` and perhaps `modify` and
/// `prunes`, and pass the class to `EGraph::attach`.
///
/// A class has its data from the moment it is added, and a merge joins data at once. Parents learn of it in `rebuild`.
///
/// ```
/// struct Depth : Analysis<int> {
///   int make(Node node) override { return node.children.empty() ? 0 : 1 + data(node.children[0]); }
///   bool join(int& into, const int& from) override { return from < std::exchange(into, std::min(into, from)); }
/// };
/// EGraph graph;
/// const Depth& depth = graph.attach<Depth>();
/// assert(depth.data(graph.add(1, {graph.add(0)})) == 1);
/// ```
template <class Data>
class Analysis : public AnalysisBase {
 public:
  /// The data of a node, from `data(child)` of its children. It must not change the e-graph.
  virtual Data make(Node node) = 0;
  /// Adds what `from` knows to `into`, and says whether `into` changed. Data may change only finitely often.
  virtual bool join(Data& into, const Data& from) = 0;

  /// The reference lasts until the class is merged.
  const Data& data(ClassId id) const { return *data_[graph().find(id).index()]; }

  /// Joins a fact from outside into a class's data.
  void refine(ClassId id, const Data& fact) {
    if (join(*data_[graph().find(id).index()], fact)) announce(id);
  }

 private:
  void create(ClassId id, Node node) final {
    Data made = make(node);
    data_.resize(id.index());
    data_.emplace_back(std::move(made));
  }

  bool absorb(ClassId id, Node node) final { return join(*data_[id.index()], make(node)); }

  bool unite(ClassId kept, ClassId lost) final {
    Data& ours = *data_[kept.index()];
    Data& theirs = *data_[lost.index()];
    // The second join tells whether the parents of the lost class have something to learn.
    const bool changed = join(ours, theirs) || join(theirs, ours);
    data_[lost.index()].reset();
    return changed;
  }

  std::deque<std::optional<Data>> data_;
};

}  // namespace tautomer::egraph
