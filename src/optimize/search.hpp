#pragma once

#include <cstddef>
#include <vector>

#include "changes.hpp"

namespace tautomer::optimize {

/// What a search found in one excerpt.
struct Findings {
  /// The excerpt's graph, with the new nodes of all changes after its own. Empty if there are no changes.
  ir::Graph graph;
  std::vector<Change> changes;
};

/// Saturates an excerpt, extracts at a few sizes, and keeps the candidate that saves most. It depends on its arguments
/// alone, so any threads may search at once.
Findings search(const Excerpt& excerpt, const Rules& rules, const CostModel& costs, std::size_t budget,
                const Options& options);

}  // namespace tautomer::optimize
