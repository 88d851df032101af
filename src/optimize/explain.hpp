#pragma once

#include <map>

#include "saturated.hpp"
#include "search.hpp"

namespace tautomer::optimize {

/// The scalar that each constant among the new values stands for.
using Numbers = std::map<ValueId, rewrite::OperationId>;

/// Gives each change its rules and its trace.
void explain(Findings& findings, const Numbers& numbers, Saturated& saturated, const Rules::Compiled& rules);

}  // namespace tautomer::optimize
