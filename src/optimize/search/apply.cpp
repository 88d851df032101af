#include "search/apply.hpp"

#include <algorithm>

#include "analysis/numerics.hpp"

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

/// Adds a conditional that gives the new values of `change` where they are cheaper, and else computes the old ones
/// again. Returns its results.
std::vector<ValueId> add_dispatch(ir::Graph& graph, const ir::Graph& local, const Change& change,
                                  std::vector<ValueId> outer) {
  const ir::Operation margin("sizes", {{"values", ir::Shape{*change.dispatch_margin}}, {"shape", ir::Shape()}});
  std::vector operands{graph.add(margin, {})};
  std::vector<ir::Value> results;
  for (const ir::Replacement& replacement : change.replacements) {
    operands.push_back(copy_in(graph, local, replacement.new_value, outer));
    results.push_back({.type = local[replacement.old_value].type});
  }
  for (std::size_t index = 0; index < local.node_count(); ++index) {
    const NodeId id(index);
    if (is_fence(local[id].operation) || std::ranges::count(change.removed, id) > 0)
      outer[local[id].results.front().index()] = {};
  }
  for (const ir::Replacement& replacement : change.replacements)
    operands.push_back(copy_in(graph, local, replacement.old_value, outer));
  const NodeId conditional = graph.add_opaque(std::string(ir::dispatch_label), std::move(operands), std::move(results));
  return graph[conditional].results;
}

}  // namespace

Applied apply_changes(ir::Graph& graph, std::span<const SearchedRegion> regions, std::span<const CheckResult> checks,
                      Making making, ChangeLog& log) {
  Applied applied;
  auto next_check = checks.begin();
  for (const SearchedRegion& region : regions) {
    const ir::Graph& local = region.result->graph;
    std::vector<ValueId> outer = region.placement.values;
    Replacements made;
    for (const Change& change : region.result->changes) {
      if (!change.is_made(making)) {
        if (change.declined) log.declined(region, change, *change.declined);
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
      std::ranges::copy(log.removed_nodes(region, change), std::back_inserter(applied.removed));
      if (making == Making::dispatched) {
        const std::vector<ValueId> results = add_dispatch(graph, local, change, outer);
        for (std::size_t i = 0; i < results.size(); ++i)
          applied.replacements.push_back({outer[change.replacements[i].old_value.index()], results[i]});
        continue;
      }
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
