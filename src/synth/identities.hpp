#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sample_test.hpp"
#include "tautomer/rewrite/identities.hpp"
#include "tautomer/rewrite/rule.hpp"

// Small tools for the identities that synthesis makes. Their terms are shallow.
namespace tautomer::synth {

using rewrite::Identity;

/// `*B`, and its product `B`.
const ir::Size& star();
const ir::Size& star_product();
bool has_star(const ir::Shape& shape);
bool has_star(const Identity& identity);

/// With this many axes for each starred name, and typical permutations.
rewrite::Instance instance_at(const Identity& identity, std::size_t star_rank);

/// The sets of tensors that could gain an axis together, as bits, largest first. Indices share no axis with data.
std::vector<unsigned> subsets_of_data(const ir::Declarations& variables);

inline std::size_t root_of(const ir::Term& term) { return term.nodes.size() - 1; }
std::size_t operator_count(const ir::Term& term);
/// The type of a node of a side, in an identity without stars.
ir::Type type_of(const Identity& identity, const ir::Term& side, std::size_t node);
/// A name that nothing in `identity` has.
std::string fresh_name(const Identity& identity);
bool is_proved(const Identity& identity);

/// A transposition of two axes as a `swapaxes`, which unlike a permutation does not fix the rank.
ir::Operation as_swap(const ir::Operation& operation);
/// The term that lists them, or the only one.
ir::Term as_outputs(std::span<const ir::Term> outputs);
void rename_sizes(Identity& identity, const ir::Substitution& names);

/// With shared subterms, and without the variables that neither side uses.
Identity normalized(Identity identity);
/// With a declaration for each size that only attributes have.
Identity with_declared_sizes(Identity identity);

/// Whether every operator works on single elements.
bool has_only_maps(const Identity& identity);

bool has_all_variables(const Identity& identity, const ir::Term& side);
/// For a normalized identity: whether its variables declare all sizes, and one side is a call that has every variable.
bool is_applicable(const Identity& identity);

/// Of an operation, whose first operand now has this shape.
using Variants = std::function<std::vector<ir::Operation>(const ir::Operation&, const ir::Shape&)>;

/// Replaces each operation by one of its `variants`, so that the sides are defined and of one shape, and `accept`
/// agrees. Earlier variants are preferred. Empty if a bounded search finds no such choice.
std::optional<Identity> fit_operations(Identity identity, const Variants& variants,
                                       const std::function<bool(const Identity&)>& accept);

}  // namespace tautomer::synth
