#pragma once

#include <string>
#include <string_view>

#include "tautomer/rewrite/rule.hpp"
#include "tautomer/support/json.hpp"

// Each page is one HTML document that needs no server and no network. docs/viewer.md describes them.
namespace tautomer::viewer {

/// Throws an `Error` if this build lacks the Meson feature `viewer`, as the functions below then do.
void check_available();

/// The rule explorer. Works out the costs of rules that state none. Throws an `Error` located at an ill-formed rule.
/// `is_core` says that they are the built-in set `core`, whose computed rules are then listed too.
std::string rules_page(const rewrite::RuleSet& rules, std::string_view title, bool is_core = false);

/// The page of a `tautomer-optimize-report`. Throws an `Error` whose place is the member at fault.
std::string report_page(const Json& report);

}  // namespace tautomer::viewer
