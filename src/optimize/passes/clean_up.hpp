#pragma once

#include <cstdint>

#include "passes/fold.hpp"

namespace tautomer::optimize {

/// Merges redundant nodes and folds constants until neither finds more, and counts both in `report`. Constants may grow
/// by `allowance` bytes. Returns whether anything changed.
bool clean_up(ir::Graph& graph, rewrite::Vocabulary& vocabulary, std::uint64_t allowance, Numerics numerics,
              Report& report);

}  // namespace tautomer::optimize
