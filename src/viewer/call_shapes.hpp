#pragma once

#include "tautomer/rewrite/rule.hpp"
#include "tautomer/support/json.hpp"

namespace tautomer::viewer {

/// For each side, the shapes of its calls' results, in the order in which the calls close in its text. A shape is null
/// where starred names cannot express it. Throws an `Error` without a place if a side is ill-formed.
Json call_shapes(const rewrite::Identity& identity);

}  // namespace tautomer::viewer
