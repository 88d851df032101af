#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "search/search.hpp"
#include "tautomer/support/parallel.hpp"

namespace tautomer::optimize {

/// A region of the graph, and what the search of its outline found.
struct SearchedRegion {
  Placement placement;
  const SearchResult* result = nullptr;
};

/// Searches regions on several threads. Those with one key are searched once, in whichever round they appear.
class SearchCache {
 public:
  /// All must outlive it. Searches that fail are noted in `report`.
  SearchCache(const Rules& rules, const CostModel& costs, const Options& options, rewrite::Vocabulary& vocabulary,
              ThreadPool& threads, Report& report);

  /// Each region gets a budget, up to `most_budget`, that shrinks with the number of different ones. None is searched
  /// if that would be under `least_budget`. Results last as long as the cache.
  std::vector<SearchedRegion> search(const std::vector<Region>& regions, GraphFacts& facts, std::size_t least_budget,
                                     std::size_t most_budget = SIZE_MAX);
  /// Searches each group for the best way to write its fused operator.
  std::vector<SearchedRegion> search(std::span<const Recognized* const> groups, GraphFacts& facts);

 private:
  struct Job {
    Outline outline;
    SearchResult* result;
    /// A node of the region, for messages.
    std::string name;
    /// Why the search failed, if it did.
    std::string failure;
    bool overflowed = false;
  };

  void run(Job& job, std::size_t budget) const;
  void fill_results(std::vector<SearchedRegion>& searched, GraphFacts& facts, std::size_t budget);

  const Rules& rules_;
  const CostModel& costs_;
  const Options& options_;
  rewrite::Vocabulary& vocabulary_;
  ThreadPool& threads_;
  Report& report_;
  std::unordered_map<std::u32string, SearchResult> results_;
};

}  // namespace tautomer::optimize
