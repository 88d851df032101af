#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tautomer/rewrite/rule.hpp"
#include "tautomer/support/stop.hpp"

// Decides identities from the operators' definitions alone; docs/proofs.md says how. Budgets count work, so answers are
// the same on any machine, and any thread may call these. Where one side of an identity is undefined, as by a
// division by 0, the other must be too. All throw an `Error` without a place if a side is ill-formed.
namespace tautomer::prove {

/// Sizes and values at which an identity fails.
struct Counterexample {
  struct Variable {
    std::string name;
    ir::Extents extents;
    /// In row-major order. The exact number meant is the shortest decimal that reads back as the value.
    std::vector<double> values;
  };

  /// The axes of `*B` are named "B.0", "B.1" and so on.
  ir::SizeValues sizes;
  /// The number of axes of each starred name, in the order of `ir::starred_names`.
  std::vector<std::size_t> star_ranks;
  /// Empty if the sizes alone show the fault.
  std::vector<Variable> variables;
  /// What goes wrong there, such as "at [0, 1] the left side is 3 and the right side is 5".
  std::string fault;
  /// The declared permutations, in order.
  std::vector<ir::Axes> permutations;
};

/// Lines that give the sizes, the values and the fault.
std::string to_string(const Counterexample& counterexample, const rewrite::Identity& identity);

enum class Outcome : std::uint8_t { proved, refuted, undecided };

struct Verdict {
  Outcome outcome = Outcome::undecided;
  /// `all_sizes` or `bounded` if proved; `tested` if undecided, though both sides agreed wherever they were evaluated.
  std::optional<rewrite::Proof> proof;
  /// Of a refuted identity.
  std::optional<Counterexample> counterexample;
  /// For a bounded proof, the sizes that it covers; for no decision, the reason.
  std::string detail;
};

/// A line that says what was decided, and then those of the counterexample.
std::string to_string(const Verdict& verdict, const rewrite::Identity& identity);

struct Options {
  /// Without the solver, which takes milliseconds to seconds, no proof is `bounded`.
  bool use_solver = true;
  /// Asked between the solver's queries; the stages before it are brief. A stopped proof is undecided.
  Stop stop;
};

/// Tries `holds_for_all_sizes`, then `refute`, then the solver.
Verdict prove(const rewrite::Identity& identity, const Options& options = {});

/// Whether the normal form proves it, for every size and every number of starred axes. False means unknown.
bool holds_for_all_sizes(const rewrite::Identity& identity);

/// Searches for a counterexample by exact evaluation at small sizes. Sides of different shapes are refuted, and so is
/// a slice that leaves its operand.
std::optional<Counterexample> refute(const rewrite::Identity& identity);

}  // namespace tautomer::prove
