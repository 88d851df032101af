#include "samples.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace tautomer::schedule {
namespace {

ir::Shape extents_of(std::span<const loop::Loop* const> loops) {
  ir::Shape extents;
  for (const loop::Loop* one : loops) extents.push_back(one->extent);
  return extents;
}

}  // namespace

std::size_t nearest(std::span<const std::int64_t> candidates, std::int64_t value) {
  const auto distance = [&](std::int64_t candidate) {
    const auto a = static_cast<double>(candidate);
    const auto b = static_cast<double>(value);
    return a > 0 && b > 0 ? std::abs(std::log(a / b)) : std::abs(a - b);
  };
  return static_cast<std::size_t>(std::ranges::min_element(candidates, {}, distance) - candidates.begin());
}

Decision factors_of(const loop::Size& extent, std::int64_t limit, std::int64_t step, std::int64_t preferred) {
  constexpr std::array<std::int64_t, 15> round{1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256};
  constexpr std::int64_t highest_limit = 4096;
  const std::int64_t length = extent.constant_part();
  Decision decision;
  for (const std::int64_t multiple : {std::max<std::int64_t>(step, 1), std::int64_t{1}}) {
    for (std::int64_t factor = multiple; factor <= std::clamp<std::int64_t>(limit, 1, highest_limit);
         factor += multiple) {
      const bool is_round = std::ranges::count(round, factor) != 0;
      const std::int64_t overshoot = (factor - (length % factor)) % factor;
      const bool fits =
          factor <= std::max<std::int64_t>(length, 1) && (overshoot == 0 || (is_round && overshoot <= length / 8));
      if (extent.is_constant() ? fits : is_round) decision.candidates.push_back(factor);
    }
    if (!decision.candidates.empty()) break;
  }
  decision.chosen = nearest(decision.candidates, preferred);
  return decision;
}

Decision locations_of(const Schedule& schedule, const std::string& block) {
  constexpr double least_inner_work = 16;
  constexpr double most_repeated = 1.1;
  const Program& program = schedule.program();
  Decision decision;
  if (can_inline(program, block)) decision.candidates.push_back(inlined_location);
  decision.chosen = decision.candidates.size();
  decision.candidates.push_back(unchanged_location);
  const std::vector<loop::Site> consumers = consumers_of(program, block);
  if (consumers.empty()) return decision;

  const loop::Site& first = consumers.front();
  std::size_t end = first.loops.size();
  while (end > 0 && first.block->reduces_over(first.loops[end - 1]->name)) --end;
  bool is_promising = true;
  for (std::size_t depth = 0; depth < std::min(end, common_depth(consumers)); ++depth) {
    const loop::Loop& at = *first.loops[depth];
    const std::optional<loop::Window> window = at.extent == 1 ? std::nullopt : window_at(program, block, at.name);
    if (!window) continue;
    decision.candidates.push_back(static_cast<std::int64_t>(depth));
    const auto inner_work = [&](const loop::Site& site) {
      return schedule.typical(extents_of(std::span(site.loops).subspan(depth + 1)));
    };
    // A loop that holds several blocks has lost nothing more by another.
    const bool keeps_vectors = at.body.size() > 1 || inner_work(first) >= least_inner_work;
    const double computed =
        schedule.typical(extents_of(std::span(first.loops).first(depth + 1))) * schedule.typical(window->shape);
    is_promising &= keeps_vectors && !first.block->reduces_over(at.name) &&
                    computed <= most_repeated * schedule.typical(program.buffer(block).type.shape);
    if (is_promising) decision.chosen = decision.candidates.size() - 1;
  }
  return decision;
}

}  // namespace tautomer::schedule
