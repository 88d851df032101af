#pragma once

#include <optional>
#include <vector>

#include "analysis/numerics.hpp"
#include "analysis/time.hpp"
#include "fusion/groups.hpp"

namespace tautomer::optimize {

/// Nodes in order, which serve only to compute the last one's result.
using Cone = std::vector<NodeId>;

/// The candidates for kernels: elementwise operators, reductions and movements on `f32`, whose rounding may change and
/// that the run-time does not fuse into others. A value that several need is stored in some cones, and computed again
/// in others.
std::vector<Cone> find_cones(const GraphInfo& info, const Guards& guards, const FusedGroups& fusions,
                             const Timer& timer);

/// A cone as a graph of its own, whose sizes are the lengths of its inputs' axes.
struct ConeOutline {
  ir::Graph graph;
  /// What its inputs and its named sizes stand for.
  std::vector<ValueId> operands;
  ir::Substitution sizes;
};

/// Nothing if a node needs a size that the inputs do not tell.
std::optional<ConeOutline> outline_cone(const ir::Graph& graph, std::span<const NodeId> cone);

}  // namespace tautomer::optimize
