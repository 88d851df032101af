#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include "row.hpp"
#include "union_find.hpp"

namespace tautomer::egraph {

/// The hash-cons: every e-node, inline in one open-addressed array that is at most half full.
class Table {
 public:
  std::size_t size() const { return size_; }
  std::size_t memory() const { return bytes_of(slots_, pool_); }
  /// Vacant ones too.
  std::span<const Row> slots() const { return slots_; }
  const Pool& pool() const { return pool_; }

  /// Where the search for a node of up to two children starts.
  const Row* home(Op op, ClassId a, ClassId b) const { return &slots_[hash(op, a, b) >> shift_]; }

  /// The slot that holds a node, or else the vacant one that would.
  const Row* probe(const Row* slot, Op op, ClassId a, ClassId b) const {
    while ((pack(slot->child) != pack({a, b}) || slot->op != op) && !slot->empty()) slot = next(slot);
    return slot;
  }
  const Row* probe(Node node) const {
    if (node.children.size() > 2) return probe_wide(node);
    const auto [a, b] = inline_children(node);
    return probe(home(node.op, a, b), node.op, a, b);
  }
  const Row* home(Node node) const;

  /// Fills the vacant slot that `probe` just gave for this node, with a fresh row. The node may not lie in the table.
  void insert(const Row* slot, Node node, ClassId id) {
    Row& row = writable(slot);
    row.op = node.op;
    if (node.children.size() > 2) {
      row.spill(node.children, pool_);
    } else {
      row.child = inline_children(node);
    }
    row.put_in(id);
    if (++size_ * 2 > slots_.size()) grow();
  }

  /// The bytes that growing would take if `more` rows were inserted.
  std::size_t growth(std::size_t more) const { return (size_ + more) * 2 > slots_.size() ? 2 * bytes_of(slots_) : 0; }

  /// Renames every id to its root in `sets`, which must be flat. Where two rows become the same node one is dropped,
  /// and their classes, if they differ, are appended to `congruent`.
  void canonicalize(const UnionFind& sets, Buffer<std::pair<ClassId, ClassId>>& congruent);

  /// Makes every row old.
  void age();

 private:
  static constexpr std::size_t first_capacity = 32;

  static std::uint64_t pack(std::array<ClassId, 2> children) { return std::bit_cast<std::uint64_t>(children); }
  static std::uint64_t hash(Op op, ClassId a, ClassId b) {
    const std::uint64_t bits = (pack({a, b}) + (op * 0xd6e8feb86659fd93ULL)) * 0x9e3779b97f4a7c15ULL;
    return (bits ^ (bits >> 32U)) * 0xbf58476d1ce4e5b9ULL;
  }
  static std::array<ClassId, 2> inline_children(Node node) {
    return {node.children.empty() ? ClassId() : node.children[0],
            node.children.size() < 2 ? ClassId() : node.children[1]};
  }

  const Row* next(const Row* slot) const { return slot == &slots_.back() ? slots_.data() : slot + 1; }
  Row& writable(const Row* slot) { return slots_[static_cast<std::size_t>(slot - slots_.data())]; }
  const Row* home(const Row& row) const {
    return row.wide() ? home(Node{row.op, row.children(pool_)}) : home(row.op, row.child[0], row.child[1]);
  }
  const Row* probe_wide(Node node) const;
  /// Stores a row that is known to be absent.
  void place(const Row& row);
  void grow();
  bool rename_children(Row& row, const UnionFind& sets);
  Buffer<Row> take_stale(const UnionFind& sets);

  Buffer<Row> slots_ = Buffer<Row>(first_capacity);
  Pool pool_;
  std::size_t size_ = 0;
  /// The hash's top bits pick the slot, so that growing writes the new array in order.
  unsigned shift_ = 64 - std::countr_zero(first_capacity);
};

}  // namespace tautomer::egraph
