// The part of a store that draws the consequences of changes.
#include <algorithm>
#include <utility>

#include "store.hpp"

namespace tautomer::egraph {
namespace {

/// Each repair reads the whole log, so a long cascade of congruences empties that into the index now and then.
constexpr int repairs_per_update = 16;

void keep_distinct_roots(std::vector<ClassId>& ids, const ClassSets& sets) {
  for (ClassId& id : ids) id = sets.find(id);
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace

void Store::repair(ThreadPool& workers) {
  const std::vector<ClassId> lost = std::exchange(unrepaired_, {});
  for (const ClassId id : lost) sets_.compress(id);
  const std::vector<std::uint32_t> indexed = index_.users(lost, lost_, workers);
  const std::vector<std::uint32_t> logged = log_.users(lost, lost_, workers);
  if (indexed.empty() && logged.empty()) return;
  make_room(indexed.size() + logged.size(), workers);

  const std::size_t first = log_.rows.size();
  std::vector<ClassId> children;
  const auto log_renamed = [&](Row row, const ChildPool& pool) {
    row.tag |= Row::fresh_flag;
    if (row.wide()) {
      children.clear();
      for (const ClassId child : row.children(pool)) children.push_back(sets_.parent(child));
      return log_.append({row.op, children}, row.tag);
    }
    row.child = {sets_.parent(row.child[0]), row.binary() ? sets_.parent(row.child[1]) : ClassId()};
    log_.rows.push_back(row);
  };
  for (const std::uint32_t row : indexed) {
    index_.retire(row);
    log_renamed(index_.rows()[row], index_.pool());
  }
  for (const std::uint32_t row : logged) log_renamed(std::exchange(log_.rows[row], Row()), log_.pool);

  for (const auto& [position, eclass] : table_.insert_all(log_, first, workers)) {
    if (log_.rows[position].subsumed()) {
      to_subsume_.append(log_.node(position), 0);
      --subsumed_count_;
    }
    --row_count_;
    merge(eclass, std::exchange(log_.rows[position], Row()).eclass());
  }
  if (log_.rows.size() > 2 * row_count_) std::erase_if(log_.rows, std::mem_fn(&Row::empty));
}

void Store::update_index(ThreadPool& workers) {
  shorten_paths();
  index_.update(log_, unindexed_, sets_, workers);
  unindexed_.clear();
  if (std::exchange(leaves_followed_, 0) > 0) merged_leaves_.clear();
}

std::vector<std::uint32_t> Store::users(std::span<const ClassId> ids, ThreadPool& workers) {
  for (const ClassId id : ids) marks_.add(id);
  std::vector<std::uint32_t> rows = index_.users(ids, marks_, workers);
  for (const ClassId id : ids) marks_.remove(id);
  return rows;
}

void Store::propagate_data(ThreadPool& workers) {
  while (!data_changed_.empty()) {
    std::vector<ClassId> changed = std::exchange(data_changed_, {});
    keep_distinct_roots(changed, sets_);
    for (const ClassId id : changed) {
      to_modify_.push_back(id);
      subsumed_count_ +=
          index_.subsume_if(id, [&](std::uint32_t row) { return analyses_.prunes(id, index_.node(row)); });
    }
    for (const std::uint32_t row : users(changed, workers)) absorb(index_.rows()[row].eclass(), index_.node(row));
  }
}

void Store::prune() {
  const auto position_of = [&](const Node& node) {
    const auto found = locate(node);
    return found ? found->second : std::nullopt;
  };
  // Subsuming reorders a class, so all its rows are found first.
  std::vector<std::uint32_t> rows;
  std::vector<ClassId> classes;
  for (std::size_t at = 0; at < to_subsume_.rows.size(); ++at) {
    if (const auto row = position_of(to_subsume_.node(at)))
      classes.push_back(index_.rows()[rows.emplace_back(*row)].eclass());
  }
  std::ranges::sort(rows);
  keep_distinct_roots(classes, sets_);
  for (const ClassId id : classes)
    subsumed_count_ += index_.subsume_if(id, [&](std::uint32_t row) { return std::ranges::binary_search(rows, row); });
  to_subsume_.clear();

  for (std::size_t at = 0; at < to_remove_.rows.size(); ++at) {
    const auto row = position_of(to_remove_.node(at));
    if (!row) continue;
    subsumed_count_ -= index_.rows()[*row].subsumed() ? 1 : 0;
    --row_count_;
    table_.erase(table_.probe(index_.node(*row)));
    index_.erase(*row);
  }
  to_remove_.clear();
}

void Store::rebuild(EGraph& graph, ThreadPool& workers) {
  for (;;) {
    const bool is_stale = !log_.rows.empty() || !unindexed_.empty();
    for (int repairs = 1; !unrepaired_.empty(); ++repairs) {
      if (repairs % repairs_per_update == 0) update_index(workers);
      repair(workers);
    }
    if (is_stale) {
      update_index(workers);
      index_.list_classes(sets_);
    }
    propagate_data(workers);
    prune();
    if (to_modify_.empty()) return;
    std::vector<ClassId> classes = std::exchange(to_modify_, {});
    keep_distinct_roots(classes, sets_);
    for (const ClassId id : classes) analyses_.modify(graph, id);
  }
}

std::optional<std::vector<std::uint32_t>> Store::rows_near_fresh(std::uint32_t height, ThreadPool& workers) {
  const std::span<const Row> all = index_.rows();
  if ((all.size() - index_.first_fresh_row()) * 2 > all.size()) return std::nullopt;
  std::vector<std::uint32_t> level;
  for (std::uint32_t row = index_.first_fresh_row(); row < all.size(); ++row) {
    if (all[row].fresh() && !all[row].empty()) level.push_back(row);
  }
  std::vector<std::uint32_t> rows = level;
  for (; height > 0 && !level.empty(); --height) {
    std::vector<ClassId> classes;
    for (const std::uint32_t row : level) classes.push_back(all[row].eclass());
    keep_distinct_roots(classes, sets_);
    level = users(classes, workers);
    if ((rows.size() + level.size()) * 8 > all.size()) return std::nullopt;
    rows.insert(rows.end(), level.begin(), level.end());
  }
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

}  // namespace tautomer::egraph
