#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "analysis/cost.hpp"

namespace tautomer::optimize {

/// What is lost by breaking up a group of nodes that the target fuses.
struct FusionStake {
  /// Of the whole group.
  ir::Size cost;
  std::int64_t margin_percent = 0;
};

/// The target's fused groups in one graph, by number.
class FusedGroups {
 public:
  FusedGroups(const GraphInfo& info, const CostModel& costs);

  std::optional<std::size_t> group_of(NodeId node) const { return group_of_[node.index()]; }
  const FusionStake& stake(std::size_t group);

 private:
  const GraphInfo& info_;
  const CostModel& costs_;
  std::vector<target::FusedGroup> groups_;
  std::vector<std::optional<std::size_t>> group_of_;
  std::vector<std::optional<FusionStake>> stakes_;
};

}  // namespace tautomer::optimize
