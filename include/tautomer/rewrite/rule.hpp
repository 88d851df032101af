#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tautomer/ir/term.hpp"

namespace tautomer::rewrite {

/// The claim that two terms are equal, for all real values that satisfy `given`, and all sizes from 1 that fit `shapes`
/// and satisfy `when`. Sides with several outputs are equal output by output.
struct Identity {
  ir::Declarations shapes;
  ir::Term lhs;
  ir::Term rhs;
  ir::Condition when;
  std::vector<ir::ValueCondition> given;

  friend bool operator==(const Identity&, const Identity&) = default;
};

Identity reversed(Identity identity);

/// An identity with a fixed number of axes for each starred name, as a graph of `f64` values.
struct Instance {
  /// Its inputs are the declarations, in order. Its outputs are the two sides, whose shapes may differ.
  ir::Graph graph;
  ir::Condition when;
  /// The axes of `*B` are named "B.0", "B.1" and so on.
  ir::StarAxes stars;
  /// The number that stands for each variable of a real attribute there, by the variable's input.
  std::map<ir::ValueId, double> reals;

  ir::ValueId lhs() const { return graph.outputs()[0].value; }
  ir::ValueId rhs() const { return graph.outputs()[1].value; }
  /// The outputs of one of those.
  std::vector<ir::ValueId> outputs(ir::ValueId side) const;
};

/// `star_ranks` follows `ir::starred_names(identity.shapes)`, and `permutations` the declared ones; those that it lacks
/// move nothing. `reals` picks one of several sets of unlikely numbers. Throws an `Error` without a place if a side is
/// ill-formed.
Instance instantiate(const Identity& identity, std::span<const std::size_t> star_ranks,
                     std::span<const ir::Axes> permutations = {}, std::size_t reals = 0);

enum class Direction : std::uint8_t { forward, both, conditional };
enum class Proof : std::uint8_t { all_sizes, bounded, tested };

struct Rule {
  std::string name;
  Identity identity;
  /// A repeated subterm counts once, and one without variables is free. A user's rule may come without these.
  std::optional<ir::Size> lhs_flops;
  std::optional<ir::Size> rhs_flops;
  std::optional<Direction> direction;
  /// For a conditional rule: where the right side has fewer FLOPs.
  ir::Condition cheaper_when;
  std::optional<Proof> proof;
  /// Where it was read, for messages.
  std::string place;
};

using RuleSet = std::vector<Rule>;

}  // namespace tautomer::rewrite
