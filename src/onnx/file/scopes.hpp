#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "file/schema.hpp"

// Which graph defines and reads which name. Recursion here is bounded by the nesting that a file may have.
namespace tautomer::onnx {

/// The node for a message: by its name, else by its first output.
std::string describe(const pb::NodeProto& node);

void for_each_subgraph(const pb::NodeProto& node, const std::function<void(const pb::GraphProto&)>& visit);
/// Inputs, initializers and outputs of nodes, but not of subgraphs. An input with a default comes twice.
void for_each_definition(const pb::GraphProto& graph, const std::function<void(const std::string&)>& visit);

/// The names that the node's subgraphs read from outside, each once.
std::vector<std::string_view> captured_names(const pb::NodeProto& node);

/// The nodes, each after those that it reads, and otherwise in their own order. Throws an `Error` without a file for
/// a cycle or a value defined twice.
std::vector<const pb::NodeProto*> sorted_nodes(const pb::GraphProto& graph);

/// The nodes of `graphs` that make what `reader` and its subgraphs read, directly or not.
std::vector<const pb::NodeProto*> nodes_needed_by(const pb::NodeProto& reader,
                                                  std::span<const pb::GraphProto* const> graphs);

/// Visits each node, and those of its subgraphs after it.
void for_each_node(const pb::NodeProto& node, const std::function<void(const pb::NodeProto&)>& visit);

/// Lets `rename` change the name of each tensor that the node's device configurations shard.
void rename_sharded_tensors(pb::NodeProto& node, const std::function<void(std::string&)>& rename);

/// Lets `rename` change each definition and use of a value, in subgraphs too.
void rename_values(pb::GraphProto& graph, const std::function<void(std::string&)>& rename);

}  // namespace tautomer::onnx
