#include "report/outlook.hpp"

#include <algorithm>

#include "analysis/time.hpp"

namespace tautomer::optimize {

Outlook outlook_of(const GraphInfo& info, const Work& work, const CostModel& costs, Recognizer& recognizer) {
  const target::Target& target = costs.target();
  std::vector<SizePoint> points;
  for (const ir::SizeValues& sizes : costs.departures()) points.push_back(costs.point_with(sizes));
  Outlook outlook;
  if (!points.empty() && !target.chooses_by_time()) {
    const ir::Size total = costs.cost(info, info.order()).total;
    for (const SizePoint& point : points) outlook.costs.push_back(point(total));
  }
  if (target.profile() == nullptr) return outlook;
  const Timer timer(target, info);
  if (!points.empty()) {
    for (const Time& time : timer.times(info.order(), points)) outlook.times.push_back(time.total());
  }
  if (!costs.is_settled(work.flops)) return outlook;
  outlook.seconds = timer.time(info.order(), costs.typical()).total();
  FusedGroups fusions(info, costs, recognizer);
  for (std::size_t group = 0; group < fusions.all().size(); ++group) {
    const Spelling& spelling = *fusions.all()[group].spelling;
    if (spelling.fusing == target::Fusing::on_load)
      *outlook.seconds += spelling.fused_seconds - fusions.stake(group).seconds;
  }
  return outlook;
}

std::vector<Regret> regrets_between(const Outlook& before, const Outlook& after, const CostModel& costs) {
  constexpr double least_factor = 1.1;
  std::vector<Regret> regrets;
  const std::vector<ir::SizeValues> departures = costs.departures();
  for (std::size_t at = 0; at < departures.size(); ++at) {
    double factor = 0;
    for (const auto measure : {&Outlook::times, &Outlook::costs}) {
      if (!(before.*measure).empty() && (before.*measure)[at] > 0)
        factor = std::max(factor, (after.*measure)[at] / (before.*measure)[at]);
    }
    if (factor > least_factor) regrets.push_back({departures[at], factor});
  }
  std::ranges::stable_sort(regrets, std::greater(), &Regret::factor);
  return regrets;
}

}  // namespace tautomer::optimize
