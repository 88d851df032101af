#pragma once

#include <cstddef>

#include "tautomer/ir/graph.hpp"

namespace tautomer::optimize {

/// Merges common subexpressions, and removes nodes that hand on an operand as it is. Returns how many nodes went.
std::size_t merge_redundant_nodes(ir::Graph& graph);

}  // namespace tautomer::optimize
