#include "table.hpp"

#include "tautomer/support/random.hpp"

namespace tautomer::egraph {

const Row* Table::home(const Node& node) const {
  if (node.children.size() <= 2) {
    const auto [a, b] = inline_children(node);
    return home(node.op, a, b);
  }
  std::uint64_t bits = node.op;
  for (const ClassId child : node.children) bits = (std::rotl(bits, 29) + child.index() + 1) * 0x9e3779b97f4a7c15ULL;
  return bucket_of(mix(bits));
}

const Row* Table::probe_wide(const Node& node) const {
  const auto holds_node = [&](const Row& row) {
    return row.op == node.op && row.child[0] == node.children[0] &&
           std::ranges::equal(row.children(pool_), node.children);
  };
  const Row* slot = home(node);
  while (!slot->empty() && !holds_node(*slot)) slot = next(slot);
  return slot;
}

inline void Table::place(const Row& row) {
  // No row has a second child without a first, so this search ends only at a vacant slot.
  writable(probe(home(row), 0, ClassId(), ClassId(0))) = row;
}

void Table::grow() {
  const Buffer<Row> old = std::exchange(slots_, Buffer<Row>(slots_.size() * 2));
  --shift_;
  for_each_occupied(old, 0, old.size(), [&](std::size_t slot) { place(old[slot]); });
}

inline bool Table::rename_children(Row& row, const UnionFind& sets) {
  bool changed = false;
  const auto rename = [&](ClassId& id) { changed |= std::exchange(id, sets.parent(id)) != sets.parent(id); };
  if (row.child[0].valid()) rename(row.child[0]);
  if (row.binary()) {
    rename(row.child[1]);
  } else if (row.wide()) {
    std::ranges::for_each(std::span(&pool_[row.offset() + 1], pool_[row.offset()].index()), rename);
  }
  return changed;
}

Buffer<Row> Table::take_stale(const UnionFind& sets) {
  Buffer<Row> stale;
  // Starting at a vacant slot meets every cluster from its beginning. Rows behind a hole in theirs are placed anew,
  // which never moves one forwards.
  const std::size_t mask = slots_.size() - 1;
  const auto start = static_cast<std::size_t>(std::ranges::find_if(slots_, &Row::empty) - slots_.begin());
  std::size_t behind_hole = start;
  const auto sweep = [&](std::size_t slot) {
    Row& row = slots_[slot];
    if (const ClassId root = sets.parent(row.eclass()); root != row.eclass()) row.put_in(root);
    const bool is_stale = rename_children(row, sets);
    if (!is_stale && slot != behind_hole) return;
    const Row taken = std::exchange(row, Row());
    is_stale ? stale.push_back(taken) : place(taken);
    behind_hole = (slot + 1) & mask;
  };
  for_each_occupied(slots_, start, slots_.size(), sweep);
  for_each_occupied(slots_, 0, start, sweep);
  return stale;
}

void Table::canonicalize(const UnionFind& sets, Buffer<std::pair<ClassId, ClassId>>& congruent) {
  constexpr std::size_t lookahead = 16;
  const Buffer<Row> stale = take_stale(sets);
  for (std::size_t i = 0; i < stale.size(); ++i) {
    if (i + lookahead < stale.size()) __builtin_prefetch(home(stale[i + lookahead]));
    const Row& row = stale[i];
    Row& slot = writable(probe({row.op, row.children(pool_)}));
    if (slot.empty()) {
      slot = row;
      slot.put_in(row.eclass());
    } else {
      --size_;
      if (slot.eclass() != row.eclass()) congruent.emplace_back(slot.eclass(), row.eclass());
    }
  }
}

void Table::age() {
  for (Row& row : slots_) row.tag &= ~(static_cast<std::uint32_t>(!row.empty()) * Row::flag);
}

}  // namespace tautomer::egraph
