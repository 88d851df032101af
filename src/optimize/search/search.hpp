#pragma once

#include <cstddef>
#include <vector>

#include "search/accept.hpp"

namespace tautomer::optimize {

/// What a search found in one outline.
struct SearchResult {
  /// The outline's graph, with the new nodes of all changes after its own. Empty if there are no changes.
  ir::Graph graph;
  std::vector<Change> changes;
};

/// Saturates an outline with up to `budget` new e-nodes, extracts at a few sizes, and keeps the candidate that saves
/// most. It depends on its arguments alone, so any threads may search at once. Throws `Overflow` for a cost.
SearchResult search_outline(const Outline& outline, const Rules& rules, const CostModel& costs, std::size_t budget,
                            const Options& options);

}  // namespace tautomer::optimize
