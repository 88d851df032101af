#pragma once

#include <cstdint>

#include "passes/fold.hpp"

namespace tautomer::optimize {

/// Merges redundant nodes and folds constants until neither finds more, and counts both in `report`. Constants may grow
/// by `allowance` bytes. Returns whether anything changed.
bool clean_up(ir::Graph& graph, const FoldContext& context, std::uint64_t allowance, Report& report);

}  // namespace tautomer::optimize
