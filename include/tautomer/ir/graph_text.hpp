#pragma once

#include <string>
#include <string_view>

#include "tautomer/ir/graph.hpp"

namespace tautomer::ir {

/// Reads the `.tg` format. Throws an `Error` located in `file`.
Graph parse_graph(std::string_view text, const std::string& file, const OperatorTable& operators = builtin_operators());

/// The live part of `graph` in the `.tg` format. Throws `Error` if it has an opaque node, which the format cannot hold.
std::string write_graph(const Graph& graph);

/// A listing for people: as `.tg`, but with every value's type, with opaque nodes, and without the data of weights.
std::string describe_graph(const Graph& graph);

/// The graph for Graphviz: inputs on the top rank, outputs on the bottom, and shapes on the edges.
std::string graph_to_dot(const Graph& graph);

/// `axis=0, keepdims=true`: the attributes that differ from their defaults.
std::string attributes_text(const Operation& operation);

}  // namespace tautomer::ir
