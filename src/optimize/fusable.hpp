#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "survey.hpp"

namespace tautomer::optimize {

/// A rewrite may break up a fusable pattern only to save more than this share of the nodes touched.
inline constexpr std::int64_t fusion_margin_percent = 5;

/// The groups of nodes that run-times turn into one kernel: GELU, layer and RMS normalization, and attention.
class FusablePatterns {
 public:
  explicit FusablePatterns(const Survey& survey);

  std::optional<std::size_t> pattern_of(NodeId node) const;
  const std::vector<NodeId>& nodes(std::size_t pattern) const { return patterns_[pattern]; }

 private:
  std::vector<std::vector<NodeId>> patterns_;
  std::vector<std::size_t> pattern_of_;  // Counts from 1.
};

}  // namespace tautomer::optimize
