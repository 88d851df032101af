#include "search/change_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "report/effect.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::optimize {

namespace {

std::string describe_slowdown(const Rivals& rivals) {
  double worst = 0;
  for (std::size_t point = 0; point < rivals.time_before.size(); ++point) {
    if (rivals.time_after[point].is_clearly_above(rivals.time_before[point]))
      worst = std::max(worst, rivals.time_after[point].total() / rivals.time_before[point].total());
  }
  return worst == 0 ? "it is not surely faster" : fmt::format("it would take up to {:.2g} times as long", worst);
}

std::string describe_largest(const ir::Graph& graph, const SizePoint& point) {
  const auto type_of = [&](std::size_t index) -> const ir::Type& { return graph[ValueId(index)].type; };
  const std::size_t largest = std::ranges::max(std::views::iota(std::size_t{0}, graph.value_count()), {},
                                               [&](std::size_t index) { return point.bytes(type_of(index)); });
  return "it needs a tensor of " + to_string(type_of(largest));
}

}  // namespace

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
  Rewrite rewrite{{}, change.costs.before.work, change.costs.after.work, explanation.rules, explanation.trace};
  for (const ValueId origin : explanation.origins) {
    rewrite.value_names.push_back(origin.valid() ? graph_[region.placement.values[origin.index()]].name : "");
  }
  const std::vector<NodeId> removed = removed_nodes(region, change);
  rewrite.effect = describe_effect(graph_, removed, rewrite);
  if (!change.costs.time_before.empty())
    rewrite.seconds_saved = change.costs.time_before.front().total() - change.costs.time_after.front().total();
  for (const NodeId node : removed) {
    if (const std::string& name = display_name(graph_, node); !name.empty()) rewrite.nodes.push_back(name);
  }
  return rewrite;
}

void ChangeLog::applied(const SearchedRegion& region, const Change& change, const std::string& doubt) {
  Rewrite& rewrite = report_.applied.emplace_back(describe(region, change));
  rewrite.tested_rules = change.explanation.tested;
  if (change.declined) rewrite.dispatched_when = costs_.cheaper_when(change.costs.before, change.costs.after);
  if (doubt.empty()) return;
  report_.warnings.push_back(fmt::format("a rewrite at {} rests on its {} alone, since {}",
                                         quote(rewrite.nodes.empty() ? "" : rewrite.nodes.back()),
                                         rewrite.tested_rules.empty() ? "proof" : "rules", doubt));
}

void ChangeLog::declined(const SearchedRegion& region, const Change& change, Declined::Cause cause,
                         std::string detail) {
  const auto [entry, is_new] = declined_.try_emplace(removed_nodes(region, change));
  if (!is_new) return;
  entry->second = {.rewrite = describe(region, change),
                   .cause = cause,
                   .detail = std::move(detail),
                   .cost_before = change.costs.before.total,
                   .cost_after = change.costs.after.total};
  if (cause == Declined::Cause::fusion) {
    const std::set<std::string>& operators = change.costs.stake->operators;
    entry->second.detail = "it would keep a run-time from fusing " + listed({operators.begin(), operators.end()});
  }
  if (cause == Declined::Cause::sizes)
    entry->second.cheaper_when = costs_.cheaper_when(change.costs.before, change.costs.after);
  if (cause == Declined::Cause::time) entry->second.detail = describe_slowdown(change.costs);
  if (cause == Declined::Cause::memory) entry->second.detail = describe_largest(region.result->graph, costs_.typical());
}

void ChangeLog::forget_declined(bool failed_checks_too) {
  std::erase_if(declined_,
                [&](const auto& entry) { return failed_checks_too || entry.second.cause != Declined::Cause::check; });
}

void ChangeLog::forget_outdated() {
  std::vector<bool> is_live(graph_.node_count());
  for (const NodeId node : graph_.live_nodes()) is_live[node.index()] = true;
  std::erase_if(declined_, [&](const auto& entry) {
    return !std::ranges::all_of(entry.first, [&](NodeId node) { return is_live[node.index()]; });
  });
}

void ChangeLog::finish(const std::map<std::string, RuleText>& texts) {
  for (auto& entry : declined_) report_.declined.push_back(std::move(entry.second));
  declined_.clear();
  const auto add_texts = [&](const Rewrite& rewrite) {
    for (const std::string& rule : rewrite.rules) report_.rule_texts.emplace(rule, texts.at(rule));
  };
  std::ranges::for_each(report_.applied, add_texts);
  std::ranges::for_each(report_.declined, add_texts, &Declined::rewrite);
}

}  // namespace tautomer::optimize
