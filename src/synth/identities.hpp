#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tautomer/rewrite/rule.hpp"

// Small tools for the identities that synthesis makes. Their terms are shallow, and have at most one starred name.
namespace tautomer::synth {

using rewrite::Identity;

/// `*B`, and its product `B`.
const ir::Size& star();
const ir::Size& star_product();
bool has_star(const ir::Shape& shape);
bool has_star(const Identity& identity);

/// With this many axes for each starred name.
rewrite::Instance instance_at(const Identity& identity, std::size_t star_rank);

/// The part of `term` under `root`, in a fixed order. With `share`, equal subterms are one node, and else none are.
ir::Term subterm(const ir::Term& term, std::size_t root, bool share = true);
inline std::size_t root_of(const ir::Term& term) { return term.nodes.size() - 1; }
std::size_t operator_count(const ir::Term& term);
/// Calls `change` on each operation of both sides.
void change_operations(Identity& identity, const std::function<void(ir::Operation&)>& change);

void rename_sizes(Identity& identity, const ir::Substitution& names);

/// With shared subterms, and without the variables that neither side uses.
Identity normalized(Identity identity);

/// Whether every operator works on single elements.
bool has_only_maps(const Identity& identity);

bool has_all_variables(const Identity& identity, const ir::Term& side);
/// For a normalized identity: whether its variables declare all sizes, and one side is a call that has every variable.
bool is_applicable(const Identity& identity);

/// Whether the sides are well-formed and agree at the first `trials` assignments of sizes, with `lanes` samples each.
bool holds_on_samples(const Identity& identity, std::size_t trials, std::size_t star_rank = 0);

using Variants = std::function<std::vector<ir::Operation>(const ir::Operation&)>;

/// Replaces each operation by one of its `variants`, so that the sides are defined and of one shape, and `accept`
/// agrees. Earlier variants are preferred. Empty if a bounded search finds no such choice.
std::optional<Identity> fit_operations(Identity identity, const Variants& variants,
                                       const std::function<bool(const Identity&)>& accept);

}  // namespace tautomer::synth
