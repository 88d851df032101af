#pragma once

#include <vector>

#include "analysis/replacements.hpp"

namespace tautomer::optimize {

/// Splits replacements into the parts that can be made apart: two belong together if the nodes that they remove or add
/// touch.
std::vector<Replacements> split_candidate(const ir::Graph& graph, const Replacements& candidate);

}  // namespace tautomer::optimize
