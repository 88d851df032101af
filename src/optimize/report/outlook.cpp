#include "report/outlook.hpp"

#include <algorithm>

#include "analysis/time.hpp"

namespace tautomer::optimize {

Outlook outlook_of(const GraphInfo& info, const Work& work, const CostModel& costs, Recognizer& recognizer,
                   const ir::SizeValues& example) {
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
  const SizePoint point({example.begin(), example.end()});
  double seconds = timer.time(info.order(), point).total();
  FusedGroups fusions(info, costs, recognizer);
  for (std::size_t at = 0; at < fusions.all().size(); ++at) {
    const Recognized& group = fusions.all()[at];
    if (group.spelling->fusing != target::Fusing::on_load) continue;
    // What fusing gains is known at the typical sizes, and is taken to be the same share at others.
    const double unfused = fusions.stake(at).seconds;
    if (unfused > 0)
      seconds -= (1 - (group.spelling->fused_seconds / unfused)) * timer.time(fusions.nodes_of(at), point).total();
  }
  outlook.example_seconds = seconds;
  if (costs.is_settled(work.flops) && costs.is_settled(work.bytes)) outlook.seconds = seconds;
  return outlook;
}

void count_unmodelled(const GraphInfo& info, Report& report) {
  for (const NodeId id : info.order()) {
    const ir::Node& node = info.graph()[id];
    if (!node.operation.is_opaque() || !node.charged || !info.is_run_time(id) || node.operands.empty()) continue;
    const std::string& label = node.operation.text("label");
    if (label == ir::dispatch_label || (node.facts && node.facts->only_forwards)) continue;
    ++report.unmodelled[label];
    if (!node.facts) ++report.uncounted[label];
  }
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
