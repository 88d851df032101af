#pragma once

#include <array>
#include <bit>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "row.hpp"

namespace tautomer::egraph {

/// The class of a node in a table, or a vacant slot.
struct Entry {
  std::uint32_t id = Row::vacant;

  bool empty() const { return id == Row::vacant; }
  /// `id_limit` if the slot is vacant.
  ClassId eclass() const { return ClassId(id & id_limit); }
};

/// Four slots in one cache line, stored by fields so that they are compared at once. They fill in order.
struct alignas(64) Bucket {
  static constexpr unsigned size = 4;

  std::array<Op, size> ops{};
  std::array<ClassId, size> firsts;
  std::array<ClassId, size> seconds;
  std::array<Entry, size> entries;

  Row row(unsigned slot) const { return {ops[slot], {firsts[slot], seconds[slot]}, entries[slot].id}; }
  void set(unsigned slot, const Row& row) {
    ops[slot] = row.op;
    firsts[slot] = row.child[0];
    seconds[slot] = row.child[1];
    entries[slot].id = row.eclass().index();
  }

  /// Bit i says whether slot i is vacant or holds the node.
  unsigned search_ends(Op op, ClassId a, ClassId b) const {
#ifdef __SSE2__
    const auto load = [](const auto& field) { return _mm_load_si128(reinterpret_cast<const __m128i*>(field.data())); };
    const auto equal = [&](const auto& field, std::uint32_t value) {
      return _mm_cmpeq_epi32(_mm_set1_epi32(static_cast<int>(value)), load(field));
    };
    const __m128i holds =
        _mm_and_si128(_mm_and_si128(equal(firsts, a.index()), equal(seconds, b.index())), equal(ops, op));
    return static_cast<unsigned>(_mm_movemask_ps(_mm_castsi128_ps(_mm_or_si128(holds, load(entries)))));
#else
    unsigned ends = 0;
    for (unsigned slot = 0; slot < size; ++slot) {
      const bool holds = ops[slot] == op && firsts[slot] == a && seconds[slot] == b;
      ends |= static_cast<unsigned>(holds || entries[slot].empty()) << slot;
    }
    return ends;
#endif
  }
};

}  // namespace tautomer::egraph
