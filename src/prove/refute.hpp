#pragma once

#include <optional>
#include <span>

#include "samples.hpp"
#include "tautomer/prove/prove.hpp"

namespace tautomer::prove {

/// Whether the claim computes with integers, which wrap and truncate. The prover's numbers are real.
bool uses_integer_arithmetic(const Claim& claim);

struct Refutation {
  /// Its variables have no names.
  std::optional<Counterexample> counterexample;
  /// Whether the sides were evaluated at all.
  bool tested = false;
};

/// Evaluates both sides, at sizes that meet the claim's `requirements`.
Refutation try_inputs(const Claim& claim, const ir::SizeValues& sizes, const Inputs& inputs);

Refutation search_counterexample(std::span<const Claim> claims);

}  // namespace tautomer::prove
