#pragma once

#include <map>
#include <utility>
#include <vector>

#include "search/cache.hpp"
#include "search/verify.hpp"

namespace tautomer::optimize {

/// Verifies the changes that searches accepted, adds their nodes to the graph, and reports on all changes.
class ChangeApplier {
 public:
  /// All must outlive it.
  ChangeApplier(ir::Graph& graph, const CostModel& costs, Report& report)
      : graph_(graph), costs_(costs), report_(report) {}

  /// Returns the replacements that put the new nodes to use. The caller makes them, once all regions are done.
  Replacements apply(const SearchedRegion& region);

  /// The changes declined since the last call, each once.
  std::vector<Declined> take_declined();

 private:
  std::vector<NodeId> removed_nodes(const SearchedRegion& region, const Change& change) const;
  Rewrite describe(const SearchedRegion& region, const Change& change) const;
  void decline(const SearchedRegion& region, const Change& change, Declined::Cause cause, std::string detail = {});
  bool verify(const SearchedRegion& region, const Change& change);
  ValueId copy_in(const ir::Graph& local, ValueId root, std::vector<ValueId>& outer);

  ir::Graph& graph_;
  const CostModel& costs_;
  Report& report_;
  /// By the change, and the constant that each of its inputs is, if any. A change that fails comes up in each round.
  std::map<std::pair<const Change*, std::vector<ValueId>>, CheckResult> checks_;
  /// By the nodes that would go.
  std::map<std::vector<NodeId>, Declined> declined_;
};

}  // namespace tautomer::optimize
