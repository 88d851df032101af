#include "search/judge.hpp"

#include <algorithm>
#include <ranges>

namespace tautomer::optimize {
namespace {

/// A fused group is broken up only to save over this share of it and of the other nodes touched.
constexpr double fusion_margin = 0.05;
/// Of the time, for a form that is no cheaper.
constexpr double least_share_without_flops = 0.15;
/// Tidying is refused only if it passes both.
constexpr double most_tidying_slowdown = 3;
constexpr double most_tidying_seconds = 3e-5;
/// What a form must save at the assumed sizes, if it is slower at others.
constexpr double assumed_flop_margin = 0.05;
constexpr double assumed_time_margin = 0.2;
/// Less is no reason for that, for breaking a fused group, or for a form that is no cheaper.
constexpr double least_saved_seconds = 1e-5;
/// A conditional takes about a third of this, and hides its branches from the run-time's own fusions.
constexpr double least_dispatched_seconds = 3e-5;
constexpr double least_dispatched_share = 0.2;

double seconds_saved(const Rivals& rivals, std::size_t point) {
  return rivals.time_before[point].total() - rivals.time_after[point].total();
}

bool is_slower_somewhere(const Rivals& rivals) {
  for (std::size_t point = 0; point < rivals.time_before.size(); ++point) {
    if (rivals.time_after[point].is_clearly_above(rivals.time_before[point])) return true;
  }
  return false;
}

bool is_far_slower(const Time& time, const Time& other) {
  return time.total() > std::max(most_tidying_slowdown * other.total(), other.total() + most_tidying_seconds);
}

/// Whether `after` only does without some of the work of `before`. A guess at open sizes is held against that only if
/// it shows a far slower kernel.
bool only_tidies(const Work& before, const Work& after, std::ptrdiff_t more_kernels, const CostModel& costs) {
  return more_kernels < 0 && after.operators <= before.operators && costs.typical()(after.flops - before.flops) == 0 &&
         costs.typical()(after.bytes - before.bytes) == 0 && !costs.is_settled(before.bytes);
}

/// For a target that chooses by cost. Only FLOPs may be bought with any time at all, so that no changes go in a circle.
bool gains_by_cost(const Rivals& rivals, const CostModel& costs, bool is_cheaper) {
  const Time& before = rivals.time_before.front();
  const Time& after = rivals.time_after.front();
  const bool saves_flops = costs.typical()(rivals.before.work.flops - rivals.after.work.flops) > 0;
  if (is_cheaper) return saves_flops || !before.is_surely_below(after);
  const auto pays_at = [&](std::size_t point) {
    return seconds_saved(rivals, point) > least_saved_seconds &&
           is_noticed(rivals.time_before[point].total(),
                      rivals.time_after[point].total() / (1 - least_share_without_flops));
  };
  // A guess at open sizes alone is no reason for more nodes.
  const bool only_grows = !saves_flops && rivals.after.work.operators > rivals.before.work.operators;
  const std::size_t points = only_grows ? rivals.time_before.size() : 1;
  return std::ranges::all_of(std::views::iota(std::size_t{0}, points), pays_at) && after.is_surely_below(before) &&
         costs.has_no_more_flops(rivals.before, rivals.after) &&
         (is_far_slower(before, after) ||
          !only_tidies(rivals.after.work, rivals.before.work, -rivals.more_kernels, costs));
}

bool is_worth_its_stake(const Rivals& rivals, const CostModel& costs) {
  if (!rivals.stake) return true;
  const SizePoint& typical = costs.typical();
  const bool saves_flops =
      typical(rivals.before.work.flops - rivals.after.work.flops) > fusion_margin * typical(rivals.stake->cost);
  if (rivals.time_before.empty()) return saves_flops;
  const double saved = seconds_saved(rivals, 0) - rivals.stake->penalty;
  if (saves_flops && !costs.target().chooses_by_time()) return saved > 0 || rivals.stake->penalty == 0;
  return saved > std::max(fusion_margin * rivals.stake->seconds, least_saved_seconds);
}

bool is_worth_assuming(const Rivals& rivals, const CostModel& costs) {
  const SizePoint& typical = costs.typical();
  const bool saves_flops = typical(rivals.before.work.flops - rivals.after.work.flops) >
                           assumed_flop_margin * typical(rivals.before.work.flops);
  return !rivals.is_slower_far_off || (saves_flops && !costs.target().chooses_by_time()) ||
         seconds_saved(rivals, 0) >
             std::max(assumed_time_margin * rivals.time_before.front().total(), least_saved_seconds);
}

}  // namespace

std::optional<Declined::Cause> objection(const Rivals& rivals, const CostModel& costs) {
  using enum Declined::Cause;
  if (!is_worth_its_stake(rivals, costs)) return fusion;
  const bool is_cheaper = costs.improves(rivals.before, rivals.after);
  // What the run-time would fuse by itself takes the same time in both forms.
  if (rivals.time_before.empty() || rivals.fuses == target::Fusing::on_load)
    return is_cheaper ? std::nullopt : std::optional(sizes);
  const bool by_time = costs.target().chooses_by_time();
  const Time& before = rivals.time_before.front();
  const Time& after = rivals.time_after.front();
  if (is_cheaper && !by_time && !is_far_slower(after, before) &&
      only_tidies(rivals.before.work, rivals.after.work, rivals.more_kernels, costs))
    return std::nullopt;
  // Kernels are timed alone. In a model, separate nodes lose more to the caches than one fused node does.
  const bool is_faster = rivals.fuses ? after.total() < before.total() : after.is_surely_below(before);
  const bool gains =
      by_time ? is_faster : gains_by_cost(rivals, costs, is_cheaper) || (is_cheaper && rivals.fuses.has_value());
  if (gains && !is_slower_somewhere(rivals) && is_worth_assuming(rivals, costs)) return std::nullopt;
  return is_cheaper ? time : sizes;
}

double saving_at(const Rivals& rivals, const CostModel& costs, std::span<const SizePoint> points, std::size_t index) {
  constexpr double picoseconds = 1e12;
  return costs.target().chooses_by_time() ? std::max(seconds_saved(rivals, index), 0.0) * picoseconds
                                          : points[index](rivals.before.total - rivals.after.total);
}

std::optional<ir::Size> dispatch_margin(const Rivals& rivals, const CostModel& costs,
                                        std::span<const SizePoint> points) {
  const ir::Comparison cheaper = costs.cheaper_when(rivals.before, rivals.after).front();
  const ir::Size margin = cheaper.right - cheaper.left;
  bool pays = false;
  bool is_always_cheaper = true;
  for (std::size_t point = 0; point < rivals.time_before.size(); ++point) {
    is_always_cheaper &= points[point](margin) > 0;
    if (points[point](margin) == 0) continue;
    if (rivals.time_after[point].is_clearly_above(rivals.time_before[point])) return std::nullopt;
    pays |= seconds_saved(rivals, point) >
            std::max(least_dispatched_seconds, least_dispatched_share * rivals.time_before[point].total());
  }
  return pays && !is_always_cheaper ? std::optional(margin) : std::nullopt;
}

}  // namespace tautomer::optimize
