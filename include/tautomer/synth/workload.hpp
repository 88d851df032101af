#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/ir/term.hpp"

namespace tautomer::synth {

/// When the other rules count as deriving a rule.
struct Redundancy {
  /// The rounds of rewriting that they get.
  std::size_t depth = 2;
  /// If false, it is enough that the sides meet when both are rewritten. If true, each side must lead to the other on
  /// its own, as it has to in an optimizer, which is given only one.
  bool each_way = false;
};

/// One search: every term of up to `max_ops` operators over some variables. It names no identity.
struct Workload {
  std::string name = "search";
  /// At most `max_variables` tensors, without starred names.
  ir::Declarations variables;
  /// Each must take one, two or three operands.
  std::vector<const ir::Operator*> operators;
  /// The scalars that terms may use.
  std::vector<std::int64_t> constants;
  std::size_t max_ops = 3;
  /// No subterm has more axes.
  std::size_t max_rank = 2;
  /// Whether to search operations that set a flag, name several axes or reshape to an axis of size 1. Each counts as
  /// two operators.
  bool compound = true;
  /// A rule has at most this many operators on both sides together, a shared subterm counting at each use.
  /// By default, twice as many as the terms of the level that finds it.
  std::optional<std::size_t> max_rule_ops;
  /// At most this many sides of a rule use some variable more than once.
  std::size_t repeating_sides = 2;
  Redundancy redundancy;
  /// Whether rules may have variables for attributes and conditions on values, which version 1 of their formats lacks.
  bool general = false;
  /// The scalars that are no whole numbers.
  std::vector<double> fractions;
  /// The signs of variables, for a general search. A rule keeps those that it needs.
  std::vector<ir::ValueCondition> given;
  /// If not empty, each rule has one of these operators.
  std::vector<const ir::Operator*> subjects;
  /// A rule uses those at most this often. With 1, the rules spell them out: each is the last operator of
  /// its side, which is the one that `max_smaller_side` bounds.
  std::optional<std::size_t> max_mentions;
  /// The side of a rule with fewer operators has at most this many.
  std::optional<std::size_t> max_smaller_side;
  /// The outputs of each rule. With 2, it finds how two terms can be computed as parts of one.
  std::size_t outputs = 1;
};

inline constexpr std::size_t max_variables = 8;
inline constexpr std::size_t max_term_ops = 8;

/// Two matrices of one shape, a third that they can multiply, and a vector; the 15 standard operators and
/// `broadcast_to`; and the scalars 0, 1 and -1.
Workload default_workload();

/// Operators by name, separated by commas or spaces. Throws an `Error` without a place.
std::vector<const ir::Operator*> parse_operators(std::string_view names,
                                                 const ir::OperatorTable& operators = ir::builtin_operators());

/// Throws an `Error` without a place if the workload cannot be searched.
void check_workload(const Workload& workload);

/// Reads a list of workloads, in the format that docs/synthesis.md describes. Throws an `Error` located in `file`.
std::vector<Workload> parse_recipe(std::string_view text, const std::string& file,
                                   const ir::OperatorTable& operators = ir::builtin_operators());

}  // namespace tautomer::synth
