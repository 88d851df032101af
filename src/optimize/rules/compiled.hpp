#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tautomer/optimize/optimize.hpp"
#include "tautomer/rewrite/tensor_rules.hpp"

namespace tautomer::optimize {

struct Rules::Compiled {
  /// By `RuleUse::rule`.
  std::vector<std::string> names;
  /// Likewise: whether a use of the rule needs no proof of its own.
  std::vector<bool> is_proved;
  /// The simplifying rules and the computed ones.
  rewrite::TensorRules directed;
  rewrite::TensorRules all;
  /// The reason under which contraction orders are added; empty if they are not.
  std::optional<egraph::Reason> contraction;
  /// The rules that save no FLOPs, for a target that chooses by time.
  rewrite::TensorRules by_time;
  /// The reasons of the rules that fuse, by name, unless they are skipped.
  std::map<std::string_view, egraph::Reason> fusions;
  /// By name, for the report.
  std::map<std::string, RuleText> texts;
  /// For sets without a rule, rules that match nothing, and names that skip nothing.
  std::vector<std::string> warnings;
};

enum class Purpose : std::uint8_t {
  optimizing,
  deriving,  ///< `all` then has the rules of `by_time` too, and a false rule is not refused.
};

/// As the constructor of `Rules`.
Rules::Compiled compile_rules(std::span<const std::string> sets, std::span<const std::string> skipped, Purpose purpose);

}  // namespace tautomer::optimize
