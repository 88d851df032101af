#include "index.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tautomer::egraph {
namespace {

std::uint64_t sort_key(const Row& row) { return (std::uint64_t{row.op} << 32U) | row.child[0].index(); }

/// A stable sort by operator and first child. Large classes take a radix sort on the bytes in which they differ.
void sort_class(std::span<Row> rows, Buffer<Row>& scratch) {
  constexpr std::size_t few_rows = 40;
  if (rows.size() <= few_rows) {
    for (std::size_t sorted = 1; sorted < rows.size(); ++sorted) {
      const Row row = rows[sorted];
      std::size_t at = sorted;
      for (; at > 0 && sort_key(rows[at - 1]) > sort_key(row); --at) rows[at] = rows[at - 1];
      rows[at] = row;
    }
    return;
  }
  std::uint64_t differing = 0;
  for (const Row& row : rows) differing |= sort_key(row) ^ sort_key(rows[0]);
  if (scratch.size() < rows.size()) refill(scratch, rows.size());
  std::span<Row> from = rows;
  std::span<Row> to(scratch.data(), rows.size());
  for (unsigned shift = 0; shift < 64; shift += 8) {
    if (static_cast<std::uint8_t>(differing >> shift) == 0) continue;
    const auto digit = [&](const Row& row) { return static_cast<std::uint8_t>(sort_key(row) >> shift); };
    std::array<std::uint32_t, 256> starts{};
    for (const Row& row : from) ++starts[digit(row)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const Row& row : from) to[starts[digit(row)]++] = row;
    std::swap(from, to);
  }
  if (from.data() != rows.data()) std::ranges::copy(from, rows.begin());
}

}  // namespace

void Index::build(const Table& table, std::size_t id_bound, ThreadPool& workers) {
  // A counting sort. Counts sit two places on, so that scattering leaves each class's start in its own place.
  refill(starts_, id_bound + 2);
  refill(has_fresh_, id_bound);
  table.for_each([&](const Row& row) { ++starts_[row.eclass().index() + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  refill(rows_, table.size());
  pool_.clear();
  table.for_each([&](const Row& row) { rows_[starts_[row.eclass().index() + 1]++] = row; });

  classes_.clear();
  for (std::uint32_t row = 0; row < rows_.size(); row = members(classes_.back()).last) {
    classes_.push_back(rows_[row].eclass());
  }
  constexpr std::size_t rows_per_task = 16384;
  const std::size_t tasks = 1 + (rows_.size() / rows_per_task);
  workers.for_each(tasks, [&](std::size_t task) {
    Buffer<Row> scratch;
    for (std::size_t at = classes_.size() * task / tasks; at < classes_.size() * (task + 1) / tasks; ++at) {
      const RowRange range = members(classes_[at]);
      const std::span<Row> rows = std::span(rows_).subspan(range.first, range.size());
      sort_class(rows, scratch);
      has_fresh_[classes_[at].index()] = static_cast<std::uint8_t>(std::ranges::any_of(rows, &Row::fresh));
    }
  });
  if (table.pool().empty()) return;
  for (Row& row : rows_) {
    if (row.wide()) row.spill(row.children(table.pool()), pool_);
  }
}

Uses::Uses(const Index& index, std::size_t id_bound) : starts_(id_bound + 2) {
  Buffer<std::uint32_t> last_user;
  const auto for_each_use = [&](const auto& visit) {
    refill(last_user, id_bound, Row::vacant);
    for (std::uint32_t row = 0; row < index.rows().size(); ++row) {
      for (const ClassId child : index.node(row).children) {
        if (std::exchange(last_user[child.index()], row) != row) visit(child.index(), row);
      }
    }
  };
  for_each_use([&](std::uint32_t child, std::uint32_t /*row*/) { ++starts_[child + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(starts_.back());
  for_each_use([&](std::uint32_t child, std::uint32_t row) { rows_[starts_[child + 1]++] = row; });
}

}  // namespace tautomer::egraph
