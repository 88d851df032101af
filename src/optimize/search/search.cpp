#include "search/search.hpp"

#include <algorithm>

#include "search/extract.hpp"

namespace tautomer::optimize {
namespace {

/// A region with a smaller budget is one of very many, and is tried at its largest and smallest sizes alone.
constexpr std::size_t least_budget_for_all_points = 64;

/// A small region has few useful forms, and would spend a large budget on ever longer ones.
constexpr std::size_t budget_for_each_node = 120;

/// Ranks candidates: by what they save, or failing that by what they would save.
std::pair<double, double> merit(const std::vector<Change>& changes, const SizePoint& typical) {
  std::pair<double, double> saved;
  for (const Change& change : changes) {
    (change.declined ? saved.second : saved.first) += 1 + typical(change.before.total - change.after.total);
  }
  return saved;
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
  for (const SizePoint& point : points) {
    Candidate candidate = extractor.cheapest(point, points.front());
    if (candidate.replacements.empty()) continue;
    std::vector<Change> changes =
        accept_changes(outline, candidate.graph, candidate.replacements, costs, point, saturated.vocabulary);
    if (merit(changes, points.front()) > merit(best.changes, points.front())) {
      best = {std::move(candidate.graph), std::move(changes)};
      best_scalars = std::move(candidate.scalars);
    }
  }
  if (best.changes.empty()) return best;
  std::vector<Replacements> rewrites;
  for (const Change& change : best.changes) rewrites.push_back(change.replacements);
  std::vector<Explanation> explanations =
      explain(rewrites, {best.graph, saturated.graph, saturated.classes, best_scalars}, rules.compiled());
  for (std::size_t i = 0; i < explanations.size(); ++i) best.changes[i].explanation = std::move(explanations[i]);
  return best;
}

}  // namespace tautomer::optimize
