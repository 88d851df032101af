#include "fusion/groups.hpp"

#include <algorithm>
#include <limits>

#include "analysis/time.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::optimize {
namespace {

/// Other providers and releases gain more by fusing than a profile may show.
constexpr double least_fused_gain = 0.5;

}  // namespace

FusedGroups::FusedGroups(const GraphInfo& info, const CostModel& costs, Recognizer& recognizer)
    : info_(info),
      costs_(costs),
      groups_(recognizer.find(info)),
      group_of_(info.graph().node_count()),
      stakes_(groups_.size()) {
  for (const auto part : {&Recognized::fringe, &Recognized::nodes}) {
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      if (groups_[group].spelling->fusing == target::Fusing::never) continue;
      for (const NodeId node : groups_[group].*part) group_of_[node.index()] = group;
    }
  }
}

std::vector<NodeId> FusedGroups::nodes_of(std::size_t group) const {
  std::vector<NodeId> nodes = groups_[group].nodes;
  for (const NodeId node : groups_[group].fringe) {
    if (std::ranges::count(nodes, node) == 0) nodes.push_back(node);
  }
  return nodes;
}

const FusionStake& FusedGroups::stake(std::size_t group) {
  std::optional<FusionStake>& stake = stakes_[group];
  if (stake) return *stake;
  const std::vector<NodeId> nodes = nodes_of(group);
  stake = {.cost = std::numeric_limits<std::int64_t>::max(), .operators = {groups_[group].spelling->fused_name}};
  try {
    stake->cost = costs_.cost(info_, nodes).total;
  } catch (const Overflow&) {  // It stays as large as can be.
  }
  if (costs_.target().profile() == nullptr) return *stake;
  stake->seconds = Timer(costs_.target(), info_).time(nodes, costs_.typical()).total();
  const Spelling& spelling = *groups_[group].spelling;
  if (spelling.fusing == target::Fusing::on_load)
    stake->penalty = std::max(stake->seconds - spelling.fused_seconds, least_fused_gain * stake->seconds);
  return *stake;
}

}  // namespace tautomer::optimize
