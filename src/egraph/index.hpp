#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "parents.hpp"
#include "row.hpp"

namespace tautomer::egraph {

struct RowRange {
  std::uint32_t first = 0;
  std::uint32_t last = 0;

  bool empty() const { return first == last; }
  std::uint32_t size() const { return last - first; }
};

/// The rows as of the last rebuild, grouped by class. Those of a class are sorted by operator and first child, with the
/// subsumed ones behind the others. Rules match in it while they change the e-graph.
///
/// After a large change all rows are sorted anew. After a small one, the classes that it touched move to the end and
/// leave empty rows behind.
class Index {
 public:
  std::span<const Row> rows() const { return list_.rows; }
  const ChildPool& pool() const { return list_.pool; }
  Node node(std::uint32_t row) const { return list_.node(row); }
  std::span<const ClassId> classes() const { return classes_; }
  /// No class has more rows.
  std::uint32_t largest_class() const { return largest_class_; }
  /// No fresh row lies before this one.
  std::uint32_t first_fresh_row() const { return first_fresh_row_; }
  std::size_t memory() const;

  bool covers(ClassId id) const { return id.index() < places_.size(); }
  /// These three take a covered id. `members` are the rows that are not subsumed.
  RowRange members(ClassId id) const {
    const Place& place = places_[id.index()];
    return {place.first, place.last & ~Row::fresh_flag};
  }
  RowRange all_members(ClassId id) const;
  bool has_fresh(ClassId id) const { return places_[id.index()].last >= Row::fresh_flag; }
  /// The position of a node with canonical children.
  std::optional<std::uint32_t> find(ClassId id, const Node& node) const;

  /// The positions of the rows that are not retired and have one of `ids` as a child, ascending. `marks` holds those,
  /// and no other child of such a row.
  std::vector<std::uint32_t> users(std::span<const ClassId> ids, const Marks& marks, ThreadPool& workers);
  /// Has the next update drop a row. Until then it is matched as before.
  void retire(std::uint32_t row);
  /// Has the next update make the present rows old.
  void age();

  /// Takes in the rows of `log`, and moves those of the `lost` classes to their roots, which must be their parents.
  void update(RowList& log, std::span<const ClassId> lost, ClassSets& sets, ThreadPool& workers);
  /// Brings `classes` up to date with the updates.
  void list_classes(const ClassSets& sets);

  /// These two change a class in place, and no row may be retired. The first returns how many rows it subsumed.
  std::size_t subsume_if(ClassId id, const std::function<bool(std::uint32_t row)>& is_subsumed);
  void erase(std::uint32_t row);

 private:
  /// A class's rows that are not subsumed. `last` is flagged if one is fresh.
  struct Place {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
  };

  bool is_retired(std::size_t row) const { return row < retired_.size() && retired_[row]; }
  void clear_fresh_flags();
  /// Sorts a class's rows and notes where they are.
  void settle(ClassId id, RowRange rows, Buffer<Row>& scratch);
  /// Says whether the change was small enough.
  bool move_touched_classes(const RowList& log, std::span<const ClassId> lost, const ClassSets& sets);
  void vacate(RowRange rows, Buffer<Row>& taken);
  void sort_all(RowList& log, const ClassSets& sets, ThreadPool& workers);

  RowList list_;
  Buffer<Place> places_;
  Buffer<ClassId> classes_;
  std::uint32_t largest_class_ = 0;
  std::uint32_t first_fresh_row_ = 0;
  std::size_t empty_rows_ = 0;
  bool is_aged_ = false;

  /// Since the last update.
  std::vector<bool> retired_;
  std::vector<std::uint32_t> retired_rows_;
  /// What `classes_` does not show yet: the classes lost, and the ids from this one on.
  std::vector<ClassId> unlisted_;
  std::size_t listed_ids_ = 0;

  /// Made once enough searches for a few classes' users have had to read every row.
  std::optional<Parents> parents_;
  int scans_for_few_ = 0;
};

}  // namespace tautomer::egraph
