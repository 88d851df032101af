#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "row.hpp"

namespace tautomer::egraph {

/// In a slot: the node is not in the e-graph, or was not looked for.
inline constexpr ClassId missing(id_limit);

/// Matches, in runs of one rule each. A run is stored by columns: one for each slot of the rule's action.
class Batch {
 public:
  struct Run {
    std::uint32_t rule;
    std::uint32_t count;
    std::size_t offset;
  };

  std::span<const Run> runs() const { return runs_; }
  std::size_t matches() const { return matches_; }
  ClassId* column(const Run& run, std::uint32_t slot) { return &cells_[run.offset + (std::size_t{slot} * run.count)]; }
  const ClassId* column(const Run& run, std::uint32_t slot) const {
    return &cells_[run.offset + (std::size_t{slot} * run.count)];
  }

  /// Returns the first column of the new run, which the others follow.
  ClassId* append(std::uint32_t rule, std::uint32_t count, std::uint32_t slots) {
    const std::size_t offset = used_;
    runs_.push_back({rule, count, offset});
    matches_ += count;
    used_ += std::size_t{count} * slots;
    if (used_ > cells_.size()) cells_.resize(2 * used_);
    return &cells_[offset];
  }

  void clear() {
    runs_.clear();
    used_ = 0;
    matches_ = 0;
  }

 private:
  std::vector<Run> runs_;
  std::vector<ClassId> cells_;
  std::size_t used_ = 0;
  std::size_t matches_ = 0;
};

}  // namespace tautomer::egraph
