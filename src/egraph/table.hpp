#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "class_sets.hpp"
#include "row.hpp"
#include "tautomer/support/parallel.hpp"

namespace tautomer::egraph {

/// The hash-cons: every e-node, inline in one open-addressed array that is at most 5/8 full. A search starts
/// at a bucket, the four slots of a cache line, and compares them without branching.
class Table {
 public:
  std::size_t size() const { return size_; }
  std::size_t memory() const { return bytes_of(slots_, pool_); }
  const ChildPool& pool() const { return pool_; }

  /// Visits the rows in the order of their slots.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for_each_occupied(slots_, 0, slots_.size(), [&](std::size_t slot) { visit(slots_[slot]); });
  }

  /// Where the search for a node of up to two children starts.
  const Row* home(Op op, ClassId a, ClassId b) const { return bucket_of(hash(op, a, b)); }

  /// The slot that holds a node, or else the vacant one that would.
  const Row* probe(const Row* bucket, Op op, ClassId a, ClassId b) const {
    for (;; bucket = next(bucket + bucket_size - 1)) {
      if (const unsigned ends = search_ends(bucket, op, a, b)) return bucket + (std::countr_zero(ends) / 4);
    }
  }
  [[gnu::always_inline]] const Row* probe(const Node& node) const {
    if (node.children.size() > 2) return probe_wide(node);
    const auto [a, b] = inline_children(node);
    return probe(home(node.op, a, b), node.op, a, b);
  }
  const Row* home(const Node& node) const;

  /// Fills the vacant slot that `probe` just gave for this node, with a fresh row. The node may not lie in the table.
  void insert(const Row* slot, const Node& node, ClassId id) {
    Row& row = writable(slot);
    row.op = node.op;
    if (node.children.size() > 2) {
      row.spill(node.children, pool_);
    } else {
      row.child = inline_children(node);
    }
    row.put_in(id);
    if (too_many(++size_)) grow();
  }

  /// The bytes that growing would take if `more` rows were inserted.
  std::size_t growth(std::size_t more) const { return too_many(size_ + more) ? 2 * bytes_of(slots_) : 0; }

  /// Renames every id to its root in `sets`, which must be flat. Where two rows become the same node one is dropped,
  /// and their classes, if they differ, are appended to `congruent`.
  void canonicalize(const ClassSets& sets, Buffer<std::pair<ClassId, ClassId>>& congruent, ThreadPool& workers);

  /// Makes every row old.
  void age();

 private:
  static constexpr std::size_t first_capacity = 32;
  static constexpr std::size_t bucket_size = 4;

  /// Bit 4 * i says whether slot i of the bucket is vacant or holds the node.
  static unsigned search_ends(const Row* bucket, Op op, ClassId a, ClassId b) {
#ifdef __SSE2__
    const __m128i wanted =
        _mm_set_epi32(-1, static_cast<int>(b.index()), static_cast<int>(a.index()), static_cast<int>(op));
    const auto compare = [&](int slot) {
      return _mm_cmpeq_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(bucket + slot)), wanted);
    };
    const auto fields = static_cast<unsigned>(_mm_movemask_epi8(
        _mm_packs_epi16(_mm_packs_epi32(compare(0), compare(1)), _mm_packs_epi32(compare(2), compare(3)))));
    return ((fields & (fields >> 1U) & (fields >> 2U)) | (fields >> 3U)) & 0x1111U;
#else
    unsigned ends = 0;
    for (unsigned slot = 0; slot < bucket_size; ++slot) {
      const Row& row = bucket[slot];
      ends |= static_cast<unsigned>(row.empty() || (row.op == op && pack(row.child) == pack({a, b}))) << (4 * slot);
    }
    return ends;
#endif
  }

  /// Lists a stretch's occupied slots before it visits them, since a branch on each slot would be mispredicted.
  template <class Visit>
  static void for_each_occupied(const Buffer<Row>& slots, std::size_t first, std::size_t last, const Visit& visit) {
    std::array<std::size_t, 256> occupied;
    while (first < last) {
      std::size_t count = 0;
      for (const std::size_t end = std::min(last, first + occupied.size()); first < end; ++first) {
        occupied[count] = first;
        count += static_cast<std::size_t>(!slots[first].empty());
      }
      for (std::size_t i = 0; i < count; ++i) visit(occupied[i]);
    }
  }

  static std::uint64_t pack(std::array<ClassId, 2> children) { return std::bit_cast<std::uint64_t>(children); }
  static std::uint64_t hash(Op op, ClassId a, ClassId b) {
    const std::uint64_t bits = (pack({a, b}) + (op * 0xd6e8feb86659fd93ULL)) * 0x9e3779b97f4a7c15ULL;
    return (bits ^ (bits >> 32U)) * 0xbf58476d1ce4e5b9ULL;
  }
  static std::array<ClassId, 2> inline_children(const Node& node) {
    return {node.children.empty() ? ClassId() : node.children[0],
            node.children.size() < 2 ? ClassId() : node.children[1]};
  }

  bool too_many(std::size_t rows) const { return rows * 8 > slots_.size() * 5; }
  const Row* bucket_of(std::uint64_t hash) const { return &slots_[(hash >> shift_) & ~(bucket_size - 1)]; }
  const Row* next(const Row* slot) const { return slot == &slots_.back() ? slots_.data() : slot + 1; }
  Row& writable(const Row* slot) { return slots_[static_cast<std::size_t>(slot - slots_.data())]; }
  const Row* home(const Row& row) const {
    return row.wide() ? home(Node{row.op, row.children(pool_)}) : home(row.op, row.child[0], row.child[1]);
  }
  const Row* probe_wide(const Node& node) const;
  /// Stores a row that is known to be absent.
  void place(const Row& row);
  void grow();
  bool rename_children(Row& row, const ClassSets& sets);
  std::vector<std::size_t> cut_between_clusters() const;
  std::vector<Row> take_stale(std::size_t first, std::size_t last, const ClassSets& sets);

  Buffer<Row> slots_ = Buffer<Row>(first_capacity);
  ChildPool pool_;
  std::size_t size_ = 0;
  /// The hash's top bits pick the slot, so that growing writes the new array in order.
  unsigned shift_ = 64 - std::countr_zero(first_capacity);
};

}  // namespace tautomer::egraph
