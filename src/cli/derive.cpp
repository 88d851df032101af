#include "tautomer/synth/derive.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/json.hpp"

namespace tautomer::cli {
namespace {

using Outcome = synth::Derivation::Outcome;

struct DeriveFlags {
  std::string lhs;
  std::string rhs;
  std::string shapes;
  std::vector<std::string> rules;
  std::int64_t nodes = static_cast<std::int64_t>(synth::DeriveOptions().nodes);
  SearchFlags search;
};

rewrite::RuleSet load_all(const std::vector<std::string>& sets) {
  rewrite::RuleSet rules;
  for (const std::string& set : sets.empty() ? std::vector<std::string>{"synthesized", "core"} : sets) {
    std::ranges::move(rewrite::load_rules(set), std::back_inserter(rules));
  }
  return rules;
}

std::string describe(const synth::Derivation& derivation, const rewrite::RuleSet& rules) {
  switch (derivation.outcome) {
    case Outcome::unconnected: return "not derived: these rules cannot connect the terms\n";
    case Outcome::not_found: return "not derived within --node-limit; `tautomer prove` says whether it is true\n";
    case Outcome::stopped: return "undecided: the search was stopped\n";
    case Outcome::derived: break;
  }
  const std::size_t count = derivation.steps.size();
  std::string text =
      fmt::format("derived in {} step{}\n  {}\n", count, count == 1 ? "" : "s", to_string(derivation.start));
  for (const auto& [rule, reversed, term] : derivation.steps) {
    text += fmt::format("= {}    by {}{}\n", to_string(term), rules[rule].name, reversed ? ", right to left" : "");
  }
  return text;
}

Json report_of(const synth::Derivation& derivation, const rewrite::RuleSet& rules) {
  constexpr std::array outcomes = {"derived", "unconnected", "not-found", "stopped"};
  Json::Array steps;
  for (const auto& [rule, reversed, term] : derivation.steps) {
    steps.emplace_back(Json::Object{{"rule", rules[rule].name}, {"reversed", reversed}, {"term", to_string(term)}});
  }
  return Json::Object{{"format", "tautomer-derive-report"},
                      {"version", 1},
                      {"outcome", outcomes.at(static_cast<std::size_t>(derivation.outcome))},
                      {"steps", std::move(steps)}};
}

Exit run_derive(const DeriveFlags& flags) {
  rewrite::Identity identity{.shapes = ir::parse_declarations(flags.shapes, {"--shapes", 1, 1})};
  identity.lhs = ir::parse_term(flags.lhs, identity.shapes, {"LHS", 1, 1});
  identity.rhs = ir::parse_term(flags.rhs, identity.shapes, {"RHS", 1, 1});
  const rewrite::RuleSet rules = load_all(flags.rules);
  const synth::Derivation derivation = synth::derive(identity, rules,
                                                     {.nodes = static_cast<std::size_t>(flags.nodes),
                                                      .threads = flags.search.thread_count(),
                                                      .stop = flags.search.start()});
  print(describe(derivation, rules));
  if (!flags.search.report.empty()) write_file(flags.search.report, report_of(derivation, rules).dump());
  if (derivation.outcome == Outcome::stopped) return Exit::undecided;
  return derivation.outcome == Outcome::derived ? Exit::yes : Exit::no;
}

}  // namespace

Command derive_command() {
  const auto flags = std::make_shared<DeriveFlags>();
  return {
      .name = "derive",
      .summary = "Say whether the rules connect two terms, and print the steps",
      .example = "tautomer derive 'sub(add(a, b), b)' a --shapes 'a=[m,n] b=[m,n]'",
      .arguments = flags->search.after({
          {"LHS", &flags->lhs, "TERM", "The term to start from", true},
          {"RHS", &flags->rhs, "TERM", "The term to reach", true},
          {"--shapes", &flags->shapes, "SHAPES", "The variables, as in \"a=[m,k] b=[k,n]\""},
          {"--rules", &flags->rules, "SET", "A rule file, `synthesized` or `core`; repeats (default: both)"},
          {"--node-limit", &flags->nodes, "N", "Give up when the e-graph has this many nodes"},
      }),
      .run = [flags] { return run_derive(*flags); },
  };
}

}  // namespace tautomer::cli
