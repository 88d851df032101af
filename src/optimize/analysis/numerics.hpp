#pragma once

#include <vector>

#include "analysis/constants.hpp"
#include "tautomer/optimize/optimize.hpp"

namespace tautomer::optimize {

/// By value: the identities that may be used on it.
std::vector<Laws> find_laws(const GraphInfo& info, ConstantFacts& constants, Numerics numerics);

}  // namespace tautomer::optimize
