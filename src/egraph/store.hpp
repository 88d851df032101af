#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "analyses.hpp"
#include "class_sets.hpp"
#include "history.hpp"
#include "index.hpp"
#include "table.hpp"
#include "tautomer/egraph/egraph.hpp"

namespace tautomer::egraph {

/// The state behind an `EGraph`, with the operations that the runner needs beyond the public ones.
/// `add`, `add_to` and `merge` keep no history; `EGraph` does that around them.
///
/// Each node has one row, which is in the index if it was there at the last rebuild and else in the log. When one of
/// its children loses a merge, `repair` retires the row and logs a renamed one.
class Store {
 public:
  static Store& of(EGraph& graph) { return *graph.store_; }
  static const Store& of(const EGraph& graph) { return *graph.store_; }

  const Table& table() const { return table_; }
  const ClassSets& sets() const { return sets_; }
  const Index& index() const { return index_; }
  /// Null unless explanations are on.
  History* history() { return history_ ? &*history_ : nullptr; }
  const History* history() const { return history_ ? &*history_ : nullptr; }
  Analyses& analyses() { return analyses_; }
  const Analyses& analyses() const { return analyses_; }

  std::size_t class_count() const { return class_count_; }
  /// Subsumed ones included.
  std::size_t row_count() const { return row_count_; }
  std::size_t subsumed_count() const { return subsumed_count_; }
  /// Grows with every node added or pruned, merge made and fact learnt.
  std::uint64_t changes() const { return changes_; }
  /// Merges whose consequences `repair` has yet to draw.
  std::size_t pending_merges() const { return unrepaired_.size(); }
  /// The merges since the index was updated.
  std::size_t recent_merges() const { return unindexed_.size(); }
  /// Whether the classes in the table are known to be canonical.
  bool table_is_canonical() const { return merges_since_rehash_ == 0; }
  std::size_t memory() const;
  /// A bound on the memory until the end of the next rebuild, if this many more rows are added.
  std::size_t peak_memory(std::size_t more) const;

  void enable_history();

  /// It shortens paths unless the e-graph is rebuilt, when threads may share it.
  ClassId find(ClassId id) const { return unindexed_.empty() ? sets_.root(id) : sets_.find(id); }

  /// The id under which the index knows a class; invalid if it does not.
  ClassId as_indexed(ClassId id) const {
    if (index_.covers(id) && !index_.members(id).empty()) return id;
    id = find(id);
    return index_.covers(id) ? id : ClassId();
  }

  /// Whether `is_wanted` accepts the operator of a leaf that the index has in a class, or in one merged with it since.
  bool has_leaf(ClassId id, const std::function<bool(Op)>& is_wanted) const;

  bool is_indexed() const { return log_.rows.empty() && unindexed_.empty(); }
  /// The class in which the index has a node that is not subsumed; else invalid.
  ClassId class_showing(const Node& node) const;

  /// These two take a node with canonical children, and return its class.
  [[gnu::always_inline]] ClassId add(const Node& node) {
    const Entry* slot = table_.probe(node);
    return slot->empty() ? create(slot, node) : sets_.find(slot->eclass());
  }
  /// As `add` and a merge with the canonical class `target`, but a new node goes straight into it.
  [[gnu::always_inline]] ClassId add_to(ClassId target, const Node& node) {
    const Entry* slot = table_.probe(node);
    if (!slot->empty()) {
      merge(target, slot->eclass());
      return target;
    }
    if (!analyses_.empty()) absorb(target, node);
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

  /// Room at the end of the log for rows with canonical children, of which `classes` are to have new ids, in order.
  struct Reservation {
    std::span<Row> rows;
    ClassId first_id;
  };
  Reservation reserve(std::size_t rows, std::size_t classes, ThreadPool& workers);
  /// Adds the reserved rows, once they are filled, as `add` and `add_to` would in order. The id of a duplicate names
  /// the class that had its node. Returns the positions of the others that changed nothing.
  std::vector<std::uint32_t> add_reserved(const Reservation& reserved, ThreadPool& workers);

  /// These two take effect in the next rebuild.
  void subsume(const Node& node);
  void remove(const Node& node);
  bool has_removed() const { return has_removed_; }

  /// The id that stands for a term of the history, which lies in the class `id`.
  ClassId name_term(TermId term, ClassId id);
  /// Notes that a class's data has changed.
  void announce(ClassId id);

  /// Makes the parent of each id in the index and the log its root.
  void shorten_paths() {
    for (const ClassId id : unindexed_) sets_.compress(id);
  }
  /// Makes room in the table, since the rows are expected to grow to this many.
  void expect(std::size_t rows, ThreadPool& workers);
  /// Renews the table, if so many of its classes are no longer canonical that lookups suffer.
  void refresh_table(ThreadPool& workers);
  /// Draws the consequences of the merges so far, though not of those that it makes. The index shows what it did.
  void repair(ThreadPool& workers);
  /// Restores congruence, indexes, prunes, and runs the analyses to their fixed point.
  void rebuild(EGraph& graph, ThreadPool& workers);
  /// Makes every row old. The index keeps its flags until the next rebuild, which flags only what changes from now on.
  void age() { index_.age(); }
  /// The positions of the fresh rows and of those up to `height` nodes above them, ascending. Nothing if they are many.
  std::optional<std::vector<std::uint32_t>> rows_near_fresh(std::uint32_t height, ThreadPool& workers);

 private:
  void check_ids(std::size_t more) const;
  ClassId create(const Entry* slot, const Node& node);
  void absorb(ClassId id, const Node& node);
  /// The flags of a new row.
  std::uint32_t flags_for(ClassId id, const Node& node);
  void insert(const Entry* slot, const Node& node, ClassId id);
  void make_room(std::size_t more, ThreadPool& workers);
  void unite(ClassId kept, ClassId lost);
  /// Its class and its position in the index, if it has them.
  std::optional<std::pair<ClassId, std::optional<std::uint32_t>>> locate(const Node& node) const;

  void update_index(ThreadPool& workers);
  /// The rows of the index that have one of these distinct classes as a child.
  std::vector<std::uint32_t> users(std::span<const ClassId> ids, ThreadPool& workers);
  void propagate_data(ThreadPool& workers);
  void prune();

  Table table_;
  ClassSets sets_;
  Index index_;
  RowList log_;
  std::size_t class_count_ = 0;
  std::size_t row_count_ = 0;
  std::size_t subsumed_count_ = 0;
  std::uint64_t changes_ = 0;

  /// The classes that have lost a merge: ever, since the last repair, and since the index was updated.
  Marks lost_;
  std::vector<ClassId> unrepaired_;
  std::vector<ClassId> unindexed_;
  std::size_t merges_since_rehash_ = 0;
  /// By class, those of the first `leaves_followed_` of `unindexed_` that have a leaf and now lie in it. Few runs ask,
  /// so `has_leaf` catches up and merges cost nothing.
  mutable std::unordered_map<ClassId, std::vector<ClassId>> merged_leaves_;
  mutable std::size_t leaves_followed_ = 0;
  /// Empty between calls.
  Marks marks_;

  RowList to_subsume_;
  RowList to_remove_;
  bool has_removed_ = false;

  std::optional<History> history_;
  Analyses analyses_;
  std::vector<ClassId> data_changed_;
  std::vector<ClassId> to_modify_;
};

}  // namespace tautomer::egraph
