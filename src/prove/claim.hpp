#pragma once

#include <span>
#include <string>
#include <vector>

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::prove {

/// One side of an identity as primitive steps. The first are the variables, in order, and the last is the result.
using Program = std::vector<ir::Step>;

/// An identity with a fixed number of axes for each starred name, and with no operators left: all that the normal
/// form, the search for counterexamples and the solver see.
struct Claim {
  std::size_t variable_count = 0;
  Program lhs;
  Program rhs;
  ir::Condition when;
  std::vector<std::size_t> star_ranks;
  ir::StarAxes stars;

  std::span<const ir::Step> variables() const { return {lhs.data(), variable_count}; }
};

/// Throws an `Error` without a place if a side is ill-formed.
Claim make_claim(const rewrite::Identity& identity, std::vector<std::size_t> star_ranks);

Program substitute(Program program, const ir::Substitution& substitution);
Claim substitute(Claim claim, const ir::Substitution& substitution);

/// The names of the variables' sizes, in order of appearance.
std::vector<std::string> size_names(const Claim& claim);

/// Sizes that are not negative wherever both sides can be evaluated: no slice leaves its operand, and so on.
std::vector<ir::Size> requirements(const Claim& claim);

}  // namespace tautomer::prove
