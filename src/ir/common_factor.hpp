#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <numeric>
#include <vector>

#include "tautomer/ir/size.hpp"

namespace tautomer::ir {

/// The greatest monomial with a positive coefficient that divides `size`; 1 for a constant.
inline Size common_factor(const Size& size) {
  constexpr std::int64_t no_absolute_value = std::numeric_limits<std::int64_t>::min();
  if (size.is_constant() || size.constant_part() == no_absolute_value) return 1;
  Monomial common{size.constant_part() == 0 ? size.monomials().front().symbols : std::vector<Symbol>(),
                  size.constant_part()};
  for (const Monomial& monomial : size.monomials()) {
    if (monomial.coefficient == no_absolute_value) return 1;
    std::vector<Symbol> shared;
    std::ranges::set_intersection(common.symbols, monomial.symbols, std::back_inserter(shared));
    common = {std::move(shared), std::gcd(common.coefficient, monomial.coefficient)};
  }
  return Size(std::vector{std::move(common)});
}

}  // namespace tautomer::ir
