#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "buffer.hpp"
#include "tautomer/egraph/egraph.hpp"

namespace tautomer::egraph {

/// Ids stay below this, which leaves a row's top bits for flags.
inline constexpr std::uint32_t id_limit = 0x7fff'ffff;

/// Holds the children of wide nodes: for each, its arity and then the children.
using ChildPool = Buffer<ClassId>;

/// An e-node and its class in 16 bytes. Up to two children are inline, and the absent ones are invalid ids. A wide
/// node, one with more, has its first child inline and then a flagged offset into a `ChildPool`.
struct Row {
  static constexpr std::uint32_t flag = 0x8000'0000;
  static constexpr std::uint32_t vacant = 0xffff'ffff;

  Op op = 0;
  std::array<ClassId, 2> child;
  /// The class, flagged if the row is fresh: new or changed since the last iteration began.
  std::uint32_t tag = vacant;

  bool empty() const { return tag == vacant; }
  bool fresh() const { return tag >= flag; }
  ClassId eclass() const { return ClassId(tag & ~flag); }
  void put_in(ClassId id) { tag = id.index() | flag; }

  bool binary() const { return child[1].index() < flag; }
  bool wide() const { return !binary() && child[1].valid(); }
  std::uint32_t offset() const { return child[1].index() & ~flag; }

  std::span<const ClassId> children(const ChildPool& pool) const {
    if (binary()) return child;
    if (wide()) return {&pool[offset() + 1], pool[offset()].index()};
    return {child.data(), child[0].valid() ? 1U : 0U};
  }

  /// Makes this a wide row whose children are appended to `pool`.
  void spill(std::span<const ClassId> children, ChildPool& pool) {
    child = {children[0], ClassId(pool.size() | flag)};
    pool.emplace_back(children.size());
    pool.insert(pool.end(), children.begin(), children.end());
  }
};

static_assert(sizeof(Row) == 16);

}  // namespace tautomer::egraph
