#pragma once

#include <cstdint>
#include <span>

#include "row.hpp"

namespace tautomer::egraph {

/// Orders rows by whether they are subsumed, by operator and by first child.
inline std::uint64_t sort_key(const Row& row) {
  return (std::uint64_t{row.tag & Row::subsumed_flag} << 33U) | (std::uint64_t{row.op} << 31U) |
         (row.child[0].index() & 0x7fff'ffffU);
}

/// A stable sort by that key, which is quick where the rows begin with a sorted run.
void sort_rows(std::span<Row> rows, Buffer<Row>& scratch);

}  // namespace tautomer::egraph
