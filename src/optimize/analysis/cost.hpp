#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "analysis/graph_info.hpp"
#include "analysis/sizes.hpp"
#include "tautomer/optimize/optimize.hpp"

namespace tautomer::optimize {

/// The FLOPs, operators and bytes of the run-time nodes among `nodes`. Sizes of one name count as equal.
/// Throws `Overflow` past 64 bits.
Work count_work(const GraphInfo& info, std::span<const NodeId> nodes);

/// What one node would count for if it ran, even a dead one.
Work work_of(const GraphInfo& info, NodeId id);

struct Cost {
  Work work;
  /// What the target charges for it.
  ir::Size total;
};

/// Sums a target's costs over nodes, and decides whether one form is cheaper than another.
class CostModel {
 public:
  /// Costs are compared for sizes from 1, even where `ranges` allow 0. `target` must outlive this.
  CostModel(const target::Target& target, ir::Ranges ranges, const ir::SizeValues& assumed);

  const target::Target& target() const { return target_; }
  /// Throws `Overflow` past 64 bits.
  Cost cost(const GraphInfo& info, std::span<const NodeId> nodes) const;

  /// Whether `after` is never dearer and cheaper somewhere, or is so once the assumed sizes are put in.
  /// Where the totals are equal, the data moved decides.
  bool improves(const Cost& before, const Cost& after) const;
  /// Whether `after` never has more FLOPs, or has no more once the assumed sizes are put in.
  bool has_no_more_flops(const Cost& before, const Cost& after) const;
  /// Where `after` is cheaper, in the sizes that are not assumed.
  ir::Condition cheaper_when(const Cost& before, const Cost& after) const;

  /// Whether the assumed and the pinned sizes make it a number.
  bool is_settled(const ir::Size& size) const;
  /// The assumed sizes, and large ones for the rest.
  const SizePoint& typical() const { return typical_; }
  /// The assumed sizes with one of them, or all, at an end of its range. There are none without assumptions.
  std::vector<ir::SizeValues> departures() const;
  /// Large sizes, whatever is assumed. Empty if that is `typical`.
  const std::optional<SizePoint>& far() const { return far_; }
  /// `typical`, but for these sizes.
  SizePoint point_with(const ir::SizeValues& sizes) const;
  /// A few points at which to look for cheaper forms of a graph with these sizes. The first is the most typical, and
  /// the last has the smallest sizes.
  std::vector<SizePoint> sample_points(const std::vector<std::string>& names) const;

 private:
  std::int64_t large_end(std::string_view name) const;
  bool is_gain(const ir::Size& saving) const;
  SizePoint point(const std::vector<std::string>& names, const std::function<bool(const std::string&)>& is_large) const;

  const target::Target& target_;
  ir::Ranges ranges_;
  ir::Substitution assumed_;
  SizePoint typical_;
  std::optional<SizePoint> far_;
};

}  // namespace tautomer::optimize
