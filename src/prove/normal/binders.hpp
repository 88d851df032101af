#pragma once

#include "forms.hpp"

// What the folds share: canonical names for bound variables, and what depends on which.
namespace tautomer::prove {

/// The binder whose variables have canonical names, so that it is the same atom however they were named or ordered.
Formula bind(Algebra& algebra, Kind kind, Formulas variables, Formula body);

/// Those of `variables` that `formula` depends on.
Formulas used(const Algebra& algebra, const Formulas& variables, Formula formula);

/// How often a fold over `variables` meets each value of `formula`.
ir::Size repeats(const Algebra& algebra, const Formulas& variables, Formula formula);

/// Groups `parts` so that no two groups share one of `variables`. The first group has those that depend on none.
Few<Parts> connected(const Algebra& algebra, const Formulas& variables, const Parts& parts);

}  // namespace tautomer::prove
