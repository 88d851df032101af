#include "tautomer/api/rule_sets.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tautomer/optimize/rules.hpp"
#include "tautomer/rewrite/identities.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/suggest.hpp"

namespace tautomer::api {
namespace {

using rewrite::Direction;

std::vector<optimize::ComputedRule> computed_rules_of(std::string_view set) {
  return set == "core" ? optimize::computed_rules() : std::vector<optimize::ComputedRule>();
}

std::string line_of(const rewrite::Rule& rule) {
  const rewrite::Identity& identity = rule.identity;
  std::string line = fmt::format("{}: {} {} {}  for {}", rule.name, to_string(identity.lhs),
                                 rule.direction == Direction::forward ? "=>" : "<=>", to_string(identity.rhs),
                                 to_string(identity.shapes));
  if (const std::string when = rewrite::conditions_text(identity); !when.empty()) line += "  when " + when;
  std::string remarks = rule.proof ? fmt::format(" {}", to_string(*rule.proof)) : "";
  if (rule.direction == Direction::conditional) {
    remarks += fmt::format("{} cheaper when {}", rule.proof ? ";" : "", to_string(rule.cheaper_when));
  }
  return remarks.empty() ? line : line + "  #" + remarks;
}

}  // namespace

std::vector<std::string> list_rules(const rewrite::RuleSet& rules, std::string_view set) {
  std::vector<std::string> lines;
  for (const rewrite::Rule& rule : rewrite::with_directions(rules)) lines.push_back(line_of(rule));
  for (const auto& [name, summary] : computed_rules_of(set))
    lines.push_back(fmt::format("# {} (computed): {}", name, summary));
  return lines;
}

// In the order of `rewrite::ExportFormat`.
std::vector<std::string> export_format_names() { return {"json", "text", "egglog", "onnxscript"}; }

rewrite::ExportFormat parse_export_format(std::string_view name) {
  const std::vector<std::string> names = export_format_names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(fmt::format("unknown format {}{}", quote(name), suggestion(name, names)));
  return static_cast<rewrite::ExportFormat>(found - names.begin());
}

rewrite::Export export_rules(const rewrite::RuleSet& rules, std::string_view set, rewrite::ExportFormat format,
                             bool directed) {
  rewrite::Export exported = rewrite::export_rules(rules, format, directed);
  for (const optimize::ComputedRule& rule : computed_rules_of(set))
    exported.omitted.push_back({rule.name, "it is computed by the optimizer, not written as two terms"});
  return exported;
}

}  // namespace tautomer::api
