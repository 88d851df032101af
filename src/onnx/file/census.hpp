#pragma once

#include "file/schema.hpp"
#include "tautomer/onnx/model.hpp"

// Counts of a model's nodes, those of subgraphs included.
namespace tautomer::onnx {

OperatorCounts count_operators(const pb::GraphProto& graph);

/// These leave out `Constant` nodes, which only hold data.
std::size_t count_computing(const pb::NodeProto& node);
std::size_t count_computing(const pb::GraphProto& graph);
/// Those that no output of `graph` needs.
std::size_t count_unneeded(const pb::GraphProto& graph);

}  // namespace tautomer::onnx
