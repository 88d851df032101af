#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "tautomer/egraph/runner.hpp"
#include "tautomer/rewrite/rule.hpp"
#include "tautomer/rewrite/tensor_egraph.hpp"

namespace tautomer::rewrite {

/// A rule made ready for matching. It may be part of any number of sets, on any threads.
class PreparedRule;
std::shared_ptr<const PreparedRule> prepare(const Identity& identity);

/// The reason under which a rule merges classes.
struct RuleUse {
  /// A position in the set.
  std::size_t rule = 0;
  /// Whether its right side was the one matched.
  bool reversed = false;

  static RuleUse of(egraph::Reason reason) { return {reason / 2, reason % 2 != 0}; }
  egraph::Reason reason() const { return static_cast<egraph::Reason>((2 * rule) + (reversed ? 1 : 0)); }
};

/// Tensor rules compiled for the engine. Immutable, cheap to copy, and shared by any number of runs at once.
///
/// A rule is used each way in which the matched side is no bare variable and fixes all that the other side needs.
/// Variables match tensors of one element type and the declared ranks, at any sizes that fit; a rule of elementwise
/// operators alone matches under any broadcasting. A rule is held back where the `Laws` of a class forbid it, or where
/// a size may be 0 and the rule fails there.
class TensorRules {
 public:
  /// `computed` rules join the set as they are; give them reasons that no `RuleUse` of `rules` has.
  explicit TensorRules(std::vector<std::shared_ptr<const PreparedRule>> rules, std::vector<egraph::Rule> computed = {});
  explicit TensorRules(std::span<const Rule> rules, std::vector<egraph::Rule> computed = {});

  /// `left_out` is empty, or says by position which rules not to use; it does not cover the computed ones.
  egraph::RunReport saturate(TensorEGraph& graph, egraph::RunOptions options,
                             const std::vector<bool>& left_out = {}) const;

 private:
  egraph::RuleSet compiled_;
};

}  // namespace tautomer::rewrite
