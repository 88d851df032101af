#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tautomer/rewrite/rule.hpp"
#include "tautomer/support/stop.hpp"

namespace tautomer::synth {

struct Derivation {
  enum class Outcome : std::uint8_t {
    derived,
    /// The rules were applied until nothing changed, or the sides differ in shape.
    unconnected,
    /// The budget ran out. A longer derivation may exist.
    not_found,
    /// `stop` ended the search.
    stopped,
  };

  /// One rewrite of one subterm.
  struct Step {
    /// A position among the rules.
    std::size_t rule = 0;
    /// Whether it was used from right to left.
    bool reversed = false;
    /// The whole term afterwards.
    ir::Term term;
  };

  Outcome outcome = Outcome::not_found;
  /// Of a derived identity: its left side in canonical spelling, and the way from there to its right side.
  ir::Term start;
  std::vector<Step> steps;
};

struct DeriveOptions {
  /// The e-graph grows to about this many nodes at most.
  std::size_t nodes = 30'000;
  int threads = 1;
  Stop stop;
};

/// Rewrites both sides with the rules, in both directions, until they meet. An identity with starred names must be
/// derived with none, one and two axes for them, and the steps are those for one. One with permutations must follow
/// for three axes too, and is tried at one permutation alone. Throws an `Error` without a place if
/// a side is ill-formed.
Derivation derive(const rewrite::Identity& identity, std::span<const rewrite::Rule> rules,
                  const DeriveOptions& options = {});

}  // namespace tautomer::synth
