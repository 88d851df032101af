#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tautomer/optimize/rules.hpp"
#include "tautomer/rewrite/tensor_rules.hpp"

namespace tautomer::optimize {

struct Rules::Compiled {
  /// By `RuleUse::rule`.
  std::vector<std::string> names;
  /// The computed rules alone.
  rewrite::TensorRules directed;
  rewrite::TensorRules all;
  /// The reason under which contraction orders are added; empty if they are not.
  std::optional<egraph::Reason> contraction;
};

}  // namespace tautomer::optimize
