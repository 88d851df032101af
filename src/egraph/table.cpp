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

inline bool Table::rename_children(Row& row, const ClassSets& sets) {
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

/// Ascending bucket starts that no search runs into, the last of which is the first again, one lap later. The
/// stretches between them can be swept independently.
std::vector<std::size_t> Table::cut_between_clusters() const {
  constexpr std::size_t slots_per_stretch = 32768;
  const std::size_t mask = slots_.size() - 1;
  std::vector<std::size_t> cuts;
  for (std::size_t cut = 0; cuts.empty() || cut < cuts.front() + slots_.size(); cut += slots_per_stretch) {
    while (!slots_[(cut - 1) & mask].empty()) cut += bucket_size;
    cuts.push_back(cut);
  }
  cuts.push_back(cuts.front() + slots_.size());
  return cuts;
}

/// Renames the ids in a stretch, and takes out the rows whose children changed. The rows behind such a hole in their
/// cluster are placed anew, which never moves one forwards.
std::vector<Row> Table::take_stale(std::size_t first, std::size_t last, const ClassSets& sets) {
  std::vector<Row> stale;
  const std::size_t capacity = slots_.size();
  std::size_t behind_hole = capacity;
  const auto sweep = [&](std::size_t slot) {
    Row& row = slots_[slot];
    if (const ClassId root = sets.parent(row.eclass()); root != row.eclass()) row.put_in(root);
    const bool is_stale = rename_children(row, sets);
    if (!is_stale && slot != behind_hole) return;
    const Row taken = std::exchange(row, Row());
    is_stale ? stale.push_back(taken) : place(taken);
    behind_hole = (slot + 1) & (capacity - 1);
  };
  for_each_occupied(slots_, first, std::min(last, capacity), sweep);
  for_each_occupied(slots_, std::max(first, capacity) - capacity, std::max(last, capacity) - capacity, sweep);
  return stale;
}

void Table::canonicalize(const ClassSets& sets, Buffer<std::pair<ClassId, ClassId>>& congruent, ThreadPool& workers) {
  const std::vector<std::size_t> cuts = cut_between_clusters();
  std::vector<std::vector<Row>> taken(cuts.size() - 1);
  workers.for_each(taken.size(), [&](std::size_t at) { taken[at] = take_stale(cuts[at], cuts[at + 1], sets); });

  constexpr std::size_t lookahead = 16;
  for (const std::vector<Row>& stale : taken) {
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
}

void Table::age() {
  for (Row& row : slots_) row.tag &= ~(static_cast<std::uint32_t>(!row.empty()) * Row::flag);
}

}  // namespace tautomer::egraph
