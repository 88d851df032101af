#pragma once

#include <span>
#include <vector>

#include "tautomer/ir/lower.hpp"

namespace tautomer::tune {

/// For each of `outputs`, which `lowered` gives for `operands`: the elements that change if what a `floor`, a `round`,
/// a `less` or a cast to integers reads is off by `slack` times the bound on its rounding error.
std::vector<std::vector<bool>> elements_near_jumps(ir::Lowered lowered, std::span<const ir::Tensor> operands,
                                                   std::span<const ir::Tensor> outputs, const ir::SizeValues& sizes,
                                                   double slack);

}  // namespace tautomer::tune
