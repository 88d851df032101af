#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/time.hpp"
#include "fusion/groups.hpp"

namespace tautomer::optimize {

/// Two forms of a part of a graph, side by side.
struct Rivals {
  Cost before;
  Cost after;
  /// How many more nodes the second form has that are no mere reshapes.
  std::ptrdiff_t more_kernels = 0;
  /// At each sample point, the typical one first. Empty if the target estimates no time.
  std::vector<Time> time_before;
  std::vector<Time> time_after;
  /// The second form is clearly slower far from the assumed sizes.
  bool is_slower_far_off = false;
  /// Of the fused groups that the second form breaks up, with the other nodes that it does without.
  std::optional<FusionStake> stake;
  /// Set if the second form is a fused operator that the first spells out.
  std::optional<target::Fusing> fuses;
};

/// Why the second form is not to be taken; empty if it is.
std::optional<Declined::Cause> objection(const Rivals& rivals, const CostModel& costs);

/// What the second form saves at one of the sample points, in what the target chooses by. Never negative.
double saving_at(const Rivals& rivals, const CostModel& costs, std::span<const SizePoint> points, std::size_t index);

/// A size that is positive where the second form is cheaper, if choosing by that at run time pays.
std::optional<ir::Size> dispatch_margin(const Rivals& rivals, const CostModel& costs,
                                        std::span<const SizePoint> points);

}  // namespace tautomer::optimize
