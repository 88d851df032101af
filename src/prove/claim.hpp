#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "tautomer/ir/lower.hpp"
#include "tautomer/ir/signs.hpp"
#include "tautomer/rewrite/rule.hpp"

namespace tautomer::prove {

using ir::Program;

/// `variable - bound` has these signs at every element. Variables are named by position.
struct Assumption {
  std::size_t variable = 0;
  ir::Signs signs;
  std::variant<double, std::size_t> bound;
};

/// An identity with a fixed number of axes for each starred name, and with no operators left: all that the normal
/// form, the search for counterexamples and the solver see.
struct Claim {
  std::size_t variable_count = 0;
  /// The first steps of each side are the variables, in order, and the last is its result.
  Program lhs;
  Program rhs;
  /// With the condition that the windows fit which both sides have. An offset's name stands for that offset plus 1, so
  /// that all names range from 1.
  ir::Condition when;
  std::vector<std::size_t> star_ranks;
  ir::StarAxes stars;
  std::vector<ir::Axes> permutations;
  std::vector<Assumption> given;

  std::span<const ir::Step> variables() const { return {lhs.data(), variable_count}; }
};

/// Of an identity with one output. Throws an `Error` without a place if a side is ill-formed.
Claim make_claim(const rewrite::Identity& identity, std::vector<std::size_t> star_ranks,
                 std::vector<ir::Axes> permutations = {});

Claim substitute(Claim claim, const ir::Substitution& substitution);

/// The names of the variables' sizes, in order of appearance.
std::vector<std::string> size_names(const Claim& claim);

/// Sizes that are not negative wherever both sides can be evaluated: no slice leaves its operand, and so on.
std::vector<ir::Size> requirements(const Claim& claim);

}  // namespace tautomer::prove
