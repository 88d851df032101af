#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "fusion/recognizer.hpp"

namespace tautomer::optimize {

/// What is lost by breaking up a group of nodes that the target fuses. Times are at typical sizes.
struct FusionStake {
  /// These two are of the whole group, as it is spelled.
  ir::Size cost;
  double seconds = 0;
  /// What breaking it up is taken to cost, if the run-time would fuse it by itself.
  double penalty = 0;
  /// The fused operators.
  std::set<std::string> operators;
};

/// The fused operators that one graph spells out, by number.
class FusedGroups {
 public:
  FusedGroups(const GraphInfo& info, const CostModel& costs, Recognizer& recognizer);

  const std::vector<Recognized>& all() const { return groups_; }
  /// Empty unless the node is part of a group that the target would fuse as it stands.
  std::optional<std::size_t> group_of(NodeId node) const { return group_of_[node.index()]; }
  /// Its own and those of its fringe.
  std::vector<NodeId> nodes_of(std::size_t group) const;
  const FusionStake& stake(std::size_t group);

 private:
  const GraphInfo& info_;
  const CostModel& costs_;
  std::vector<Recognized> groups_;
  std::vector<std::optional<std::size_t>> group_of_;
  std::vector<std::optional<FusionStake>> stakes_;
};

}  // namespace tautomer::optimize
