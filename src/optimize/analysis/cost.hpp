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
  /// Whether `saving` is more than `percent` of `base` at typical sizes: the assumed ones, or else large ones.
  bool saves_over(const ir::Size& saving, const ir::Size& base, std::int64_t percent) const;
  /// Where `after` is cheaper, in the sizes that are not assumed.
  ir::Condition cheaper_when(const Cost& before, const Cost& after) const;

  /// A few points at which to look for cheaper forms of a graph with these sizes. The first is the most typical, and
  /// the last has the smallest sizes.
  std::vector<SizePoint> sample_points(const std::vector<std::string>& names) const;

 private:
  bool is_gain(const ir::Size& saving) const;
  SizePoint point(const std::vector<std::string>& names, const std::function<bool(const std::string&)>& is_large) const;

  const target::Target& target_;
  ir::Ranges ranges_;
  ir::Substitution assumed_;
};

}  // namespace tautomer::optimize
