#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "search/trial.hpp"

namespace tautomer::optimize {

struct CheckResult {
  enum class Verdict : std::uint8_t {
    agrees,
    differs,
    /// The original is too large to evaluate, or is undefined on every input tried.
    untested,
    stopped,
  };

  Verdict verdict = Verdict::agrees;
  /// For `differs` and `untested`: why.
  std::string detail;
};

/// Compares the two forms with their whole weights on random inputs, against the largest element, and again with each
/// named size at 0. This finds a rewrite that is wrong.
CheckResult check_values(const Trial& trial, const Stop& stop);

/// Compares them element by element against a bound on the original's rounding error, on up to `most_probes` of the
/// hard probes. This finds a rewrite that is right only for real numbers.
CheckResult check_rounding(const Trial& trial, std::span<const double> range_ends, std::size_t most_probes,
                           const Stop& stop);

}  // namespace tautomer::optimize
