#pragma once

#include <cstddef>
#include <vector>

#include "fusable.hpp"
#include "survey.hpp"

namespace tautomer::optimize {

/// One way to divide a graph. Opaque and kept nodes are never part of a region.
struct Cut {
  /// Whether a region ends at each operator that is not linear, unless a slice might pass through it.
  bool at_nonlinear = true;
  /// Whether fusable patterns are left out.
  bool around_patterns = true;
  /// Larger regions are split into runs of this many nodes.
  std::size_t most_nodes = 0;
};

/// Run-time nodes, operands first. No path leaves a region and comes back, so regions can be rewritten all at once.
using Region = std::vector<NodeId>;

std::vector<Region> find_regions(const Survey& survey, const FusablePatterns& patterns, const Cut& cut);

}  // namespace tautomer::optimize
