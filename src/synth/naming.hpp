#pragma once

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::synth {

/// The rule for a proved identity: directed by cost, with standard names for its variables and sizes. Until
/// `assign_names`, its name is a hash of the identity, which tells whether it is known.
rewrite::Rule make_rule(const rewrite::Identity& identity, rewrite::Proof proof);

/// Names each rule for what it does, as in `matmul-distributes-over-add`. Rules that would share a name get a variant
/// after a slash, which says in what they differ, as in `matmul-assoc/vectors`.
void assign_names(rewrite::RuleSet& rules);

}  // namespace tautomer::synth
