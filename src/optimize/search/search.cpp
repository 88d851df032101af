#include "search/search.hpp"

#include <algorithm>
#include <array>

#include "search/extract.hpp"

namespace tautomer::optimize {
namespace {

/// A region with a smaller budget is one of very many, and is tried at its largest and smallest sizes alone.
constexpr std::size_t least_budget_for_all_points = 64;

/// A small region has few useful forms, and would spend a large budget on ever longer ones.
constexpr std::size_t budget_for_each_node = 120;

/// Makes time decide only among forms of about the same cost.
constexpr double cost_before_time = 100;

/// Ranks candidates: by what they save, or failing that by what they could save under a conditional, or would save.
std::array<double, 3> merit(const std::vector<Change>& changes, const CostModel& costs,
                            std::span<const SizePoint> points) {
  std::array<double, 3> saved{};
  for (const Change& change : changes) {
    saved[change.declined ? 2 : 0] += 1 + saving_at(change.costs, costs, points, 0);
    for (std::size_t point = 0; change.dispatch_margin && point < points.size(); ++point) {
      saved[1] += saving_at(change.costs, costs, points, point);
    }
  }
  return saved;
}

/// The typical seconds before and after the changes that are accepted.
std::pair<double, double> seconds_of(const std::vector<Change>& changes) {
  std::pair<double, double> seconds;
  for (const Change& change : changes) {
    if (change.declined || change.costs.time_before.empty()) continue;
    seconds.first += change.costs.time_before.front().total();
    seconds.second += change.costs.time_after.front().total();
  }
  return seconds;
}

bool rests_on_assumption(const std::vector<Change>& changes) {
  return std::ranges::any_of(changes,
                             [](const Change& change) { return !change.declined && change.costs.is_slower_far_off; });
}

/// A candidate that is safe at other sizes comes first, and then one that is clearly faster. What the other saves can
/// follow in the next round, if it is still a gain.
bool is_better(const std::vector<Change>& a, const std::vector<Change>& b, const CostModel& costs,
               std::span<const SizePoint> points) {
  const auto [a_before, a_after] = seconds_of(a);
  const auto [b_before, b_after] = seconds_of(b);
  if (a_before > 0 && b_before > 0 && rests_on_assumption(a) != rests_on_assumption(b)) return rests_on_assumption(b);
  const double touched = std::max(a_before, b_before);
  const double a_left = touched - a_before + a_after;
  const double b_left = touched - b_before + b_after;
  if (a_before > 0 && b_before > 0 && is_noticed(std::max(a_left, b_left), std::min(a_left, b_left)))
    return a_left < b_left;
  return merit(a, costs, points) > merit(b, costs, points);
}

/// Declines what only the lack of a memory limit has found. A conditional may still take a form where it is small.
void hold_back_oversized(SearchResult& result, const Outline& outline, const MemoryLimit& memory,
                         std::span<const SizePoint> points) {
  const auto fits_at = [&](const SizePoint& point) {
    for (std::size_t index = outline.graph.value_count(); index < result.graph.value_count(); ++index) {
      if (!memory.allows(result.graph[ValueId(index)].type.shape, point)) return false;
    }
    return true;
  };
  for (Change& change : result.changes) {
    change.declined = change.declined.value_or(Declined::Cause::memory);
    for (const SizePoint& point : points) {
      if (change.dispatch_margin && point(*change.dispatch_margin) > 0 && !fits_at(point))
        change.dispatch_margin.reset();
    }
  }
}

}  // namespace

SearchResult search_outline(const Outline& outline, const Rules& rules, const CostModel& costs, std::size_t budget,
                            const Options& options) {
  std::vector<SizePoint> points = costs.sample_points(size_names(outline.graph));
  if (budget < least_budget_for_all_points && points.size() > 2) points.erase(points.begin() + 1, points.end() - 1);
  budget = std::min(budget, budget_for_each_node * outline.graph.node_count());
  SaturatedRegion saturated(outline, rules.compiled(), costs, points, budget, options.stop);
  RegionExtractor extractor(outline, saturated, costs.target(), options);
  SearchResult best;
  NewScalars best_scalars;
  bool is_any_slower_far_off = false;
  bool is_any_refused_by_time = false;
  const auto consider = [&](Candidate candidate, std::size_t point) {
    if (candidate.replacements.empty()) return;
    std::vector<Change> changes =
        accept_changes(outline, candidate.graph, candidate.replacements, costs, points, point, saturated.vocabulary);
    for (const Change& change : changes) {
      is_any_slower_far_off |= change.costs.is_slower_far_off;
      is_any_refused_by_time |= change.declined == Declined::Cause::time;
    }
    if (is_better(changes, best.changes, costs, points)) {
      best = {std::move(candidate.graph), std::move(changes)};
      best_scalars = std::move(candidate.scalars);
    }
  };
  for (std::size_t point = 0; point < points.size(); ++point)
    consider(extractor.cheapest(points[point], points.front()), point);
  if (costs.target().profile() != nullptr) consider(extractor.fastest(points.front()), 0);
  if (is_any_refused_by_time && !costs.target().chooses_by_time())
    consider(extractor.fastest(points.front(), cost_before_time), 0);
  if (costs.far() && is_any_slower_far_off) consider(extractor.fastest(*costs.far()), 0);
  if (saturated.has_oversized && std::ranges::all_of(best.changes, &Change::is_declined)) {
    RegionExtractor unlimited(outline, saturated, costs.target(), options, true);
    for (std::size_t point = 0; point < points.size(); ++point)
      consider(unlimited.cheapest(points[point], points.front()), point);
    hold_back_oversized(best, outline, saturated.memory, points);
  }
  if (best.changes.empty()) return best;
  std::vector<Replacements> rewrites;
  std::vector<bool> may_be_made;
  for (const Change& change : best.changes) {
    rewrites.push_back(change.replacements);
    may_be_made.push_back(!change.declined || change.dispatch_margin);
  }
  std::vector<Explanation> explanations =
      explain(rewrites, may_be_made, {best.graph, saturated.graph, saturated.classes, best_scalars}, rules.compiled());
  for (std::size_t i = 0; i < explanations.size(); ++i) best.changes[i].explanation = std::move(explanations[i]);
  return best;
}

}  // namespace tautomer::optimize
