#pragma once

#include <optional>
#include <utility>

#include "algebra.hpp"
#include "tautomer/ir/definition.hpp"

// The constructors of normal forms beyond ring arithmetic. They call one another, since each may rebuild any atom.
namespace tautomer::prove {

// indices.cpp

/// Both ends are included.
struct Bounds {
  ir::Size low;
  ir::Size high;
};
Bounds bounds(const Algebra& algebra, Formula index);

/// A quotient and a remainder, which need not be below the divisor, for a positive divisor.
std::pair<ir::Size, ir::Size> divide_sizes(const ir::Size& dividend, const ir::Size& divisor);

struct Division {
  Formula quotient;
  Formula remainder;
  /// The part of the dividend that could not be divided, and that both now hold in an atom; else 0.
  Formula unresolved;
};
Division divide_index(Algebra& algebra, Formula index, const ir::Size& divisor);
/// Joins each quotient with its remainder again.
Formula recombine(Algebra& algebra, Formula index);
Formula is_within(Algebra& algebra, Formula index, const ir::Size& length);

// sum_and_product.cpp, max_over.cpp and binders.cpp

/// These fold `body` over `variables`, whose extents are not 0.
Formula sum_over(Algebra& algebra, const Formulas& variables, Formula body);
Formula max_over(Algebra& algebra, const Formulas& variables, Formula body);
Formula prod_over(Algebra& algebra, const Formulas& variables, Formula body);
/// For a positive exponent.
Formula power(Algebra& algebra, Formula base, const ir::Size& exponent);
/// The body of a binder on fresh variables, which are appended to `variables`.
Formula open(Algebra& algebra, Formula binder, Formulas& variables);

// order.cpp

Signs signs(Algebra& algebra, Formula value);
Formula maximum(Algebra& algebra, Formulas values);
Formula minimum(Algebra& algebra, Formulas values);
Formula is_positive(Algebra& algebra, Formula value);
Formula is_zero(Algebra& algebra, Formula value);

// exponentials.cpp

Formula exponential(Algebra& algebra, Formula exponent);
/// These two keep the value wherever the function is defined.
Formula logarithm(Algebra& algebra, Formula value);
Formula square_root(Algebra& algebra, Formula value);

// functions.cpp

Formula uninterpreted(Algebra& algebra, Kind kind, ir::Function function, const Formulas& operands);
/// Empty for one that is too large to multiply out as a power.
std::optional<std::int64_t> small_integer(const Ratio& ratio);
/// Of a finite value.
Formula number(Algebra& algebra, double value);
/// `mask * value`, for a mask of 1 or 0 and a value that may be undefined where that is 0. The laws of the normal form
/// hold only where a value is defined, so they must not see into it until the mask is known.
Formula guarded(Algebra& algebra, Formula mask, Formula value);
/// Operands that `function` does not take are ignored.
Formula apply(Algebra& algebra, ir::Function function, Formula a, Formula b, Formula c);
/// Only for a `value` without poles, since what follows from an origin is used everywhere.
void remember_provenance(Algebra& algebra, Formula value, ir::Function function, Formula a, Formula b);
/// `value` times the polynomials that it divides by.
Formula without_denominators(Algebra& algebra, Formula value);

/// A set of poles is a sum of products of indicators, and stands for where it is not 0. This gives the poles of
/// `function` itself.
Formula poles(Algebra& algebra, ir::Function function, Formula a, Formula b);
/// The same set, with every weight 1.
Formula support(Algebra& algebra, Formula poles);

// replace.cpp

/// Pairs of an atom and what takes its place.
using Replacements = Few<std::pair<Formula, Formula>>;
/// Replaces atoms, all at once, and brings the result to normal form. An index variable's replacement must keep within
/// its extent.
Formula replace(Algebra& algebra, Formula formula, const Replacements& replacements);

/// Whether `value` is 0 in each case of a split on the signs that its maxima and comparisons depend on.
bool vanishes(Algebra& algebra, Formula value);

}  // namespace tautomer::prove
