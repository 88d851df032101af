#pragma once

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::synth {

/// The rule for a proved identity: directed by cost, with standard names for its variables and sizes. Its name lists
/// the operators of each side, and ends in a hash of the identity, so that it does not depend on other rules.
rewrite::Rule make_rule(const rewrite::Identity& identity, rewrite::Proof proof);

/// Cuts the hashes in the names to four digits, or as many as keep the names distinct.
void shorten_names(rewrite::RuleSet& rules);

}  // namespace tautomer::synth
