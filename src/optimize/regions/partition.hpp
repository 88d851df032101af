#pragma once

#include <cstddef>
#include <vector>

#include "analysis/numerics.hpp"
#include "fusion/groups.hpp"

namespace tautomer::optimize {

/// Which nodes take part.
enum class Members : std::uint8_t {
  all,
  unfused,    ///< Those outside of fused groups.
  attending,  ///< Those of the groups that only tools would fuse, such as attention.
};

/// One way to divide a graph. Opaque and kept nodes are never part of a region.
struct Partitioning {
  /// Whether a region ends at each operator that is not linear, unless a slice might pass through it.
  bool at_nonlinear = true;
  Members members = Members::unfused;
  /// Larger regions are split into runs of this many nodes.
  std::size_t most_nodes = 0;
};

/// Run-time nodes, operands first. No path leaves a region and comes back, so regions can be rewritten all at once.
/// Either all of its nodes must keep every bit, or none.
using Region = std::vector<NodeId>;

std::vector<Region> partition_graph(const GraphInfo& info, const FusedGroups& fusions, const Guards& guards,
                                    const Partitioning& how);

}  // namespace tautomer::optimize
