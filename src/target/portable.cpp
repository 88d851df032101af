#include "tautomer/target/portable.hpp"

#include "fusion.hpp"
#include "tautomer/target/onnx_forms.hpp"

namespace tautomer::target {

Rates Portable::rates(const ir::Operation& /*operation*/) const { return {.per_flop = 1, .per_node = op_cost_}; }

std::int64_t Portable::size_nodes(const NewNode& node) const {
  if (!format_ || node.operation.is("sizes") || !reads_named_sizes(node.operation)) return 0;
  return size_node_count({node.operation, node.operands, format_->opset, format_->ranges});
}

bool Portable::can_write(const NewNode& node) const {
  return !format_ || support_of({node.operation, node.operands, format_->opset, format_->ranges},
                                node.reads_transpose) == Support::full;
}

std::vector<FusedGroup> Portable::fused_groups(const Dataflow& dataflow) const {
  constexpr std::int64_t margin_percent = 5;
  std::vector<FusedGroup> groups;
  for (std::vector<ir::NodeId>& nodes : commonly_fused(dataflow)) groups.push_back({std::move(nodes), margin_percent});
  return groups;
}

}  // namespace tautomer::target
