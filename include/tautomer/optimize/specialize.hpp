#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "tautomer/ir/graph.hpp"

// What a user says of a graph before it is optimized. A name that the graph lacks is an `Error`.
namespace tautomer::optimize {

using Bindings = std::map<std::string, ir::Tensor, std::less<>>;

/// A copy of a graph without opaque nodes, in which these inputs are constants and their named sizes are numbers, as
/// are `sizes`.
ir::Graph bind_inputs(const ir::Graph& graph, const Bindings& bindings, const ir::SizeValues& sizes = {});

void mark_params(ir::Graph& graph, std::span<const std::string> names);

enum class Missing : std::uint8_t { refused, allowed };

/// Has the optimizer leave alone the nodes that have these names, or whose results do.
void keep_nodes(ir::Graph& graph, std::span<const std::string> names, Missing missing = Missing::refused);

/// One selection for each output that `selections` name, where `*` and `?` in a name stand for any characters and for
/// one. Each comes where it is first matched. A name counts for more than a glob, and a part for more than the whole.
std::vector<std::string> expand_globs(const ir::Graph& graph, std::span<const std::string> selections);

/// Keeps only the outputs named, in that order. `logits[:, -1]` keeps a part of one: indices, ranges without a step
/// and `...` mean what they do in NumPy.
void select_outputs(ir::Graph& graph, std::span<const std::string> selections);

}  // namespace tautomer::optimize
