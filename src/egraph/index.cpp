#include "index.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace tautomer::egraph {

void Index::build(const Table& table, std::size_t id_bound) {
  // A counting sort. Counts sit two places on, so that scattering leaves each class's start in its own place.
  refill(starts_, id_bound + 2);
  refill(has_fresh_, id_bound);
  for (const Row& row : table.slots()) {
    if (!row.empty()) ++starts_[row.eclass().index() + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  refill(rows_, table.size());
  pool_.clear();
  for (const Row& row : table.slots()) {
    if (!row.empty()) rows_[starts_[row.eclass().index() + 1]++] = row;
  }

  classes_.clear();
  for (std::uint32_t first = 0; first < rows_.size();) {
    const ClassId id = classes_.emplace_back(rows_[first].eclass());
    const std::span<Row> rows = std::span(rows_).subspan(first, members(id).size());
    std::ranges::sort(rows, {}, [](const Row& row) { return std::tuple(row.op, row.child[0], row.child[1]); });
    for (Row& row : rows) {
      has_fresh_[id.index()] |= static_cast<std::uint8_t>(row.fresh());
      if (row.wide()) row.spill(row.children(table.pool()), pool_);
    }
    first = members(id).last;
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
