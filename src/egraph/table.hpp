#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "bucket.hpp"
#include "class_sets.hpp"
#include "row.hpp"
#include "tautomer/support/parallel.hpp"

namespace tautomer::egraph {

/// The hash-cons: a copy of every e-node, inline in one open-addressed array of buckets that is at most 5/8 full.
///
/// An entry's class need not be canonical. One whose child has lost a merge is stale: it stays until the next `rehash`,
/// since no search for a canonical node finds it. Nothing reads the entries in the order of their slots, so that order
/// may depend on the number of threads.
class Table {
 public:
  /// A row that `insert_all` found to be there already, in `eclass`.
  struct Duplicate {
    std::uint32_t position;
    ClassId eclass;
  };

  /// Where searches for nodes of up to two children start. A loop copies it, so that its fields stay in registers.
  struct Homes {
    const Bucket* buckets;
    /// The hash's top bits pick the bucket, so that growing writes the new array in order.
    unsigned shift;

    const Bucket* operator()(Op op, ClassId a, ClassId b) const {
      const std::uint64_t children = (std::uint64_t{b.index()} << 32U) | a.index();
      const std::uint64_t bits = (children + (op * 0xd6e8feb86659fd93ULL)) * 0x9e3779b97f4a7c15ULL;
      return buckets + (((bits ^ (bits >> 32U)) * 0xbf58476d1ce4e5b9ULL) >> shift);
    }
  };

  /// Counts stale entries.
  std::size_t size() const { return size_; }
  std::size_t memory() const { return bytes_of(buckets_, pool_); }
  const ChildPool& pool() const { return pool_; }

  Homes homes() const { return {buckets_.data(), shift_}; }
  const Bucket* home(const Node& node) const;

  /// The slot that holds a node, or else the vacant one that would.
  const Entry* probe(const Bucket* bucket, Op op, ClassId a, ClassId b) const {
    for (;; bucket = next(bucket)) {
      if (const unsigned ends = bucket->search_ends(op, a, b)) return &bucket->entries[std::countr_zero(ends)];
    }
  }
  [[gnu::always_inline]] const Entry* probe(const Node& node) const {
    if (node.children.size() > 2) return probe_wide(node);
    const auto [a, b] = Row::inline_children(node);
    return probe(homes()(node.op, a, b), node.op, a, b);
  }

  bool has_room(std::size_t more) const { return (size_ + more) * 2 <= buckets_.size() * 5; }
  /// Fills the vacant slot that `probe` just gave for this node, which may not lie in the table. There must be room.
  void put(const Entry* slot, const Node& node, ClassId id) {
    write(slot, Row::of(node, id.index(), pool_));
    ++size_;
  }
  /// As `put`, for a table without stale entries. It makes room for the next.
  void insert(const Entry* slot, const Node& node, ClassId id);
  /// Puts in the rows from `first` on as if one by one, and returns the duplicates in order. There must be room.
  std::vector<Duplicate> insert_all(const RowList& list, std::size_t first, ThreadPool& workers);
  void erase(const Entry* slot) { write(slot, erased); }

  /// The bytes that `rehash` would take for this many entries.
  std::size_t memory_for(std::size_t entries) const { return buckets_for(entries) * sizeof(Bucket); }
  /// Drops the entries with a `lost` child, renames the `lost` classes, and leaves room for `entries` in all.
  void rehash(std::size_t entries, const Marks& lost, const ClassSets& sets, ThreadPool& workers);

 private:
  static constexpr std::size_t first_capacity = 16;
  /// No node has a second child without a first.
  static constexpr Row erased{0, {ClassId(), ClassId(1)}, 0};

  /// What one thread did with its buckets, and the rows that it left since they are wide or would go past the last.
  struct Insertions {
    std::vector<Duplicate> duplicates;
    std::vector<std::uint32_t> left;
  };

  const Bucket* next(const Bucket* bucket) const { return bucket == &buckets_.back() ? buckets_.data() : bucket + 1; }
  void write(const Entry* slot, const Row& row) {
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(slot) - reinterpret_cast<std::uintptr_t>(buckets_.data());
    buckets_[offset / sizeof(Bucket)].set(offset / sizeof(Entry) % Bucket::size, row);
  }
  const Entry* probe_wide(const Node& node) const;
  std::size_t buckets_for(std::size_t entries) const;
  std::span<Bucket> stretch(std::size_t part, std::size_t parts);
  Insertions insert_within(std::span<Bucket> within, const RowList& list, std::size_t first);
  std::size_t refill(std::span<Bucket> within, std::span<const Bucket> old, const Marks& lost, const ClassSets& sets,
                     std::vector<Row>& left) const;

  Buffer<Bucket> buckets_ = Buffer<Bucket>(first_capacity, Bucket());
  ChildPool pool_;
  std::size_t size_ = 0;
  unsigned shift_ = 64 - std::countr_zero(first_capacity);
};

}  // namespace tautomer::egraph
