#pragma once

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::rewrite {

/// The instances of a rule for a rewriter that knows only leading stars and numbered axes: other stars get up to two
/// axes between them, and permutations every order of up to three. The first keeps the rule's name, and the others end
/// in `#2`, `#3` and so on. A rule that needs no such thing is its only case.
RuleSet special_cases(const Rule& rule);

}  // namespace tautomer::rewrite
