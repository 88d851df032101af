#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tautomer/ir/lower.hpp"

// Running error analysis, to first order: steps that compute, beside each value, a bound on what rounding has added to
// it. Operands are exact. The bounds are in units of the type's unit roundoff.
namespace tautomer::eval {

/// Half the distance from 1 to the next number of a floating-point type.
double unit_roundoff(ir::ElementType element);

/// How much a step is taken to round.
enum class Rounding : std::uint8_t {
  /// Not at all. Its inputs' errors still pass through.
  none,
  /// In proportion to its result, as one IEEE operation does. A difference of close numbers is then nearly exact.
  of_result,
  /// A sum rounds in proportion to its terms, since a run-time may arrange them otherwise. Folds always do.
  of_terms,
};

/// Appends the steps for the bound of each of `results`, and returns them. One is invalid where a result is exact.
/// `rounding` is by step. `slack` is the multiple of its bound by which a value may be off, which decides how near to a
/// maximum another element must be to count. A bound that is not finite says nothing.
std::vector<ir::StepId> append_error_bounds(ir::Program& program, std::span<const ir::StepId> results,
                                            std::span<const Rounding> rounding, double slack);

/// By step: whether `results` need it.
std::vector<bool> needed_steps(const ir::Program& program, std::span<const ir::StepId> results);

}  // namespace tautomer::eval
