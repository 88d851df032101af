#pragma once

#include <span>
#include <vector>

#include "analysis/cost.hpp"

namespace tautomer::optimize {

/// Follows a graph through its changes, and books in `Report::side_savings` all that no rewrite claims. Each call
/// takes the graph as it is after one pass.
class Ledger {
 public:
  /// `report` must outlive it.
  Ledger(const GraphInfo& info, Report& report);

  void record_clean_up(const GraphInfo& info);
  /// `removed` are the nodes that the report's new rewrites do without.
  void record_rewrites(const GraphInfo& info, std::span<const NodeId> removed);
  void record_dispatch(const GraphInfo& info);

 private:
  /// A node runs, or waits to be folded, or is dead.
  enum class State : std::uint8_t { dead, known, runs };

  static std::vector<State> states_in(const GraphInfo& info);
  /// Books each node whose state has changed in the account that `account_of` gives for it.
  template <class AccountOf>
  void record(const GraphInfo& info, const AccountOf& account_of);

  Report& report_;
  /// The nodes that were there at the start have the lowest ids.
  std::size_t original_count_;
  std::vector<State> states_;
  std::size_t rewrites_seen_ = 0;
};

}  // namespace tautomer::optimize
