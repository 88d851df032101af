#include "search/verifier.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace tautomer::optimize {
namespace {

/// The hard probes of one round, shared out among its different changes. This keeps large graphs linear.
constexpr std::size_t probe_budget = 10'000;
constexpr std::size_t fewest_probes = 2;

/// After a stop, what the search has found gets this long for its checks.
constexpr double grace_seconds = 0.5;

/// Weights within a factor of about 256 round alike.
int magnitude_class(const ConstantProfile& profile) {
  const double magnitude = profile.magnitude();
  return magnitude > 0 && std::isfinite(magnitude) ? static_cast<int>(std::lround(std::log2(magnitude) / 8)) : 1000;
}

}  // namespace

/// An elementwise operator that saturates shows where, given huge operands.
void Verifier::add_range_ends(ValueId value, std::vector<double>& ends) const {
  const NodeId producer = graph_[value].producer;
  if (!producer.valid() || !is_float(graph_[value].type.element)) return;
  const ir::Node& node = graph_[producer];
  const auto is_scalar = [&](ValueId operand) { return graph_[operand].data && graph_[operand].type.rank() == 0; };
  if (node.operation.is_opaque() || node.operands.empty() || graph_[node.operands.front()].type != graph_[value].type ||
      !std::ranges::all_of(std::span(node.operands).subspan(1), is_scalar)) {
    return;
  }
  constexpr double huge = 1e30;
  std::vector operands{ir::Tensor::of_reals(graph_[value].type.element, {2}, std::array{-huge, huge})};
  for (const ValueId operand : std::span(node.operands).subspan(1)) operands.push_back(*graph_[operand].data);
  try {
    const ir::Tensor result = eval::evaluate(node.operation, operands);
    for (std::size_t i = 0; i < result.element_count(); ++i) {
      const double end = result.real_at(i);
      if (std::abs(end) < std::sqrt(huge) && std::ranges::count(ends, end) == 0) ends.push_back(end);
    }
  } catch (const Error&) {  // It is not elementwise.
  }
}

Verifier::Checks Verifier::plan(const SearchedRegion& region, const Change& change) {
  Checks checks{&region, &change};
  std::vector<ValueId> weights;
  std::vector<int> magnitudes;
  for (const ValueId input : region.result->graph.inputs()) {
    const ValueId value = region.placement.values[input.index()];
    weights.push_back(graph_[value].data ? value : ValueId());
    if (graph_[value].data) magnitudes.push_back(magnitude_class(constants_.profile(graph_, value)));
    add_range_ends(value, checks.range_ends);
  }
  const auto values = values_.try_emplace({&change, std::move(weights)});
  const auto rounding = rounding_.try_emplace({&change, std::move(magnitudes), checks.range_ends});
  checks.values = &values.first->second;
  checks.rounding = &rounding.first->second;
  checks.runs_values = values.second;
  checks.runs_rounding = rounding.second;
  return checks;
}

void Verifier::run(const Checks& checks, std::size_t most_probes, const Stop& stop) const {
  if (!checks.runs_values && !checks.runs_rounding) return;
  const ir::Graph& local = checks.region->result->graph;
  eval::Bindings weights;
  for (const ValueId input : local.inputs()) {
    const std::optional<ir::Tensor>& data = graph_[checks.region->placement.values[input.index()]].data;
    if (data) weights.emplace(input, *data);
  }
  const Trial trial = Trial::of(local, checks.change->replacements, weights);
  if (checks.runs_values) *checks.values = check_values(trial, stop);
  if (checks.runs_rounding) *checks.rounding = check_rounding(trial, checks.range_ends, most_probes, stop);
}

std::vector<CheckResult> Verifier::verify(std::span<const SearchedRegion> regions, Making making) {
  std::vector<Checks> all;
  for (const SearchedRegion& region : regions) {
    for (const Change& change : region.result->changes) {
      if (change.is_made(making)) all.push_back(plan(region, change));
    }
  }
  const auto different = static_cast<std::size_t>(std::ranges::count_if(all, &Checks::runs_rounding));
  const std::size_t most_probes = std::max(fewest_probes, probe_budget / (different + 1));
  const Stop stop = stop_.requested() ? Stop(grace_seconds) : stop_;
  threads_.for_each(all.size(), [&](std::size_t index) { run(all[index], most_probes, stop); });

  std::vector<CheckResult> results;
  for (const Checks& checks : all) {
    const auto rules_out = [](const CheckResult* result) {
      return result->verdict == CheckResult::Verdict::differs || result->verdict == CheckResult::Verdict::stopped;
    };
    const bool values_decide = rules_out(checks.values) || (checks.values->verdict == CheckResult::Verdict::untested &&
                                                            !rules_out(checks.rounding));
    results.push_back(values_decide ? *checks.values : *checks.rounding);
  }
  return results;
}

}  // namespace tautomer::optimize
