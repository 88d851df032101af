#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tautomer/rewrite/rule.hpp"

// What the readers of both formats share.
namespace tautomer::rewrite {

inline constexpr std::int64_t rule_format_version = 2;

/// The oldest version that can hold these rules, so that older readers take all that they can.
std::int64_t version_needed(std::span<const Rule> rules);

/// The files under rules/, which the build embeds.
std::string_view core_text();
std::string_view kernel_forms_text();
std::string_view released_text();
std::string_view simplifying_text();
std::string_view synthesized_text();

/// By `Proof`.
inline constexpr std::array<std::string_view, 3> proof_names{"all-sizes", "bounded", "tested"};

/// Throws an `Error` without a place unless this program reads `version`.
void check_version(std::int64_t version);
/// Throws a located `Error` if two rules share a name.
void check_distinct_names(const RuleSet& rules);

/// The names of the sizes in `shapes`, without stars.
std::vector<std::string> unstarred_size_names(const ir::Declarations& shapes);
/// Appends the names of the sizes in `term`, without stars, that `names` lacks.
void collect_size_names(const ir::Term& term, std::vector<std::string>& names);
void collect_size_names(const ir::Condition& condition, std::vector<std::string>& names);

}  // namespace tautomer::rewrite
