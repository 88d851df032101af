#include "passes/keep.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace tautomer::optimize {

namespace {

/// Collects the nodes from `value` up to each padding within `depth` nodes, on ways that rules could clear. Returns
/// whether there is one.
bool collect_ways_to_pads(const GraphInfo& info, ValueId value, int depth, std::vector<NodeId>& ways) {
  const ir::Node* node = info.rewritable(value);
  if (node == nullptr || node->operation.is("conv") || node->operation.is("conv_transpose")) return false;
  bool is_on_way = node->operation.is("pad") || node->operation.is("pad_with");
  for (const ValueId operand : depth > 0 && !is_on_way ? std::span(node->operands) : std::span<const ValueId>())
    is_on_way |= collect_ways_to_pads(info, operand, depth - 1, ways);
  if (is_on_way) ways.push_back(info.graph()[value].producer);
  return is_on_way;
}

}  // namespace

void keep_pads_from_pools(ir::Graph& graph, rewrite::Vocabulary& vocabulary) {
  constexpr int depth = 4;
  const auto is_pool = [&](NodeId id) {
    return graph[id].operation.is("max_pool") || graph[id].operation.is("avg_pool");
  };
  if (std::ranges::none_of(graph.live_nodes(), is_pool)) return;
  const GraphInfo info(graph, vocabulary);
  std::vector<NodeId> kept;
  for (const NodeId id : info.order()) {
    if (!is_pool(id)) continue;
    const ValueId pooled = graph[id].operands.front();
    std::vector<NodeId> ways;
    if (!collect_ways_to_pads(info, pooled, depth, ways) || (ways.size() == 1 && info.users(pooled).size() == 1))
      continue;
    kept.insert(kept.end(), ways.begin(), ways.end());
    kept.push_back(id);
  }
  for (const NodeId id : kept) graph.edit(id).kept = true;
}

void keep_attention_scales(ir::Graph& graph, rewrite::Vocabulary& vocabulary) {
  const GraphInfo info(graph, vocabulary);
  // The node at the end of a path up the first operands; null if the operators on it are others.
  const auto up = [&](ValueId value, std::initializer_list<std::string_view> names) {
    const ir::Node* node = nullptr;
    for (const std::string_view name : names) {
      node = info.rewritable(node == nullptr ? value : node->operands.front());
      if (node == nullptr || !node->operation.is(name)) return static_cast<const ir::Node*>(nullptr);
    }
    return node;
  };
  for (const NodeId id : info.order()) {
    const ir::Node* scaling =
        info.inferred(id) != nullptr ? up(graph[id].results.front(), {"softmax", "add", "matmul", "mul"}) : nullptr;
    if (scaling == nullptr || up(scaling->operands[0], {"transpose", "reshape", "add"}) == nullptr) continue;
    const ValueId scale = scaling->operands[1];
    if (up(scale, {"sqrt"}) != nullptr && info.binding_time(scale) == BindingTime::constant)
      graph.edit(graph[scale].producer).kept = true;
  }
}

}  // namespace tautomer::optimize
