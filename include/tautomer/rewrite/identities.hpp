#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/ir/signs.hpp"
#include "tautomer/rewrite/rule.hpp"

// What the layers ask of an identity.
namespace tautomer::rewrite {

/// Calls `visit` on each operation of both sides. `Sides` is an `Identity`, constant or not.
template <class Sides, class Visit>
void for_each_operation(Sides& identity, const Visit& visit) {
  for (auto* side : {&identity.lhs, &identity.rhs}) {
    for (auto& node : side->nodes) {
      if (auto* call = std::get_if<ir::Term::Call>(&node)) visit(call->operation);
    }
  }
}

/// One identity for each output.
std::vector<Identity> each_output(const Identity& identity);
bool has_several_outputs(const Identity& identity);

/// From 1, and from 0 for its offsets.
ir::Ranges size_ranges(const Identity& identity);
/// The variables of its real attributes.
std::vector<std::string> real_variables(const Identity& identity);
/// The number of axes of each declared permutation.
std::vector<std::size_t> permutation_lengths(const Identity& identity, std::span<const std::size_t> star_ranks);
/// One for each declared permutation. Each moves some axis if it can, and from three axes on neighbours do not commute.
std::vector<ir::Axes> typical_permutations(const Identity& identity, std::span<const std::size_t> star_ranks);
/// Up to `most` choices of them, which are all if there are no more.
std::vector<std::vector<ir::Axes>> permutation_choices(const Identity& identity,
                                                       std::span<const std::size_t> star_ranks, std::size_t most);

/// The signs of `x - bound` where `x` has this relation to a bound.
ir::Signs signs_of(ir::ValueCondition::Relation relation);
/// What conditions against numbers say of a variable's sign.
ir::Signs given_signs(std::span<const ir::ValueCondition> given, std::string_view variable);

/// The value that each node of a side became in an instance, given that of its root.
std::vector<ir::ValueId> values_of(const ir::Term& side, const ir::Graph& graph, ir::ValueId root);

/// Sets `when` and `given` from comparisons of the identity's sizes and values. Throws an `Error` located relative to
/// `start`.
void read_conditions(Identity& identity, std::string_view text, const Location& start);
/// Both, as that reads them. Empty if there are none.
std::string conditions_text(const Identity& identity);

}  // namespace tautomer::rewrite
