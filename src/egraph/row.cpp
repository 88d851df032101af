#include "row.hpp"

#include <bit>

namespace tautomer::egraph {

std::vector<std::uint32_t> RowList::users(std::span<const ClassId> ids, const Marks& marks, ThreadPool& workers) const {
  constexpr std::size_t rows_per_task = 16384;
  constexpr std::size_t stretch = 512;
  if (rows.empty()) return {};
  // A byte for the low bits of each id rules out most rows in a few instructions, and without a branch.
  std::vector<std::uint8_t> filter(std::bit_ceil(std::min(ids.size() * 128, (rows.size() * 2) + 64)));
  const std::size_t mask = filter.size() - 1;
  for (const ClassId id : ids) filter[id.index() & mask] = 1;

  std::vector<std::vector<std::uint32_t>> found(1 + (rows.size() / rows_per_task));
  workers.for_each(found.size(), [&, mask, may_be = filter.data()](std::size_t task) {
    const Row* const last = rows.data() + std::min(rows.size(), (task + 1) * rows_per_task);
    for (const Row* row = rows.data() + (task * rows_per_task); row != last;) {
      std::array<const Row*, stretch> suspects;
      std::size_t count = 0;
      const Row* const end = row + std::min<std::size_t>(stretch, last - row);
#pragma GCC unroll 4
      for (; row != end; ++row) {
        suspects[count] = row;
        // The flag of a wide row is the top bit of a value that is not the invalid id.
        const std::uint32_t second = row->child[1].index();
        count += may_be[row->child[0].index() & mask] | may_be[second & mask] | ((second + 1) >> 31U);
      }
      for (const Row* suspect : std::span(suspects).first(count)) {
        if (uses(*suspect, marks)) found[task].push_back(static_cast<std::uint32_t>(suspect - rows.data()));
      }
    }
  });
  for (const auto& more : std::span(found).subspan(1)) found[0].insert(found[0].end(), more.begin(), more.end());
  return std::move(found[0]);
}

}  // namespace tautomer::egraph
