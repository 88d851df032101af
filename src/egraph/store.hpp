#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "class_sets.hpp"
#include "history.hpp"
#include "index.hpp"
#include "table.hpp"
#include "tautomer/egraph/analysis.hpp"
#include "tautomer/egraph/egraph.hpp"

namespace tautomer::egraph {

/// The state behind an `EGraph`, with the operations that the runner needs beyond the public ones.
/// `add`, `add_to` and `merge` keep no history; `EGraph` does that around them.
class Store {
 public:
  static Store& of(EGraph& graph) { return *graph.store_; }
  static const Store& of(const EGraph& graph) { return *graph.store_; }

  const Table& table() const { return table_; }
  const ClassSets& sets() const { return sets_; }
  const Index& index() const { return index_; }
  /// Null unless explanations are on.
  History* history() const { return history_.get(); }
  AnalysisBase* analysis() const { return analysis_.get(); }
  std::size_t class_count() const { return class_count_; }
  /// Grows with every node added, merge made and fact learnt.
  std::uint64_t changes() const { return changes_; }
  /// Merges whose consequences `repair` has yet to draw.
  std::size_t pending_merges() const { return pending_merges_; }
  std::size_t memory() const;

  void enable_history();
  void attach(std::unique_ptr<AnalysisBase> analysis);
  /// Tells the analysis where its e-graph now is.
  void set_owner(EGraph& graph);

  /// These two take a node with canonical children, and return its class.
  [[gnu::always_inline]] ClassId add(const Node& node) {
    const Row* slot = table_.probe(node);
    return slot->empty() ? create(slot, node) : sets_.find(slot->eclass());
  }
  /// As `add` and a merge with the canonical class `target`, but a new node goes straight into it.
  [[gnu::always_inline]] ClassId add_to(ClassId target, const Node& node) {
    const Row* slot = table_.probe(node);
    if (!slot->empty()) {
      merge(target, slot->eclass());
      return target;
    }
    if (analysis_ && analysis_->absorb(target, node)) announce(target);
    insert(slot, node, target);
    return target;
  }

  bool merge(ClassId a, ClassId b) {
    a = sets_.find(a);
    b = sets_.find(b);
    if (a == b) return false;
    unite(std::min(a, b), std::max(a, b));
    return true;
  }

  /// The id that stands for a term of the history, which lies in the class `id`.
  ClassId name_term(TermId term, ClassId id);
  /// Notes that a class's data has changed.
  void announce(ClassId id);

  /// Shortens every path in the union-find to one step.
  void flatten() { sets_.flatten(); }
  /// Restores congruence in the table: afterwards its rows are canonical and distinct. The index is left as it was.
  void repair(ThreadPool& workers);
  /// Repairs, indexes, and runs the analysis to its fixed point.
  void rebuild(EGraph& graph, ThreadPool& workers);
  /// Makes every row old. The index keeps its flags, and the next one flags only what changes from now on.
  void age() { table_.age(); }

 private:
  ClassId next_id() const;
  ClassId create(const Row* slot, const Node& node);
  void insert(const Row* slot, const Node& node, ClassId id) {
    table_.insert(slot, node, id);
    ++changes_;
    index_is_stale_ = true;
  }
  void unite(ClassId kept, ClassId lost);
  void follow_cascade(const Buffer<std::pair<ClassId, ClassId>>& congruent, ThreadPool& workers);
  void propagate_data();

  Table table_;
  ClassSets sets_;
  Index index_;
  std::size_t class_count_ = 0;
  std::uint64_t changes_ = 0;
  std::size_t pending_merges_ = 0;
  bool index_is_stale_ = false;

  std::unique_ptr<History> history_;
  std::unique_ptr<AnalysisBase> analysis_;
  std::vector<ClassId> data_changed_;
  std::vector<ClassId> to_modify_;
};

}  // namespace tautomer::egraph
