#include "table.hpp"

#include <numeric>
#include <utility>

#include "tautomer/support/random.hpp"

namespace tautomer::egraph {
namespace {

/// A rehash fills the new array in stretches of this many buckets, which stay in the cache.
constexpr std::size_t buckets_per_refill = 512;

}  // namespace

const Bucket* Table::home(const Node& node) const {
  if (node.children.size() <= 2) {
    const auto [a, b] = Row::inline_children(node);
    return homes()(node.op, a, b);
  }
  std::uint64_t bits = node.op;
  for (const ClassId child : node.children) bits = (std::rotl(bits, 29) + child.index() + 1) * 0x9e3779b97f4a7c15ULL;
  return &buckets_[mix(bits) >> shift_];
}

const Entry* Table::probe_wide(const Node& node) const {
  for (const Bucket* bucket = home(node);; bucket = next(bucket)) {
    for (unsigned slot = 0; slot < Bucket::size; ++slot) {
      const Row row = bucket->row(slot);
      if (row.empty() || (row.op == node.op && row.child[0] == node.children[0] &&
                          std::ranges::equal(row.children(pool_), node.children)))
        return &bucket->entries[slot];
    }
  }
}

void Table::insert(const Entry* slot, const Node& node, ClassId id) {
  put(slot, node, id);
  if (has_room(1)) return;
  ThreadPool alone(1);
  rehash(size_ + 1, Marks(), ClassSets(), alone);
}

std::span<Bucket> Table::stretch(std::size_t part, std::size_t parts) {
  return {buckets_.data() + (buckets_.size() * part / parts), buckets_.data() + (buckets_.size() * (part + 1) / parts)};
}

/// First picks out the rows that start in these buckets. Then it asks for each one's cache line some rows ahead.
Table::Insertions Table::insert_within(std::span<Bucket> within, const RowList& list, std::size_t first) {
  constexpr std::size_t rows_per_group = 1024;
  constexpr std::size_t ahead = 16;
  std::array<std::uint32_t, rows_per_group + ahead> starts;
  std::array<std::uint32_t, rows_per_group> positions;
  Insertions result;
  const Row* const rows = list.rows.data();
  const Homes home_of = homes();
  for (std::size_t at = first; at < list.rows.size();) {
    std::size_t count = 0;
    for (const std::size_t end = std::min(list.rows.size(), at + rows_per_group); at < end; ++at) {
      const auto start =
          static_cast<std::size_t>(home_of(rows[at].op, rows[at].child[0], rows[at].child[1]) - within.data());
      starts[count] = static_cast<std::uint32_t>(start);
      positions[count] = static_cast<std::uint32_t>(at);
      count += static_cast<std::size_t>(start < within.size());
    }
    std::fill_n(&starts[count], ahead, 0);
    for (const std::uint32_t start : std::span(starts).first(ahead)) __builtin_prefetch(&within[start]);

    for (std::size_t i = 0; i < count; ++i) {
      __builtin_prefetch(&within[starts[i + ahead]]);
      const Row row = rows[positions[i]];
      std::size_t bucket = starts[i];
      unsigned ends = within[bucket].search_ends(row.op, row.child[0], row.child[1]);
      while (ends == 0 && ++bucket < within.size())
        ends = within[bucket].search_ends(row.op, row.child[0], row.child[1]);
      if (ends == 0 || row.wide()) {
        result.left.push_back(positions[i]);
      } else if (const Entry entry = within[bucket].entries[std::countr_zero(ends)]; entry.empty()) {
        within[bucket].set(std::countr_zero(ends), row);
      } else {
        result.duplicates.push_back({positions[i], entry.eclass()});
      }
    }
  }
  return result;
}

std::vector<Table::Duplicate> Table::insert_all(const RowList& list, std::size_t first, ThreadPool& workers) {
  constexpr std::size_t rows_per_part = 512;
  const std::size_t count = list.rows.size() - first;
  std::vector<Insertions> parts(std::clamp<std::size_t>(count / rows_per_part, 1, workers.threads()));
  workers.for_each(parts.size(),
                   [&](std::size_t part) { parts[part] = insert_within(stretch(part, parts.size()), list, first); });

  std::vector<Duplicate> duplicates = std::move(parts[0].duplicates);
  std::vector<std::uint32_t> left;
  const auto merge_in = [&](const std::vector<Duplicate>& more) {
    const auto middle = duplicates.insert(duplicates.end(), more.begin(), more.end());
    std::ranges::inplace_merge(duplicates, middle, {}, &Duplicate::position);
  };
  for (const Insertions& part : parts) {
    if (&part != parts.data()) merge_in(part.duplicates);
    left.insert(left.end(), part.left.begin(), part.left.end());
  }
  size_ += count - left.size() - duplicates.size();
  std::ranges::sort(left);
  std::vector<Duplicate> late;
  for (const std::uint32_t position : left) {
    const Entry* slot = probe(list.node(position));
    slot->empty() ? put(slot, list.node(position), list.rows[position].eclass())
                  : late.push_back({position, slot->eclass()});
  }
  merge_in(late);
  return duplicates;
}

/// At most half full, so that the next rehash is far off.
std::size_t Table::buckets_for(std::size_t entries) const {
  const std::size_t needed = std::bit_ceil((2 * entries / Bucket::size) + 1);
  return std::max(buckets_.size(), needed <= buckets_per_refill / 4 ? buckets_per_refill / 4 : needed);
}

/// Clears a stretch, and moves in the old entries that belong there. Returns how many those are.
std::size_t Table::refill(std::span<Bucket> within, std::span<const Bucket> old, const Marks& lost,
                          const ClassSets& sets, std::vector<Row>& left) const {
  std::ranges::fill(within, Bucket());
  // The occupied slots are listed first, since a branch on each would be mispredicted.
  std::array<std::uint16_t, buckets_per_refill * Bucket::size> occupied;
  std::size_t count = 0;
  for (std::size_t bucket = 0; bucket < old.size(); ++bucket) {
    for (unsigned slot = 0; slot < Bucket::size; ++slot) occupied[count + slot] = (bucket * Bucket::size) + slot;
    count += std::countr_zero(old[bucket].search_ends(0, ClassId(), ClassId(0)) | 16U);
  }
  std::array<std::uint8_t, buckets_per_refill + 1> filled{};
  std::size_t moved = 0;
  const Homes home_of = homes();
  const Marks::View is_lost = lost.view();
  for (const unsigned slot : std::span(occupied).first(count)) {
    Row row = old[slot / Bucket::size].row(slot % Bucket::size);
    if (is_lost(row.child[0]) || is_lost(row.child[1]) || row.child == erased.child) continue;
    if (is_lost(row.eclass())) row.move_to(sets.root(row.eclass()));
    const auto start = static_cast<std::size_t>(home_of(row.op, row.child[0], row.child[1]) - within.data());
    std::size_t bucket = std::min(start, within.size());
    while (filled[bucket] == Bucket::size) ++bucket;
    if (bucket == within.size() || row.wide()) {
      left.push_back(row);
    } else {
      within[bucket].set(filled[bucket]++, row);
      ++moved;
    }
  }
  return moved;
}

void Table::rehash(std::size_t entries, const Marks& lost, const ClassSets& sets, ThreadPool& workers) {
  const Buffer<Bucket> old = std::exchange(buckets_, Buffer<Bucket>(buckets_for(entries)));
  const ChildPool old_pool = std::exchange(pool_, {});
  shift_ = 64 - static_cast<unsigned>(std::countr_zero(buckets_.size()));
  const std::size_t stretches = std::max<std::size_t>(buckets_.size() / buckets_per_refill, 1);
  // Each thread takes neighbouring stretches, so that two seldom wait for the same new page.
  const std::size_t parts = std::clamp<std::size_t>(stretches / 8, 1, 2 * workers.threads());
  std::vector<std::vector<Row>> left(parts);
  std::vector<std::size_t> moved(parts);
  workers.for_each(parts, [&](std::size_t part) {
    for (std::size_t at = stretches * part / parts; at < stretches * (part + 1) / parts; ++at) {
      const std::span source(old.data() + (old.size() * at / stretches),
                             old.data() + (old.size() * (at + 1) / stretches));
      moved[part] += refill(stretch(at, stretches), source, lost, sets, left[part]);
    }
  });
  size_ = std::reduce(moved.begin(), moved.end());
  for (const std::vector<Row>& rows : left) {
    for (const Row& row : rows) {
      const Node node{row.op, row.children(old_pool)};
      if (std::ranges::none_of(node.children, lost.view())) put(probe(node), node, row.eclass());
    }
  }
}

}  // namespace tautomer::egraph
