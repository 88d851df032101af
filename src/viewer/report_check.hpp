#pragma once

#include "tautomer/support/json.hpp"

namespace tautomer::viewer {

/// Checks all that app/report/format.ts takes for granted. Throws an `Error` whose place is the member at fault, as in
/// `rewrites[2].graph.before[0]`. Members that the page does not read may be anything.
void check_report(const Json& report);

}  // namespace tautomer::viewer
