#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/ir/term.hpp"

namespace tautomer::synth {

/// One search: every term of up to `max_ops` operators over some variables. It names no identity.
struct Workload {
  std::string name;
  /// At most `max_variables`, without starred names.
  ir::Declarations variables;
  /// Each must take one or two operands.
  std::vector<const ir::Operator*> operators;
  /// The scalars that terms may use.
  std::vector<std::int64_t> constants;
  std::size_t max_ops = 3;
  /// No subterm has more axes.
  std::size_t max_rank = 3;
  /// A rule is redundant if its sides meet after this many rounds of rewriting both with the other rules.
  std::size_t depth = 2;
};

inline constexpr std::size_t max_variables = 8;
inline constexpr std::size_t max_term_ops = 8;
inline constexpr std::size_t max_searched_rank = 4;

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
