#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tautomer/rewrite/rule_export.hpp"

// What the front ends of rule sets share. `set` is the name that `rules` were loaded by: "core" also has rules that
// the optimizer computes, which no `RuleSet` holds.
namespace tautomer::api {

/// A line for each rule, without its end.
std::vector<std::string> list_rules(const rewrite::RuleSet& rules, std::string_view set);

std::vector<std::string> export_format_names();
/// Throws an `Error` with a suggestion for an unknown name.
rewrite::ExportFormat parse_export_format(std::string_view name);
/// As `rewrite::export_rules`, with the computed rules among those left out.
rewrite::Export export_rules(const rewrite::RuleSet& rules, std::string_view set, rewrite::ExportFormat format,
                             bool directed);

}  // namespace tautomer::api
