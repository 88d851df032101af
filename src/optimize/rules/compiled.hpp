#pragma once

#include <map>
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
  /// The computed rules that save no FLOPs, for a target that chooses by time.
  rewrite::TensorRules by_time;
  /// The reasons of the rules that fuse, by name, unless they are skipped.
  std::map<std::string_view, egraph::Reason> fusions;
};

}  // namespace tautomer::optimize
