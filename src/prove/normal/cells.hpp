#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "forms.hpp"

namespace tautomer::prove {

/// A box of indices: one formula for each axis, in variables that range independently.
struct Cell {
  Formulas indices;
  Formulas variables;
};

inline Formula shifted(Algebra& algebra, Formula index, const ir::Size& offset) {
  return algebra.add(index, algebra.constant(offset));
}

/// Splits ranges of indices on demand, until within each cell every `concat` reads one input and every `reshape`
/// divides evenly. A split unwinds to the `for_each` that owns the variable, which visits the parts instead.
class Cells {
 public:
  /// `facts` are sizes that are not negative.
  Cells(Algebra& algebra, std::span<const ir::Size> facts) : algebra_(algebra), facts_(facts) {}

  /// Calls `visit` on cells that cover `extents` once. A visit that ends in a split must have had no effect.
  void for_each(const ir::Shape& extents, const std::function<void(const Cell&)>& visit);
  /// From now on, each index of a short axis of constant length is a cell of its own.
  void unroll_short_axes() { unrolls_ = true; }

  /// Whether `index < limit`. If that differs within the cell, requests a cut, or is empty if none would help.
  std::optional<bool> is_below(Formula index, const ir::Size& limit);
  /// Requests a split of a variable of `index` that runs through `divisor` a whole number of times, if there is one.
  void ask_to_factor(Formula index, const ir::Size& divisor);
  /// Requests a cell for each value of a short variable in which `index` runs backwards, if there is one.
  void ask_to_unroll_mirrored(Formula index);

  /// Whether `size >= 0`; empty if that depends on the sizes.
  std::optional<bool> decide(const ir::Size& size);
  /// The first size that `decide` could not.
  const std::optional<ir::Size>& wish() const { return wish_; }

 private:
  struct CellSplit;

  Formula new_variable(Cell& cell, const ir::Size& extent);
  void split(Cell cell, const CellSplit& request, std::vector<Cell>& work);
  Formula leading_variable(Formula index);

  Algebra& algebra_;
  std::span<const ir::Size> facts_;
  bool unrolls_ = false;
  std::optional<ir::Size> wish_;
};

}  // namespace tautomer::prove
