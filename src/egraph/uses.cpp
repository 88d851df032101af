#include "uses.hpp"

#include <numeric>
#include <utility>

namespace tautomer::egraph {

/// A counting sort. Counts sit two places on, so that scattering leaves each class's start in its own place.
Uses::Uses(const Index& index, std::size_t id_bound) : starts_(id_bound + 2, 0) {
  Buffer<std::uint32_t> last_user;
  const auto for_each_use = [&](const auto& visit) {
    if (!index.pool().empty()) last_user.assign(id_bound, Row::vacant);
    for (std::uint32_t at = 0; at < index.rows().size(); ++at) {
      const Row& row = index.rows()[at];
      if (row.subsumed() || !row.child[0].valid()) continue;
      if (row.wide()) {
        for (const ClassId child : index.node(at).children) {
          if (std::exchange(last_user[child.index()], at) != at) visit(child.index(), at);
        }
        continue;
      }
      visit(row.child[0].index(), at);
      if (row.binary() && row.child[1] != row.child[0]) visit(row.child[1].index(), at);
    }
  };
  for_each_use([&](std::uint32_t child, std::uint32_t /*row*/) { ++starts_[child + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(starts_.back());
  for_each_use([&](std::uint32_t child, std::uint32_t row) { rows_[starts_[child + 1]++] = row; });
}

}  // namespace tautomer::egraph
