#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tautomer/egraph/term.hpp"
#include "tautomer/rewrite/rule.hpp"

namespace tautomer::rewrite {

/// One side of a rule as the engine matches it: each tensor and each set of attributes is a variable. The variable of a
/// real attribute matches a scalar constant, and so counts as attributes too.
struct Skeleton {
  /// `fixed`, plus the number of axes of each of `stars`, which are positions among the starred names.
  struct Rank {
    std::size_t fixed = 0;
    std::vector<std::size_t> stars;
  };

  /// One for each output.
  std::vector<egraph::Pattern> patterns;
  /// Equal for equal patterns.
  std::vector<std::uint32_t> key;
  /// For each variable, the node of the term that it stands for, or whose attributes it does.
  std::vector<std::size_t> sources;
  /// For each variable, its rank or its `axis_signature`, if the rule says what that is.
  std::vector<std::optional<Rank>> ranks;
};

/// Empty if an output of the side is a bare variable, or if it lacks a variable that the other side or a condition has.
std::optional<Skeleton> skeleton_of(const Identity& identity, bool reversed);

/// A number in the attributes of a canonical operation that tells how starred axes are shared out: its first axis, the
/// first axis that it moves, or the length of its shape.
std::uint32_t axis_signature(const ir::Operation& operation);

}  // namespace tautomer::rewrite
