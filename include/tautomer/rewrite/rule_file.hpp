#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tautomer/rewrite/rule.hpp"

// The two formats of rule sets, which docs/rule-files.md describes. Readers check the notation and that no two rules
// share a name, and throw a located `Error`. Whether the shapes fit and the rules hold is for the prover to say.
namespace tautomer::rewrite {

/// Whether `name` is "synthesized" or "core", the sets that the library holds.
bool is_builtin_set(std::string_view name);

/// What to tell a user whose file `name` is well formed and empty.
std::string no_rules_warning(std::string_view name);

/// Reads a built-in set, or else the file of that name in either format.
RuleSet load_rules(const std::string& name, const ir::OperatorTable& operators = ir::builtin_operators());

RuleSet parse_rules_json(std::string_view text, const std::string& file,
                         const ir::OperatorTable& operators = ir::builtin_operators());
/// The line-based `.tr` format.
RuleSet parse_rules_text(std::string_view text, const std::string& file,
                         const ir::OperatorTable& operators = ir::builtin_operators());

/// As `ir::parse_condition`, but every name must be a size of `shapes`.
ir::Condition parse_condition_on(const ir::Declarations& shapes, std::string_view text, const Location& start);

/// One rule a line.
std::string write_rules_json(std::span<const Rule> rules);
/// The `.tr` format, which holds no FLOP counts.
std::string write_rules_text(std::span<const Rule> rules);

/// As the files spell them: "forward", "all-sizes" and so on.
std::string_view to_string(Direction direction);
std::string_view to_string(Proof proof);

}  // namespace tautomer::rewrite
