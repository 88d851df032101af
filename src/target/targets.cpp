#include "tautomer/target/targets.hpp"

#include "tautomer/target/onnx_forms.hpp"
#include "tautomer/target/onnxruntime_bugs.hpp"

namespace tautomer::target {

Rates Portable::rates(const ir::Operation& /*operation*/) const { return {.per_flop = 1, .per_node = op_cost_}; }

std::int64_t Portable::size_nodes(const NewNode& node) const {
  constexpr std::int64_t guard_nodes = 2;
  if (!format_ || node.operation.is("sizes")) return 0;
  const OnnxNode written{node.operation, node.operands, format_->opset, format_->ranges};
  if (size_to_guard(written)) return guard_nodes;
  return reads_named_sizes(node.operation) ? size_node_count(written) : 0;
}

Expansions Portable::expanded_operands(const NewNode& node) const {
  if (!format_ || !node.operation.is("matmul") || node.operands[0].rank() < 2 || node.operands[1].rank() < 2) return {};
  const std::array safe = safe_operand_shapes(node.operands[0].shape, node.operands[1].shape, format_->ranges);
  Expansions expansions;
  for (std::size_t i = 0; i < safe.size(); ++i) {
    if (safe[i] != node.operands[i].shape) expansions[i] = safe[i];
  }
  return expansions;
}

Support Portable::support(const NewNode& node) const {
  if (!format_) return node.operation.is("multi_head_attention") ? Support::extension : Support::full;
  return support_of({node.operation, node.operands, format_->opset, format_->ranges}, node.reads_transpose);
}

bool Portable::can_write(const NewNode& node) const { return support(node) == Support::full; }

Fusing Portable::fusing(const ir::Operation& fused) const {
  if (fused.is("layer_norm") || fused.is("rms_norm") || fused.is("gelu")) return Fusing::on_load;
  return fused.is("instance_norm") ? Fusing::never : Fusing::by_tools;
}

bool Portable::leaves_attention_to_tools() const {
  return format_ && !chooses_by_time() && !has_kernel("attention", ir::ElementType::f32, format_->opset);
}

bool OnnxRuntime::can_write(const NewNode& node) const {
  const Support found = support(node);
  return found == Support::full || found == Support::extension;
}

}  // namespace tautomer::target
