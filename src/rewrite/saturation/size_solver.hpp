#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tautomer/ir/size.hpp"

namespace tautomer::rewrite {

/// Finds the values of a rule's size names from the sizes that its patterns met, one unknown at a time.
class SizeSolver {
 public:
  SizeSolver() = default;
  explicit SizeSolver(std::vector<ir::Size> patterns);

  /// Whether every name in the patterns can be found.
  bool is_complete() const { return complete_; }
  /// Those that can, in the order of a solution.
  const std::vector<std::string>& names() const { return names_; }

  /// The values of `names()` under which each pattern is the size in its place, if there are any.
  std::optional<std::vector<ir::Size>> solve(std::span<const ir::Size* const> sizes) const;
  /// `size` with `values` in place of the first of `names()`, which must be all that it has.
  ir::Size substitute(const ir::Size& size, std::span<const ir::Size> values) const;

 private:
  /// The pattern is `slope * name + rest`, where both have earlier names alone.
  struct Step {
    std::size_t pattern;
    ir::Size slope;
    ir::Size rest;
  };

  bool take_step(std::size_t pattern);

  std::vector<ir::Size> patterns_;
  std::vector<std::string> names_;
  std::vector<Step> steps_;
  /// The patterns that find no name.
  std::vector<std::size_t> checks_;
  bool complete_ = true;
};

}  // namespace tautomer::rewrite
