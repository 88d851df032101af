#include "analysis/fusion.hpp"

#include <limits>

#include "tautomer/support/error.hpp"

namespace tautomer::optimize {

FusedGroups::FusedGroups(const GraphInfo& info, const CostModel& costs)
    : info_(info),
      costs_(costs),
      groups_(costs.target().fused_groups(info)),
      group_of_(info.graph().node_count()),
      stakes_(groups_.size()) {
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    for (const NodeId node : groups_[group].nodes) group_of_[node.index()] = group;
  }
}

const FusionStake& FusedGroups::stake(std::size_t group) {
  std::optional<FusionStake>& stake = stakes_[group];
  if (stake) return *stake;
  stake = {std::numeric_limits<std::int64_t>::max(), groups_[group].margin_percent};
  try {
    stake->cost = costs_.cost(info_, groups_[group].nodes).total;
  } catch (const Overflow&) {  // It stays as large as can be.
  }
  return *stake;
}

}  // namespace tautomer::optimize
