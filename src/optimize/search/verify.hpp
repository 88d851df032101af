#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "tautomer/eval/evaluate.hpp"

namespace tautomer::optimize {

struct CheckResult {
  enum class Verdict : std::uint8_t {
    agrees,
    differs,
    /// The original is too large to evaluate, or is undefined on every input tried.
    untested,
  };

  Verdict verdict = Verdict::agrees;
  /// Why not `agrees`.
  std::string detail;
};

/// Evaluates the old and the new value of each replacement, in their own element type, on small random inputs at
/// a few sizes, 0 among them. `weights` gives the inputs of `graph` that are constants.
CheckResult check_replacements(const ir::Graph& graph, std::span<const ir::Replacement> replacements,
                               const eval::Bindings& weights);

}  // namespace tautomer::optimize
