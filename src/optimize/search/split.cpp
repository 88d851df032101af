#include "search/split.hpp"

#include "tautomer/support/union_find.hpp"

namespace tautomer::optimize {

std::vector<Replacements> split_candidate(const ir::Graph& graph, const Replacements& candidate) {
  const std::vector<NodeId> original = graph.live_nodes();
  const std::vector<NodeId> kept = nodes_after(graph, candidate).value_or(original);
  std::vector<bool> differs(graph.value_count());
  for (const auto& nodes : {without(original, kept), without(kept, original)}) {
    for (const NodeId node : nodes) differs[graph[node].results.front().index()] = true;
  }
  UnionFind<> touching(graph.value_count());
  for (std::size_t index = 0; index < differs.size(); ++index) {
    if (!differs[index]) continue;
    for (const ValueId operand : graph[graph[ValueId(index)].producer].operands) {
      if (differs[operand.index()]) touching.unite(index, operand.index());
    }
  }
  for (const auto& [old_value, new_value] : candidate) {
    if (differs[new_value.index()]) touching.unite(old_value.index(), new_value.index());
  }
  return touching.partition(candidate, [](const ir::Replacement& one) { return one.old_value.index(); });
}

}  // namespace tautomer::optimize
