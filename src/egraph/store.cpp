// The changes that leave their consequences to a rebuild.
#include "store.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cassert>
#include <utility>

#include "tautomer/support/error.hpp"

namespace tautomer::egraph {

std::size_t Store::memory() const {
  return table_.memory() + sets_.memory() + index_.memory() + log_.memory() + lost_.memory() +
         (history_ ? history_->memory() : 0);
}

std::size_t Store::peak_memory(std::size_t more) const {
  const std::size_t rows = row_count_ + more;
  const std::size_t for_table = table_.has_room(more) ? 0 : table_.memory_for(rows);
  const std::size_t for_log = log_.rows.size() + more > log_.rows.capacity() ? 2 * log_.memory() : 0;
  // A row, and for each id a place, a count and an entry in the list of classes, all with a quarter to spare.
  const std::size_t for_index = (20 * rows) + (20 * (sets_.size() + more)) + (2 * bytes_of(table_.pool()));
  return memory() + for_table + for_log + for_index;
}

void Store::enable_history() {
  assert(sets_.size() == 0 && "explanations must be enabled before anything is added");
  history_.emplace();
}

void Store::check_ids(std::size_t more) const {
  if (std::max({sets_.size(), row_count_, table_.pool().size()}) + more > id_limit)
    throw Error("the e-graph has run out of ids");
}

ClassId Store::create(const Entry* slot, const Node& node) {
  check_ids(1);
  const ClassId id(sets_.size());
  if (!analyses_.empty()) {
    analyses_.create(id, node);
    to_modify_.push_back(id);
  }
  sets_.add();
  ++class_count_;
  insert(slot, node, id);
  return id;
}

void Store::absorb(ClassId id, const Node& node) {
  if (analyses_.absorb(id, node)) announce(id);
}

inline std::uint32_t Store::flags_for(ClassId id, const Node& node) {
  if (!analyses_.prunes(id, node)) return Row::fresh_flag;
  ++subsumed_count_;
  return Row::fresh_flag | Row::subsumed_flag;
}

void Store::insert(const Entry* slot, const Node& node, ClassId id) {
  log_.append(node, id.index() | flags_for(id, node));
  table_.put(slot, node, id);
  ++row_count_;
  ++changes_;
  if (table_.has_room(1)) return;
  ThreadPool alone(1);
  make_room(0, alone);
}

/// Leaves room for one more than is asked.
void Store::make_room(std::size_t more, ThreadPool& workers) {
  if (table_.has_room(more + 1)) return;
  table_.rehash(row_count_ + more + 1, lost_, sets_, workers);
  merges_since_rehash_ = 0;
}

void Store::expect(std::size_t rows, ThreadPool& workers) {
  make_room(std::max(rows, row_count_) - row_count_, workers);
}

void Store::refresh_table(ThreadPool& workers) {
  if (merges_since_rehash_ * 2 < class_count_ || merges_since_rehash_ * 64 < table_.size()) return;
  table_.rehash(row_count_ + 1, lost_, sets_, workers);
  merges_since_rehash_ = 0;
}

void Store::unite(ClassId kept, ClassId lost) {
  if (analyses_.unite(kept, lost)) announce(kept);
  sets_.link(kept, lost);
  lost_.add(lost);
  unrepaired_.push_back(lost);
  unindexed_.push_back(lost);
  --class_count_;
  ++merges_since_rehash_;
  ++changes_;
}

Store::Reservation Store::reserve(std::size_t rows, std::size_t classes, ThreadPool& workers) {
  check_ids(rows);
  make_room(rows, workers);
  const ClassId first_id(sets_.size());
  sets_.grow(classes);
  log_.rows.resize(log_.rows.size() + rows);
  return {std::span(log_.rows).last(rows), first_id};
}

std::vector<std::uint32_t> Store::add_reserved(const Reservation& reserved, ThreadPool& workers) {
  const std::size_t first = log_.rows.size() - reserved.rows.size();
  std::vector<Table::Duplicate> duplicates = table_.insert_all(log_, first, workers);
  row_count_ += reserved.rows.size() - duplicates.size();
  changes_ += reserved.rows.size() - duplicates.size();
  class_count_ += sets_.size() - reserved.first_id.index();

  std::vector<std::pair<Table::Duplicate, ClassId>> merges;
  for (const Table::Duplicate& duplicate : duplicates) {
    const ClassId id = std::exchange(log_.rows[duplicate.position], Row()).eclass();
    if (id < reserved.first_id) {
      merges.emplace_back(duplicate, id);
    } else {
      sets_.link(sets_.find(duplicate.eclass), id);
      --class_count_;
    }
  }
  for (std::size_t at = first; at < log_.rows.size() && !analyses_.empty(); ++at) {
    Row& row = log_.rows[at];
    if (row.empty()) continue;
    row.eclass() < reserved.first_id ? absorb(row.eclass(), log_.node(at))
                                     : analyses_.create(to_modify_.emplace_back(row.eclass()), log_.node(at));
    row.tag |= flags_for(row.eclass(), log_.node(at));
  }
  std::vector<std::uint32_t> idle;
  for (const auto& [duplicate, id] : merges) {
    if (!merge(duplicate.eclass, id)) idle.push_back(static_cast<std::uint32_t>(duplicate.position - first));
  }
  return idle;
}

std::optional<std::pair<ClassId, std::optional<std::uint32_t>>> Store::locate(const Node& node) const {
  boost::container::small_vector<ClassId, 8> children;
  for (const ClassId child : node.children) children.push_back(find(child));
  const Node renamed{node.op, {children.data(), children.size()}};
  const Entry* slot = table_.probe(renamed);
  if (slot->empty()) return std::nullopt;
  const ClassId id = find(slot->eclass());
  return std::pair(id, index_.covers(id) ? index_.find(id, renamed) : std::nullopt);
}

ClassId Store::class_showing(const Node& node) const {
  const auto found = locate(node);
  return found && found->second && !index_.rows()[*found->second].subsumed() ? found->first : ClassId();
}

void Store::subsume(const Node& node) {
  const auto found = locate(node);
  if (found ? found->second && index_.rows()[*found->second].subsumed() : unrepaired_.empty()) return;
  to_subsume_.append(node, 0);
  ++changes_;
}

void Store::remove(const Node& node) {
  if (unrepaired_.empty() && !locate(node)) return;
  to_remove_.append(node, 0);
  has_removed_ = true;
  ++changes_;
}

bool Store::has_leaf(ClassId id, const std::function<bool(Op)>& is_wanted) const {
  // A leaf is the last row of its operator.
  const auto shows_leaf = [&](ClassId indexed, const auto& accepts) {
    if (!index_.covers(indexed)) return false;
    const RowRange members = index_.members(indexed);
    for (std::span<const Row> rows = index_.rows().subspan(members.first, members.size()); !rows.empty();) {
      const auto end = std::ranges::upper_bound(rows, rows.front().op, {}, &Row::op);
      if (!std::prev(end)->child[0].valid() && accepts(rows.front().op)) return true;
      rows = {end, rows.end()};
    }
    return false;
  };
  for (; leaves_followed_ < unindexed_.size(); ++leaves_followed_) {
    const ClassId lost = unindexed_[leaves_followed_];
    if (auto earlier = merged_leaves_.extract(lost))
      std::ranges::copy(earlier.mapped(), std::back_inserter(merged_leaves_[find(lost)]));
    if (shows_leaf(lost, [](Op) { return true; })) merged_leaves_[find(lost)].push_back(lost);
  }
  id = find(id);
  const auto has_wanted = [&](ClassId indexed) { return shows_leaf(indexed, is_wanted); };
  const auto merged = merged_leaves_.find(id);
  return has_wanted(id) || (merged != merged_leaves_.end() && std::ranges::any_of(merged->second, has_wanted));
}

ClassId Store::name_term(TermId term, ClassId id) {
  if (!history_->id_of(term).valid()) {
    check_ids(1);
    history_->bind(ClassId(sets_.size()), term);
    sets_.add_to(sets_.find(id));
  }
  return history_->id_of(term);
}

void Store::announce(ClassId id) {
  data_changed_.push_back(id);
  ++changes_;
}

}  // namespace tautomer::egraph
