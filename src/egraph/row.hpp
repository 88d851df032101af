#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "buffer.hpp"
#include "class_sets.hpp"
#include "tautomer/egraph/egraph.hpp"
#include "tautomer/support/parallel.hpp"

namespace tautomer::egraph {

/// Ids stay below this, which leaves a row's top bits for flags.
inline constexpr std::uint32_t id_limit = 0x3fff'ffff;

/// Holds the children of wide nodes: for each, its arity and then the children.
using ChildPool = Buffer<ClassId>;

/// An e-node and its class in 16 bytes. Up to two children are inline, and the absent ones are invalid ids. A wide
/// node, one with more, has its first child inline and then a flagged offset into a `ChildPool`.
struct Row {
  static constexpr std::uint32_t wide_flag = 0x8000'0000;
  /// New or changed since the last iteration began.
  static constexpr std::uint32_t fresh_flag = 0x8000'0000;
  static constexpr std::uint32_t subsumed_flag = 0x4000'0000;
  static constexpr std::uint32_t vacant = 0xffff'ffff;

  Op op = 0;
  std::array<ClassId, 2> child;
  /// The class and its flags.
  std::uint32_t tag = vacant;

  static std::array<ClassId, 2> inline_children(const Node& node) {
    return {node.children.empty() ? ClassId() : node.children[0],
            node.children.size() < 2 ? ClassId() : node.children[1]};
  }
  /// Appends a wide node's children to `pool`, in which they may not lie.
  static Row of(const Node& node, std::uint32_t tag, ChildPool& pool) {
    if (node.children.size() <= 2) return {node.op, inline_children(node), tag};
    const Row row{node.op, {node.children[0], ClassId(pool.size() | wide_flag)}, tag};
    pool.emplace_back(node.children.size());
    pool.insert(pool.end(), node.children.begin(), node.children.end());
    return row;
  }

  bool empty() const { return tag == vacant; }
  bool fresh() const { return tag >= fresh_flag; }
  /// True of an empty row too.
  bool subsumed() const { return (tag & subsumed_flag) != 0; }
  ClassId eclass() const { return ClassId(tag & id_limit); }
  void move_to(ClassId id) { tag = (tag & subsumed_flag) | fresh_flag | id.index(); }

  bool binary() const { return child[1].index() < wide_flag; }
  bool wide() const { return !binary() && child[1].valid(); }
  std::uint32_t offset() const { return child[1].index() & ~wide_flag; }

  std::span<const ClassId> children(const ChildPool& pool) const {
    if (binary()) return child;
    if (wide()) return {&pool[offset() + 1], pool[offset()].index()};
    return {child.data(), child[0].valid() ? 1U : 0U};
  }
};

static_assert(sizeof(Row) == 16);

/// Rows, some of which may be empty, with the children of the wide ones.
struct RowList {
  Buffer<Row> rows;
  ChildPool pool;

  Node node(std::size_t row) const { return {rows[row].op, rows[row].children(pool)}; }
  void append(const Node& node, std::uint32_t tag) { rows.push_back(Row::of(node, tag, pool)); }
  void clear() {
    rows.clear();
    pool.clear();
  }
  std::size_t memory() const { return bytes_of(rows, pool); }

  bool uses(const Row& row, const Marks& marks) const {
    const Marks::View is_marked = marks.view();
    return row.wide() ? std::ranges::any_of(row.children(pool), is_marked)
                      : is_marked(row.child[0]) || is_marked(row.child[1]);
  }
  /// The positions of the rows that have one of `ids` as a child, ascending. `marks` holds at least those.
  std::vector<std::uint32_t> users(std::span<const ClassId> ids, const Marks& marks, ThreadPool& workers) const;
};

}  // namespace tautomer::egraph
