#include "passes/clean_up.hpp"

#include "passes/cse.hpp"

namespace tautomer::optimize {
namespace {

/// Only the subgraphs of opaque nodes refer to values by name, so a name is free once those nodes are dead.
void release_names(ir::Graph& graph) {
  std::vector<ValueId> named;
  for (std::size_t index = 0; index < graph.value_count(); ++index) {
    if (graph[ValueId(index)].name_is_used) named.emplace_back(index);
  }
  if (named.empty()) return;
  std::vector<bool> is_read(graph.value_count());
  for (const NodeId id : graph.live_nodes()) {
    if (!graph[id].operation.is_opaque()) continue;
    for (const ValueId operand : graph[id].operands) is_read[operand.index()] = true;
  }
  for (const ValueId value : named) graph.edit(value).name_is_used = is_read[graph.resolve(value).index()];
}

}  // namespace

bool clean_up(ir::Graph& graph, const FoldContext& context, std::uint64_t allowance, Report& report) {
  const std::size_t before = report.merged + report.folded;
  release_names(graph);
  report.merged += merge_redundant_nodes(graph);
  for (bool has_merged = true; has_merged; allowance = 0) {
    const Folded folded = fold_constants(graph, context, allowance);
    report.folded += folded.values;
    report.too_large_to_fold = folded.too_large;
    const std::size_t merged = folded.values > 0 ? merge_redundant_nodes(graph) : 0;
    report.merged += merged;
    has_merged = merged > 0;
  }
  return report.merged + report.folded > before;
}

}  // namespace tautomer::optimize
