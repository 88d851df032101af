#pragma once

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::rewrite {

/// The `core` set by how the optimizer uses it. The files under rules/ say how.
struct CoreRules {
  RuleSet both_ways;
  RuleSet simplifying;
  RuleSet kernel_forms;
};

CoreRules core_rules(const ir::OperatorTable& operators = ir::builtin_operators());
/// What earlier releases had as their `synthesized` set.
RuleSet released_rules();

}  // namespace tautomer::rewrite
