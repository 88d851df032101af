#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "tautomer/ir/graph.hpp"

// What a user says of a graph before it is optimized. A name that the graph lacks is an `Error`.
namespace tautomer::optimize {

using Bindings = std::map<std::string, ir::Tensor, std::less<>>;

/// A copy of a graph without opaque nodes, in which these inputs are constants and their named sizes are numbers.
ir::Graph bind_inputs(const ir::Graph& graph, const Bindings& bindings);

void mark_params(ir::Graph& graph, std::span<const std::string> names);

/// Has the optimizer leave alone the nodes that have these names, or whose results do.
void keep_nodes(ir::Graph& graph, std::span<const std::string> names);

/// Keeps only the outputs named, in that order. `logits[:, -1]` keeps a part of one: indices, ranges without a step
/// and `...` mean what they do in NumPy.
void select_outputs(ir::Graph& graph, std::span<const std::string> selections);

}  // namespace tautomer::optimize
