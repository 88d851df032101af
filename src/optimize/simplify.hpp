#pragma once

#include <cstddef>
#include <unordered_map>

#include "survey.hpp"

namespace tautomer::optimize {

/// A larger constant is neither compared with others nor searched for a fill, so that it can stay on disk.
inline constexpr std::size_t most_inspected_bytes = std::size_t{4} << 20U;

/// Names one value for each set of constants that are equal bit for bit.
class EqualConstants {
 public:
  /// Any other value stands for itself.
  ValueId representative(const ir::Graph& graph, ValueId value);

 private:
  std::unordered_multimap<std::size_t, ValueId> by_hash_;
  std::unordered_map<ValueId, ValueId> known_;
};

/// Merges common subexpressions, and removes nodes that hand on an operand as it is. Returns how many nodes went.
std::size_t merge_redundant_nodes(ir::Graph& graph);

/// The graph's ranges, narrowed by what must hold for the graph to be defined at all.
ir::Ranges implied_ranges(const ir::Graph& graph);

}  // namespace tautomer::optimize
