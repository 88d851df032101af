#include "tautomer/target/portable.hpp"

#include "fusion.hpp"

namespace tautomer::target {

Rates Portable::rates(const ir::Operation& /*operation*/) const { return {.per_flop = 1, .per_node = op_cost_}; }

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
