#include "search/change_log.hpp"

#include <fmt/core.h>

namespace tautomer::optimize {

std::vector<NodeId> ChangeLog::removed_nodes(const SearchedRegion& region, const Change& change) const {
  const std::vector<ValueId>& outer = region.placement.values;
  std::vector<NodeId> removed;
  for (const NodeId node : change.removed) {
    const ValueId result = region.result->graph[node].results.front();
    if (result.index() < outer.size()) removed.push_back(graph_[outer[result.index()]].producer);
  }
  return removed;
}

Rewrite ChangeLog::describe(const SearchedRegion& region, const Change& change) const {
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

void ChangeLog::applied(const SearchedRegion& region, const Change& change, const std::string& doubt) {
  const Rewrite& rewrite = report_.applied.emplace_back(describe(region, change));
  if (doubt.empty()) return;
  report_.warnings.push_back(fmt::format("a rewrite at {} rests on its proof alone, since {}",
                                         quote(rewrite.nodes.empty() ? "" : rewrite.nodes.back()), doubt));
}

void ChangeLog::declined(const SearchedRegion& region, const Change& change, Declined::Cause cause,
                         std::string detail) {
  const auto [entry, is_new] = declined_.try_emplace(removed_nodes(region, change));
  if (!is_new) return;
  entry->second = {.rewrite = describe(region, change), .cause = cause, .detail = std::move(detail)};
  if (cause == Declined::Cause::sizes) entry->second.cheaper_when = costs_.cheaper_when(change.before, change.after);
}

void ChangeLog::forget_declined(bool failed_checks_too) {
  std::erase_if(declined_,
                [&](const auto& entry) { return failed_checks_too || entry.second.cause != Declined::Cause::check; });
}

void ChangeLog::finish() {
  for (auto& entry : declined_) report_.declined.push_back(std::move(entry.second));
  declined_.clear();
}

}  // namespace tautomer::optimize
