#pragma once

#include <string>
#include <vector>

#include "tautomer/prove/prove.hpp"

namespace tautomer::prove {

struct RuleCheck {
  Verdict verdict;
  /// What is wrong with the FLOPs and the direction that the rule states.
  std::vector<std::string> cost_faults;
  /// Whether the verdict has at least the level of proof that the rule states, or is a proof if it states none.
  bool proof_confirmed = false;
};

/// Proves a rule and verifies what it states. Throws an `Error` located at the rule if a side is ill-formed.
RuleCheck check_rule(const rewrite::Rule& rule, const Options& options = {});

}  // namespace tautomer::prove
