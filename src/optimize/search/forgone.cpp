#include "search/forgone.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tautomer::optimize {
namespace {

/// This search changes nothing, so it should take little of the time.
constexpr std::size_t explaining_budget = 128;

}  // namespace

void log_forgone_changes(GraphFacts facts, const Partitioning& how, SearchCache& searches, ChangeLog& log) {
  const ir::Graph& graph = facts.info.graph();
  const Guards guards = facts.guards;
  const auto hazard_of = [&](NodeId node) {
    const Guard& guard = guards[graph[node].results.front().index()];
    return guard.is_exact() ? guard.exact : guard.fence;
  };
  const auto is_guarded = [&](NodeId node) { return hazard_of(node) != Hazard::none; };
  if (std::ranges::none_of(facts.info.order(),
                           [&](NodeId node) { return facts.info.inferred(node) != nullptr && is_guarded(node); })) {
    return;
  }
  for (Guard& guard : facts.guards) guard = {.laws = guard.laws};
  std::vector<Region> regions = partition_graph(facts.info, facts.fusions, facts.guards, how);
  std::erase_if(regions, [&](const Region& region) { return std::ranges::none_of(region, is_guarded); });
  for (const SearchedRegion& region : searches.search(regions, facts, 0, explaining_budget)) {
    for (const Change& change : region.result->changes) {
      const std::vector<NodeId> removed = log.removed_nodes(region, change);
      const auto guarded = std::ranges::find_if(removed, is_guarded);
      if (change.declined || guarded == removed.end()) continue;
      const std::string& name = display_name(graph, *guarded);
      log.declined(region, change, Declined::Cause::numerics,
                   fmt::format("{} {}", name.empty() ? "a " + graph[*guarded].operation.name() : quote(name),
                               describe(hazard_of(*guarded))));
    }
  }
}

}  // namespace tautomer::optimize
