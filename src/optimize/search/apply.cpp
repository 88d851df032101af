#include "search/apply.hpp"

namespace tautomer::optimize {
namespace {

/// The graph's value for one of an outline's, whose new nodes are added as needed. `outer` remembers them.
ValueId copy_in(ir::Graph& graph, const ir::Graph& local, ValueId root, std::vector<ValueId>& outer) {
  outer.resize(local.value_count());
  const auto outer_of = [&](ValueId value) {
    if (!outer[value.index()].valid()) outer[value.index()] = graph.add_constant({}, *local[value].data);
    return outer[value.index()];
  };
  for (const NodeId id : local.nodes_for(std::span(&root, 1))) {
    const ir::Node& node = local[id];
    if (outer[node.results.front().index()].valid()) continue;
    std::vector<ValueId> operands;
    for (const ValueId operand : node.operands) operands.push_back(outer_of(operand));
    outer[node.results.front().index()] =
        is_fence(node.operation) ? operands.front() : graph.add(node.operation, std::move(operands));
  }
  return outer_of(root);
}

}  // namespace

Applied apply_changes(ir::Graph& graph, std::span<const SearchedRegion> regions, std::span<const CheckResult> checks,
                      ChangeLog& log) {
  Applied applied;
  auto next_check = checks.begin();
  for (const SearchedRegion& region : regions) {
    const ir::Graph& local = region.result->graph;
    std::vector<ValueId> outer = region.placement.values;
    Replacements made;
    for (const Change& change : region.result->changes) {
      if (change.declined) {
        log.declined(region, change, *change.declined);
        continue;
      }
      const CheckResult& check = *next_check++;
      if (check.verdict == CheckResult::Verdict::differs) {
        log.declined(region, change, Declined::Cause::check, check.detail);
        applied.failed.push_back(log.removed_nodes(region, change));
        continue;
      }
      // It was accepted after the earlier ones, and may form a cycle if one of those was not made.
      Replacements with_this = joined(made, change.replacements);
      if (check.verdict == CheckResult::Verdict::stopped || !nodes_after(local, with_this)) continue;
      made = std::move(with_this);
      log.applied(region, change, check.detail);
      for (const auto& [old_value, new_value] : change.replacements) {
        const ValueId replaced = outer[old_value.index()];
        const std::size_t first_added = graph.node_count();
        applied.replacements.push_back({replaced, copy_in(graph, local, new_value, outer)});
        for (std::size_t added = first_added; added < graph.node_count(); ++added) {
          graph.edit(NodeId(added)).scope = graph[graph[replaced].producer].scope;
        }
      }
    }
  }
  return applied;
}

}  // namespace tautomer::optimize
