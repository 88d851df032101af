#include "sort_rows.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tautomer::egraph {
namespace {

constexpr std::size_t few_to_sort = 32;

void insertion_sort(std::span<Row> rows) {
  for (std::size_t sorted = 1; sorted < rows.size(); ++sorted) {
    const Row row = rows[sorted];
    const std::uint64_t key = sort_key(row);
    std::size_t at = sorted;
    for (; at > 0 && sort_key(rows[at - 1]) > key; --at) rows[at] = rows[at - 1];
    rows[at] = row;
  }
}

/// Sorts by each byte of the key in which the rows differ, and returns whichever of the two spans then holds them.
std::span<Row> radix_sort(std::span<Row> from, std::span<Row> to) {
  std::uint64_t differing = 0;
  for (const Row& row : from) differing |= sort_key(row) ^ sort_key(from[0]);
  while (differing != 0) {
    const int shift = std::countr_zero(differing);
    differing &= ~(std::uint64_t{0xff} << shift);
    const auto digit = [&](const Row& row) { return static_cast<std::uint8_t>(sort_key(row) >> shift); };
    std::array<std::uint32_t, 256> starts{};
    for (const Row& row : from) ++starts[digit(row)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const Row& row : from) to[starts[digit(row)]++] = row;
    std::swap(from, to);
  }
  return from;
}

}  // namespace

void sort_rows(std::span<Row> rows, Buffer<Row>& scratch) {
  if (rows.size() <= few_to_sort) return insertion_sort(rows);
  const std::span<Row> tail(std::ranges::is_sorted_until(rows, {}, sort_key), rows.end());
  if (scratch.size() < tail.size()) renew(scratch, tail.size());
  const std::span<Row> sorted(scratch.data(), tail.size());
  if (tail.size() <= few_to_sort) insertion_sort(tail);
  if (tail.size() <= few_to_sort || radix_sort(tail, sorted).data() != sorted.data())
    std::ranges::copy(tail, sorted.begin());
  // Merging from the back overwrites no row of the head before it has moved.
  std::size_t head = rows.size() - tail.size();
  for (std::size_t rest = sorted.size(); rest > 0;) {
    const bool from_head = head > 0 && sort_key(rows[head - 1]) > sort_key(sorted[rest - 1]);
    rows[head + rest - 1] = from_head ? rows[head - 1] : sorted[rest - 1];
    --(from_head ? head : rest);
  }
}

}  // namespace tautomer::egraph
