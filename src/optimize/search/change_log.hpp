#pragma once

#include <map>
#include <string>
#include <vector>

#include "search/cache.hpp"

namespace tautomer::optimize {

/// Puts changes into the report, under the graph's names.
class ChangeLog {
 public:
  /// All must outlive it.
  ChangeLog(const ir::Graph& graph, const CostModel& costs, Report& report)
      : graph_(graph), costs_(costs), report_(report) {}

  /// The nodes of the graph that a change does without.
  std::vector<NodeId> removed_nodes(const SearchedRegion& region, const Change& change) const;

  /// `doubt` says why it was not checked, if it was not.
  void applied(const SearchedRegion& region, const Change& change, const std::string& doubt);
  /// Only the first change that would remove some nodes is kept.
  void declined(const SearchedRegion& region, const Change& change, Declined::Cause cause, std::string detail = {});

  /// Each round finds again what it declines, except for what failed a check: the guards then keep that away.
  void forget_declined(bool failed_checks_too);
  /// Forgets those that would remove a node which the graph has lost since.
  void forget_outdated();
  /// Moves the declined changes to the report, and gives it those of `texts` that it needs.
  void finish(const std::map<std::string, RuleText>& texts);

 private:
  Rewrite describe(const SearchedRegion& region, const Change& change) const;

  const ir::Graph& graph_;
  const CostModel& costs_;
  Report& report_;
  std::map<std::vector<NodeId>, Declined> declined_;
};

}  // namespace tautomer::optimize
