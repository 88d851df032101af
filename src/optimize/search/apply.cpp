#include "search/apply.hpp"

#include <fmt/core.h>

namespace tautomer::optimize {

Replacements ChangeApplier::apply(const SearchedRegion& region) {
  const ir::Graph& local = region.result->graph;
  std::vector<ValueId> outer = region.placement.values;
  Replacements made_locally;
  Replacements made;
  for (const Change& change : region.result->changes) {
    if (change.declined) {
      decline(region, change, *change.declined);
      continue;
    }
    // It was accepted after the earlier ones, and may form a cycle if one of those failed its check.
    Replacements with_this = joined(made_locally, change.replacements);
    if (!nodes_after(local, with_this) || !verify(region, change)) continue;
    made_locally = std::move(with_this);
    report_.applied.push_back(describe(region, change));
    for (const auto& [old_value, new_value] : change.replacements) {
      made.push_back({outer[old_value.index()], copy_in(local, new_value, outer)});
    }
  }
  return made;
}

std::vector<Declined> ChangeApplier::take_declined() {
  std::vector<Declined> declined;
  for (auto& entry : std::exchange(declined_, {})) declined.push_back(std::move(entry.second));
  return declined;
}

std::vector<NodeId> ChangeApplier::removed_nodes(const SearchedRegion& region, const Change& change) const {
  const std::vector<ValueId>& outer = region.placement.values;
  std::vector<NodeId> removed;
  for (const NodeId node : change.removed) {
    const ValueId result = region.result->graph[node].results.front();
    if (result.index() < outer.size()) removed.push_back(graph_[outer[result.index()]].producer);
  }
  return removed;
}

Rewrite ChangeApplier::describe(const SearchedRegion& region, const Change& change) const {
  const Explanation& explanation = change.explanation;
  Rewrite rewrite{{}, change.before.work, change.after.work, explanation.rules, explanation.trace};
  for (const ValueId origin : explanation.origins) {
    rewrite.value_names.push_back(origin.valid() ? graph_[region.placement.values[origin.index()]].name : "");
  }
  for (const NodeId node : removed_nodes(region, change)) {
    if (const std::string& name = display_name(graph_, node); !name.empty()) rewrite.nodes.push_back(name);
  }
  return rewrite;
}

void ChangeApplier::decline(const SearchedRegion& region, const Change& change, Declined::Cause cause,
                            std::string detail) {
  const auto [entry, is_new] = declined_.try_emplace(removed_nodes(region, change));
  if (!is_new) return;
  entry->second = {.rewrite = describe(region, change), .cause = cause, .detail = std::move(detail)};
  if (cause == Declined::Cause::sizes) entry->second.cheaper_when = costs_.cheaper_when(change.before, change.after);
}

bool ChangeApplier::verify(const SearchedRegion& region, const Change& change) {
  const ir::Graph& local = region.result->graph;
  eval::Bindings weights;
  std::vector<ValueId> constants;
  for (const ValueId input : local.inputs()) {
    const ValueId value = region.placement.values[input.index()];
    constants.push_back(graph_[value].data ? value : ValueId());
    if (graph_[value].data) weights.emplace(input, *graph_[value].data);
  }
  const auto [entry, is_new] = checks_.try_emplace({&change, std::move(constants)});
  CheckResult& checked = entry->second;
  if (is_new) checked = check_replacements(local, change.replacements, weights);
  if (checked.verdict == CheckResult::Verdict::untested) {
    const std::vector<std::string> nodes = describe(region, change).nodes;
    report_.warnings.push_back(fmt::format("a rewrite at {} rests on its proof alone, since {}",
                                           quote(nodes.empty() ? "" : nodes.back()), checked.detail));
  }
  if (checked.verdict != CheckResult::Verdict::differs) return true;
  decline(region, change, Declined::Cause::check, checked.detail);
  return false;
}

/// The graph's value for one of an outline's, whose new nodes are added as needed. `outer` remembers them.
ValueId ChangeApplier::copy_in(const ir::Graph& local, ValueId root, std::vector<ValueId>& outer) {
  outer.resize(local.value_count());
  const auto outer_of = [&](ValueId value) {
    if (!outer[value.index()].valid()) outer[value.index()] = graph_.add_constant({}, *local[value].data);
    return outer[value.index()];
  };
  for (const NodeId id : local.nodes_for(std::span(&root, 1))) {
    const ir::Node& node = local[id];
    if (outer[node.results.front().index()].valid()) continue;
    std::vector<ValueId> operands;
    for (const ValueId operand : node.operands) operands.push_back(outer_of(operand));
    outer[node.results.front().index()] = graph_.add(node.operation, std::move(operands));
  }
  return outer_of(root);
}

}  // namespace tautomer::optimize
