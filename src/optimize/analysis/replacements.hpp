#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/graph_info.hpp"

namespace tautomer::optimize {

using Replacements = std::vector<ir::Replacement>;

/// By value: its replacement, or else itself.
std::vector<ValueId> stand_ins(const ir::Graph& graph, std::span<const ir::Replacement> replacements);

/// The nodes that the outputs would need once `replacements` are made, operands first; empty if they would form a
/// cycle.
std::optional<std::vector<NodeId>> nodes_after(const ir::Graph& graph, std::span<const ir::Replacement> replacements);

Replacements joined(Replacements first, const Replacements& second);
/// `nodes`, in their order, without `others`.
std::vector<NodeId> without(std::vector<NodeId> nodes, std::vector<NodeId> others);

}  // namespace tautomer::optimize
