#pragma once

#include <string>

#include "tautomer/support/json.hpp"
#include "tautomer/synth/derive.hpp"

// What the front ends of `prove` and `derive` share.
namespace tautomer::api {

struct IdentityText {
  std::string lhs;
  std::string rhs;
  std::string shapes;
  std::string when = "true";
};

/// Throws an `Error` located in the argument at fault.
rewrite::Identity parse_identity(const IdentityText& text);

/// The outcome, and a line for each step. `rules` are those that `derive` was given.
std::string summary(const synth::Derivation& derivation, const rewrite::RuleSet& rules);
/// The `tautomer-derive-report` format.
Json report_json(const synth::Derivation& derivation, const rewrite::RuleSet& rules);

}  // namespace tautomer::api
