#pragma once

#include <optional>
#include <vector>

#include "analysis/replacements.hpp"
#include "regions/outline.hpp"
#include "report/explain.hpp"

namespace tautomer::optimize {

/// A rewrite within an outline's graph, to which its new nodes were added.
struct Change {
  Replacements replacements;
  /// Run-time nodes alone.
  std::vector<NodeId> removed;
  Cost before;
  Cost after;
  /// Empty if the change is to be made.
  std::optional<Declined::Cause> declined;
  Explanation explanation;
};

/// Costs each part of a candidate, and says whether to make it. Those to be made are improvements each alone, and also
/// one after the other. Of the others, only those that are cheaper at `point` are returned.
std::vector<Change> accept_changes(const Outline& outline, const ir::Graph& grown, const Replacements& candidate,
                                   const CostModel& costs, const SizePoint& point, rewrite::Vocabulary& vocabulary);

}  // namespace tautomer::optimize
