#include "file/census.hpp"

#include <array>

#include "file/document.hpp"
#include "file/scopes.hpp"

namespace tautomer::onnx {

OperatorCounts count_operators(const pb::GraphProto& graph) {
  OperatorCounts counts;
  for (const pb::NodeProto& outer : graph.node()) {
    for_each_node(outer, [&](const pb::NodeProto& node) { ++counts[qualified(node.domain(), node.op_type())]; });
  }
  return counts;
}

std::size_t count_computing(const pb::NodeProto& node) {
  std::size_t count = 0;
  for_each_node(node, [&](const pb::NodeProto& inner) { count += inner.op_type() == "Constant" ? 0 : 1; });
  return count;
}

std::size_t count_computing(const pb::GraphProto& graph) {
  std::size_t count = 0;
  for (const pb::NodeProto& node : graph.node()) count += count_computing(node);
  return count;
}

std::size_t count_unneeded(const pb::GraphProto& graph) {
  pb::NodeProto reader;
  for (const pb::ValueInfoProto& output : graph.output()) reader.add_input(output.name());
  std::size_t count = count_computing(graph);
  for (const pb::NodeProto* node : nodes_needed_by(reader, std::array{&graph})) count -= count_computing(*node);
  return count;
}

}  // namespace tautomer::onnx
