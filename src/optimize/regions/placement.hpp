#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/constants.hpp"
#include "regions/partition.hpp"

namespace tautomer::optimize {

/// A region with the constant subgraphs that feed it, its values numbered from 0. These local numbers become the ids of
/// its `Outline`.
struct Placement {
  /// By local number: the graph's value.
  std::vector<ValueId> values;
  /// By local number: those of its operands. Empty for a value from outside.
  std::vector<std::optional<std::vector<ValueId>>> operands;
  /// By local number: whether it is a fence, which the graph lacks. Its value there is that of its operand.
  std::vector<bool> is_fence;
  /// The local numbers of the values that the rest of the graph uses.
  std::vector<ValueId> outputs;
  /// The fused groups that it overlaps.
  std::vector<std::size_t> fusions;
  /// Set if the region spells out a fused operator. Its root and inputs are local numbers here, and it has no nodes.
  Recognized spelled;
  /// The local numbers below this are of values that the region may read, but must leave as they are.
  std::size_t borrowed = 0;
  /// Equal for regions that have the same outline, such as repeated layers.
  std::u32string key;
  /// Whether only rewrites that keep every bit are allowed.
  bool is_exact = false;
};

/// What one round knows of the graph.
struct GraphFacts {
  const GraphInfo& info;
  FusedGroups& fusions;
  ConstantFacts& constants;
  Guards guards;
  /// By value, once `is_transposed` has been asked.
  std::vector<bool> transposed;

  /// Whether a run-time could move a `transpose` down to it.
  bool is_transposed(ValueId value);
};

/// Keys are comparable only if they come from one `vocabulary`.
Placement place_region(const Region& region, GraphFacts& facts, rewrite::Vocabulary& vocabulary);
Placement place_fusion(const Recognized& group, GraphFacts& facts, rewrite::Vocabulary& vocabulary);

}  // namespace tautomer::optimize
