#include "search/cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace tautomer::optimize {
namespace {

/// The e-nodes that the rules may add to one region, and to all different regions of one partition together.
constexpr std::size_t region_budget = 1500;
constexpr std::size_t smallest_region_budget = 24;
constexpr std::size_t total_budget = 48'000;
/// Halves as the regions double, so that a large graph takes time in proportion to its size.
std::size_t budget_for(std::size_t regions) {
  std::size_t budget = region_budget;
  while (budget > smallest_region_budget && budget * regions > total_budget) budget /= 2;
  return budget;
}

}  // namespace

SearchCache::SearchCache(const Rules& rules, const CostModel& costs, const Options& options,
                         rewrite::Vocabulary& vocabulary, ThreadPool& threads, Report& report)
    : rules_(rules), costs_(costs), options_(options), vocabulary_(vocabulary), threads_(threads), report_(report) {}

void SearchCache::run(Job& job, std::size_t budget) const {
  if (options_.stop.requested()) return;
  try {
    *job.result = search_outline(job.outline, rules_, costs_, budget, options_);
  } catch (const Overflow& overflow) {
    job.failure = overflow.what();
    job.overflowed = true;
  } catch (const Error& error) {
    job.failure = error.what();
  }
}

std::vector<SearchedRegion> SearchCache::search(const std::vector<Region>& regions, GraphFacts& facts,
                                                std::size_t least_budget, std::size_t most_budget) {
  std::vector<SearchedRegion> searched;
  std::set<std::u32string_view> distinct;
  for (const Region& region : regions) searched.push_back({place_region(region, facts, vocabulary_)});
  for (const SearchedRegion& region : searched) distinct.insert(region.placement.key);
  const std::size_t budget = std::min(budget_for(distinct.size()), most_budget);
  if (budget < least_budget) return {};
  fill_results(searched, facts, budget);
  return searched;
}

std::vector<SearchedRegion> SearchCache::search(std::span<const Recognized* const> groups, GraphFacts& facts) {
  std::vector<SearchedRegion> searched;
  for (const Recognized* group : groups) searched.push_back({place_fusion(*group, facts, vocabulary_)});
  fill_results(searched, facts, region_budget);
  return searched;
}

void SearchCache::fill_results(std::vector<SearchedRegion>& searched, GraphFacts& facts, std::size_t budget) {
  const ir::Graph& graph = facts.info.graph();
  std::vector<Job> jobs;
  for (auto& [placement, result] : searched) {
    const auto [entry, is_new] = results_.try_emplace(placement.key + static_cast<char32_t>(budget));
    result = &entry->second;
    if (!is_new) continue;
    jobs.push_back({outline_region(placement, facts, vocabulary_.ranges()), &entry->second,
                    display_name(graph, graph[placement.values.back()].producer)});
  }
  if (options_.progress && !jobs.empty()) {
    options_.progress(fmt::format("{} rewrites so far; searching {} regions", report_.applied.size(), jobs.size()));
  }
  threads_.for_each(jobs.size(), [&](std::size_t index) { run(jobs[index], budget); });
  for (const Job& job : jobs) {
    if (job.failure.empty()) continue;
    // Where a cost overflows nothing can be proved cheaper, so that search is as complete as it can be.
    report_.finished &= job.overflowed;
    std::string warning = fmt::format("left the region at {} as it is: {}", quote(job.name), job.failure);
    if (std::ranges::count(report_.warnings, warning) == 0) report_.warnings.push_back(std::move(warning));
  }
}

}  // namespace tautomer::optimize
