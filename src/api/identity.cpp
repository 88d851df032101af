#include "tautomer/api/identity.hpp"

#include <fmt/core.h>

#include <array>

#include "tautomer/optimize/derivation.hpp"
#include "tautomer/rewrite/identities.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/text.hpp"
#include "tautomer/synth/derive_with.hpp"

namespace tautomer::api {

rewrite::Identity parse_identity(const IdentityText& text) {
  rewrite::Identity identity{.shapes = ir::parse_declarations(text.shapes, {"--shapes", 1, 1})};
  identity.lhs = ir::parse_term(text.lhs, identity.shapes, {"LHS", 1, 1});
  identity.rhs = ir::parse_term(text.rhs, identity.shapes, {"RHS", 1, 1});
  rewrite::read_conditions(identity, text.when, {"--when", 1, 1});
  return identity;
}

NamedDerivation derive(const rewrite::Identity& identity, const std::vector<std::string>& sets,
                       const synth::DeriveOptions& options) {
  const optimize::DerivationRules rules(sets);
  return {
      synth::derive_with(identity, rules.matched(), std::bind_front(&optimize::DerivationRules::seed, rules), options),
      rules.names(), rules.warnings()};
}

std::string summary(const NamedDerivation& result) {
  const auto& [derivation, names, warnings] = result;
  using Outcome = synth::Derivation::Outcome;
  switch (derivation.outcome) {
    case Outcome::unconnected: return "not derived: these rules cannot connect the terms\n";
    case Outcome::not_found: return "not derived within --node-limit; `tautomer prove` says whether it is true\n";
    case Outcome::stopped: return "undecided: the search was stopped\n";
    case Outcome::derived: break;
  }
  std::string text =
      fmt::format("derived in {}\n  {}\n", counted(derivation.steps.size(), "step"), to_string(derivation.start));
  for (const auto& [rule, reversed, term] : derivation.steps) {
    text += fmt::format("= {}    by {}{}\n", to_string(term), names[rule], reversed ? ", right to left" : "");
  }
  return text;
}

Json report_json(const NamedDerivation& result) {
  const auto& [derivation, names, warnings] = result;
  constexpr std::array outcomes = {"derived", "unconnected", "not-found", "stopped"};
  Json::Array steps;
  for (const auto& [rule, reversed, term] : derivation.steps) {
    steps.emplace_back(Json::Object{{"rule", names[rule]}, {"reversed", reversed}, {"term", to_string(term)}});
  }
  return Json::Object{{"format", "tautomer-derive-report"},
                      {"version", 1},
                      {"outcome", outcomes.at(static_cast<std::size_t>(derivation.outcome))},
                      {"steps", std::move(steps)}};
}

}  // namespace tautomer::api
