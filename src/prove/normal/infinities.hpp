#pragma once

#include "forms.hpp"

// The arithmetic of the extended real numbers, which `inf` and `-inf` bring in. What IEEE 754 makes a NaN is undefined.
namespace tautomer::prove {

struct Extended {
  /// 0 where it is infinite.
  Formula value = Algebra::zero();
  /// 1 where it is `inf`, and 1 where it is `-inf`; else 0.
  Formula above = Algebra::zero();
  Formula below = Algebra::zero();

  bool is_finite() const { return above == Algebra::zero() && below == Algebra::zero(); }
};

struct ExtendedResult {
  Extended number;
  /// Where the function itself is undefined; see `poles`.
  Formula poles = Algebra::zero();
};

/// Operands that `function` does not take are ignored.
ExtendedResult apply(Algebra& algebra, ir::Function function, const Extended& a, const Extended& b, const Extended& c);
/// `huge` is a slack that stands for a number beyond all finite ones, and is the same throughout a proof.
ExtendedResult fold_over(Algebra& algebra, ir::Fold fold, const Formulas& variables, const Extended& body,
                         Formula huge);

}  // namespace tautomer::prove
