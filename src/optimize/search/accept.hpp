#pragma once

#include <optional>
#include <vector>

#include "analysis/replacements.hpp"
#include "regions/outline.hpp"
#include "report/explain.hpp"
#include "search/judge.hpp"

namespace tautomer::optimize {

/// Which changes a round makes.
enum class Making : std::uint8_t {
  accepted,
  dispatched,  ///< Those that were declined, and pay under a conditional on the sizes.
};

/// A rewrite within an outline's graph, to which its new nodes were added.
struct Change {
  Replacements replacements;
  /// Run-time nodes alone.
  std::vector<NodeId> removed;
  Rivals costs;
  /// Empty if the change is to be made.
  std::optional<Declined::Cause> declined;
  /// For one that is declined, as `dispatch_margin` gives it.
  std::optional<ir::Size> dispatch_margin;
  Explanation explanation;

  bool is_declined() const { return declined.has_value(); }
  bool is_made(Making making) const { return making == Making::accepted ? !declined : dispatch_margin.has_value(); }
};

/// Costs each part of a candidate, and says whether to make it. Those to be made are improvements each alone, and also
/// one after the other. Of the others, only those that are cheaper at the point `extracted_at` are returned.
std::vector<Change> accept_changes(const Outline& outline, const ir::Graph& grown, const Replacements& candidate,
                                   const CostModel& costs, std::span<const SizePoint> points, std::size_t extracted_at,
                                   rewrite::Vocabulary& vocabulary);

}  // namespace tautomer::optimize
