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

struct NamedDerivation {
  synth::Derivation derivation;
  /// What its steps' rules are positions in.
  std::vector<std::string> rule_names;
  std::vector<std::string> warnings;
};

/// With every rule that `optimize` would take from these files and built-in sets. None means both built-in sets.
NamedDerivation derive(const rewrite::Identity& identity, const std::vector<std::string>& sets,
                       const synth::DeriveOptions& options);

/// The outcome, and a line for each step.
std::string summary(const NamedDerivation& result);
/// The `tautomer-derive-report` format.
Json report_json(const NamedDerivation& result);

}  // namespace tautomer::api
