#pragma once

#include <span>
#include <string>

#include "analysis/cost.hpp"

namespace tautomer::optimize {

/// The `effect` of a rewrite that does without the nodes `removed` of `graph`. It goes by the operators that leave
/// and come, so it suits any rules.
std::string describe_effect(const ir::Graph& graph, std::span<const NodeId> removed, const Rewrite& rewrite);

}  // namespace tautomer::optimize
