#pragma once

#include <cstdint>

#include "redundancy.hpp"
#include "tautomer/synth/workload.hpp"

namespace tautomer::synth {

struct ConjectureResult {
  enum class Outcome : std::uint8_t {
    refuted,
    /// The known rules derive it.
    redundant,
    /// It seems true, but has no proof, or neither side determines the other.
    abandoned,
    novel,
  };

  Outcome outcome = Outcome::abandoned;
  /// Of a novel one: its proved generalizations.
  rewrite::RuleSet rules;
};

/// Decides what becomes of two terms with one fingerprint. Any thread may call it.
ConjectureResult test_conjecture(const rewrite::Identity& conjecture, const KnownRules& known,
                                 const Workload& workload);

}  // namespace tautomer::synth
