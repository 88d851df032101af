#include <fmt/core.h>

#include <map>
#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "outputs.hpp"
#include "tautomer/api/rule_sets.hpp"
#include "tautomer/prove/check_rule.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::cli {
namespace {

struct RulesFlags {
  std::string set;
  std::string format = "json";
  bool directed = false;
  std::string output = "-";
};

rewrite::RuleSet load(const std::string& set) {
  rewrite::RuleSet rules = rewrite::load_rules(set);
  if (rules.empty()) warn(rewrite::no_rules_warning(set));
  return rules;
}

Exit list_rules(const RulesFlags& flags) {
  const std::vector<std::string> lines = api::list_rules(load(flags.set), flags.set);
  for (const std::string& line : lines) print(line + "\n");
  note(counted(lines.size(), "rule"));
  return Exit::yes;
}

/// Prints what is amiss with a rule, and returns the status that it earns.
Exit report(const rewrite::Rule& rule, const prove::RuleCheck& check) {
  const std::string heading = fmt::format("{}: {}", rule.place, rule.name);
  if (!check.proof_confirmed) {
    const bool falls_short = rule.proof && !check.verdict.counterexample;
    print(fmt::format("{}: {}{}", heading, falls_short ? fmt::format("stated {}, but ", to_string(*rule.proof)) : "",
                      to_string(check.verdict, rule.identity)));
  }
  for (const std::string& fault : check.cost_faults) print(fmt::format("{}: {}\n", heading, fault));
  if (check.verdict.outcome == prove::Outcome::refuted || !check.cost_faults.empty()) return Exit::no;
  return check.proof_confirmed && check.verdict.outcome == prove::Outcome::proved ? Exit::yes : Exit::undecided;
}

Exit check_rules(const RulesFlags& flags) {
  const rewrite::RuleSet rules = load(flags.set);
  const Progress progress = status_line();
  std::size_t all_sizes = 0;
  std::map<prove::Outcome, std::size_t> outcomes;
  std::size_t miscosted = 0;
  Exit status = Exit::yes;
  for (const rewrite::Rule& rule : rules) {
    if (progress) progress(fmt::format("checking rule {} of {}", &rule - rules.data() + 1, rules.size()));
    const prove::RuleCheck check = prove::check_rule(rule);
    const Exit earned = report(rule, check);
    if (status != Exit::no && earned != Exit::yes) status = earned;
    ++outcomes[check.verdict.outcome];
    all_sizes += check.verdict.proof == rewrite::Proof::all_sizes ? 1 : 0;
    miscosted += check.cost_faults.empty() ? 0 : 1;
  }
  print(fmt::format("{}: {} proved for all sizes, {} at bounded sizes, {} undecided, {} refuted, {} wrongly costed\n",
                    counted(rules.size(), "rule"), all_sizes, outcomes[prove::Outcome::proved] - all_sizes,
                    outcomes[prove::Outcome::undecided], outcomes[prove::Outcome::refuted], miscosted));
  return status;
}

Exit export_rules(const RulesFlags& flags) {
  check_outputs(rule_files({flags.set}), {flags.output});
  const rewrite::ExportFormat format = api::parse_export_format(flags.format);
  const rewrite::Export exported = api::export_rules(load(flags.set), flags.set, format, flags.directed);
  write_file(flags.output, exported.text);
  for (const rewrite::Omission& rule : exported.omitted) note(fmt::format("left out {}: {}", rule.name, rule.reason));
  return Exit::yes;
}

}  // namespace

Command rules_command() {
  const auto flags = std::make_shared<RulesFlags>();
  const Argument set{"SET", &flags->set, "SET", "A .json or .tr file, or a built-in set: synthesized or core", true};
  const Command list{.name = "list",
                     .summary = "Print each rule on a line",
                     .example = "tautomer rules list synthesized",
                     .arguments = {set},
                     .run = [flags] { return list_rules(*flags); }};
  const Command check{.name = "check",
                      .summary = "Prove each rule, and verify the FLOPs, direction and level of proof that it states",
                      .example = "tautomer rules check mine.tr",
                      .arguments = {set},
                      .run = [flags] { return check_rules(*flags); }};
  const Command convert{
      .name = "export",
      .summary = "Write the rules for another tool, and list those that it cannot take",
      .example = "tautomer rules export synthesized --to onnxscript -o tensor_rules.py",
      .arguments = {set,
                    {"--to", &flags->format, "FORMAT", "The format", false, api::export_format_names()},
                    {"--directed", &flags->directed, "", "Keep what a greedy rewriter can apply without looping"},
                    {"-o,--output", &flags->output, "FILE", "Where to write; - is standard output"}},
      .run = [flags] { return export_rules(*flags); }};
  return {.name = "rules",
          .summary = "List, verify or convert a rule set",
          .example = "tautomer rules check synthesized",
          .subcommands = {list, check, convert}};
}

}  // namespace tautomer::cli
