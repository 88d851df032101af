#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "search/cache.hpp"
#include "search/verify.hpp"

namespace tautomer::optimize {

/// Checks accepted changes on several threads, and remembers the results: equal regions share a change, and one that
/// fails may come up again.
class Verifier {
 public:
  /// All must outlive it.
  Verifier(const ir::Graph& graph, ConstantFacts& constants, ThreadPool& threads, const Stop& stop)
      : graph_(graph), constants_(constants), threads_(threads), stop_(stop) {}

  /// One result for each change of each region that `is_made(making)`, in their order.
  std::vector<CheckResult> verify(std::span<const SearchedRegion> regions, Making making);

 private:
  /// The checks of one change in one region.
  struct Checks {
    const SearchedRegion* region = nullptr;
    const Change* change = nullptr;
    std::vector<double> range_ends;
    CheckResult* values = nullptr;
    CheckResult* rounding = nullptr;
    /// Whether they are still to be run, and by this entry.
    bool runs_values = false;
    bool runs_rounding = false;
  };

  Checks plan(const SearchedRegion& region, const Change& change);
  void run(const Checks& checks, std::size_t most_probes, const Stop& stop) const;
  void add_range_ends(ValueId value, std::vector<double>& ends) const;

  const ir::Graph& graph_;
  ConstantFacts& constants_;
  ThreadPool& threads_;
  const Stop& stop_;
  /// By the change, and the constant that each of its inputs is, if any.
  std::map<std::pair<const Change*, std::vector<ValueId>>, CheckResult> values_;
  /// By the change, the rough magnitude of each weight, and the ends of the inputs' ranges.
  std::map<std::tuple<const Change*, std::vector<int>, std::vector<double>>, CheckResult> rounding_;
};

}  // namespace tautomer::optimize
