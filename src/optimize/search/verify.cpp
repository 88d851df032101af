#include "search/verify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/sizes.hpp"
#include "search/probes.hpp"
#include "tautomer/eval/error_bound.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::optimize {
namespace {

using Verdict = CheckResult::Verdict;

/// An element may be off by this multiple of the bound on its rounding error.
constexpr double error_multiple = 16;

/// Above this many FLOPs, a trial's fixed sizes are made smaller where its nodes allow.
constexpr double small_work = 2e6;
constexpr double small_probe_work = 2e5;
/// Hard probes after the first few are left out once they have taken this many FLOPs together.
constexpr double probing_work = 2e8;
constexpr std::size_t least_probes = 2;
/// Above this the check would take minutes or gigabytes.
constexpr double most_flops = 2e11;
constexpr double most_elements = 1e8;

/// `check_values` measures differences against the largest element, or against this if all are smaller.
constexpr double smallest_scale = 1e-2;

double tolerance(ir::ElementType element) {
  if (element == ir::ElementType::f64) return 1e-10;
  return element == ir::ElementType::f32 ? 5e-5 : 1e-2;
}

/// How `got` differs from `wanted`; empty if it does not.
std::string difference(const ir::Tensor& wanted, const ir::Tensor& got, bool only_where_finite) {
  if (wanted == got) return {};
  if (!is_float(wanted.element())) return "its integers differ";
  double scale = smallest_scale;
  double worst = 0;
  for (std::size_t i = 0; i < wanted.element_count(); ++i) {
    const double right = wanted.real_at(i);
    if (!std::isfinite(right)) {
      if (only_where_finite) continue;
      if (std::isnan(right) ? std::isnan(got.real_at(i)) : right == got.real_at(i)) continue;
      return "it differs where the original is not finite";
    }
    if (!std::isfinite(got.real_at(i))) return "it is not finite where the original is";
    scale = std::max(scale, std::abs(right));
    worst = std::max(worst, std::abs(got.real_at(i) - right));
  }
  if (worst <= tolerance(wanted.element()) * scale) return {};
  return fmt::format("it is off by {:.3g} where values reach {:.3g}", worst, scale);
}

/// The same against `bound`, which is null if there is no rounding. Elements that the original loses are passed over.
std::string difference_beyond(const ir::Tensor& wanted, const ir::Tensor& got, const ir::Tensor* bound) {
  if (wanted == got) return {};
  if (!is_float(wanted.element())) return "its integers differ";
  const double unit = eval::unit_roundoff(wanted.element());
  for (std::size_t i = 0; i < wanted.element_count(); ++i) {
    const double right = wanted.real_at(i);
    const double error = unit * (std::abs(right) + (bound != nullptr ? bound->real_at(i) : 0));
    if (!std::isfinite(error) || std::abs(got.real_at(i) - right) <= error_multiple * error) continue;
    return fmt::format("{:.6g} becomes {:.6g}, where rounding explains {:.2g}", right, got.real_at(i), error);
  }
  return {};
}

/// Sizes near `base` that differ from each other, as far as the ranges allow.
ir::SizeValues sizes_near(std::int64_t base, const std::vector<std::string>& names, const ir::Ranges& ranges) {
  ir::SizeValues sizes;
  for (const std::string& name : names) {
    const ir::Range range = ranges.of(name);
    const std::int64_t wanted = std::max(range.low, base + static_cast<std::int64_t>(sizes.size() % 4));
    sizes[name] = std::min(wanted, range.high.value_or(wanted));
  }
  return sizes;
}

/// A trial as one program, to be run on many inputs.
class TrialRunner {
 public:
  TrialRunner(const Trial& trial, std::span<const double> range_ends, const Stop& stop)
      : trial_(trial),
        lowered_(trial.lowered()),
        prober_(trial, range_ends),
        names_(size_names(trial.graph)),
        stop_(stop) {}

  const Prober& prober() const { return prober_; }
  const std::vector<std::string>& names() const { return names_; }
  ir::SizeValues sizes(std::int64_t base) const { return sizes_near(base, names_, trial_.graph.ranges); }

  /// In FLOPs, inputs included. Infinite if it is too large to evaluate.
  double work(const ir::SizeValues& sizes) const try {
    eval::Effort effort = eval::effort_of(lowered_.program, sizes);
    const SizePoint point({sizes.begin(), sizes.end()});
    for (const ValueId operand : lowered_.operands) {
      const double elements = point.elements(trial_.graph[operand].type.shape);
      effort.flops += elements;
      if (!trial_.graph[operand].data) effort.peak_elements = std::max(effort.peak_elements, elements);
    }
    return effort.flops > most_flops || effort.peak_elements > most_elements ? INFINITY : effort.flops;
  } catch (const Overflow&) {
    return INFINITY;
  }

  /// From now on, `run` also gives a bound for each old value.
  void add_bounds() {
    const std::span<const ir::StepId> results = lowered_.results;
    // What both forms share has the same bits in both.
    const std::vector<bool> is_shared = eval::needed_steps(lowered_.program, results.subspan(count()));
    std::vector<eval::Rounding> rounding(is_shared.size(), eval::Rounding::of_terms);
    for (std::size_t index = 0; index < trial_.graph.node_count(); ++index) {
      const ir::Node& node = trial_.graph[NodeId(index)];
      const ir::StepId step = lowered_.step_of[node.results.front().index()];
      if (step.valid() && (node.operation.is("add") || node.operation.is("sub"))) {
        rounding[step.index()] = eval::Rounding::of_result;
      }
    }
    for (std::size_t step = 0; step < rounding.size(); ++step) {
      if (is_shared[step]) rounding[step] = eval::Rounding::none;
    }
    bounds_ = eval::append_error_bounds(lowered_.program, results.first(count()), rounding, error_multiple);
  }

  /// `untested` if the original is undefined, or if `wants_finite` and it is not finite.
  CheckResult run(const Probe& probe, const ir::SizeValues& sizes, bool wants_finite = false) const {
    std::vector<ir::StepId> wanted = lowered_.results;
    std::ranges::copy_if(bounds_, std::back_inserter(wanted), &ir::StepId::valid);
    eval::Bindings inputs;
    std::vector<ir::Tensor> values;
    try {
      std::vector<ir::Tensor> operands = prober_.inputs(probe, sizes);
      for (const ValueId input : trial_.graph.inputs()) inputs.emplace(input, operands[inputs.size()]);
      for (const ValueId weight : std::span(lowered_.operands).subspan(operands.size())) {
        operands.push_back(*trial_.graph[weight].data);
      }
      values = eval::evaluate(lowered_.program, operands, wanted, sizes, stop_);
    } catch (const Error& error) {
      return original_is_defined(inputs, sizes) ? CheckResult{Verdict::differs, error.what()} : undefined();
    }
    if (wants_finite && !std::ranges::all_of(std::span(values).first(count()), &ir::Tensor::is_finite))
      return undefined();
    // An empty sum over an empty sum is no number, and a form that divides first may give 0 for it.
    const bool has_empty_axis = std::ranges::any_of(sizes, [](const auto& entry) { return entry.second == 0; });
    const ir::Tensor* next_bound = values.data() + (2 * count());
    for (std::size_t i = 0; i < count(); ++i) {
      const ir::Tensor& got = values[count() + i];
      const std::string how = bounds_.empty()
                                  ? difference(values[i], got, has_empty_axis)
                                  : difference_beyond(values[i], got, bounds_[i].valid() ? next_bound++ : nullptr);
      if (!how.empty()) return {Verdict::differs, fmt::format("on {}, {}", probe.name, how)};
    }
    return {};
  }

 private:
  std::size_t count() const { return trial_.old_values.size(); }
  static CheckResult undefined() { return {Verdict::untested, "the original is undefined on the inputs tried"}; }

  bool original_is_defined(const eval::Bindings& inputs, const ir::SizeValues& sizes) const try {
    eval::evaluate(trial_.graph, trial_.old_values, inputs, sizes);
    return true;
  } catch (const Error&) {
    return false;
  }

  const Trial& trial_;
  ir::Lowered lowered_;
  std::vector<ir::StepId> bounds_;
  Prober prober_;
  std::vector<std::string> names_;
  const Stop& stop_;
};

/// Windows and slices need room, so larger sizes are tried where the original is undefined.
constexpr std::array<std::int64_t, 3> base_sizes{2, 8, 32};

CheckResult compare_at(const TrialRunner& runner, const ir::SizeValues& sizes) {
  if (std::isinf(runner.work(sizes))) return {Verdict::untested, "it is too large to evaluate"};
  CheckResult result;
  // Later kinds suit graphs that are undefined, or overflow, on earlier ones.
  for (const Draw::Kind kind : {Draw::Kind::mixed, Draw::Kind::contracting, Draw::Kind::positive}) {
    result = runner.run(runner.prober().uniform("random values", {kind}), sizes, kind != Draw::Kind::positive);
    if (result.verdict != Verdict::untested) break;
  }
  return result;
}

/// An input that sums nothing is 0, so that is tried too.
CheckResult compare_when_empty(const TrialRunner& runner, const std::string& name) {
  ir::SizeValues sizes = runner.sizes(1);
  sizes[name] = 0;
  CheckResult result = compare_at(runner, sizes);
  if (result.verdict == Verdict::agrees) {
    result = runner.run(runner.prober().uniform("zeros", {Draw::Kind::constant, 0}), sizes, true);
  }
  if (result.verdict != Verdict::differs) return {};
  return {Verdict::differs, fmt::format("where {} is 0, {}", name, result.detail)};
}

CheckResult compare_values(const TrialRunner& runner, const ir::Ranges& ranges) {
  constexpr std::size_t most_emptied = 8;
  const std::vector<std::string>& names = runner.names();
  CheckResult result;
  for (const std::int64_t base : base_sizes) {
    result = compare_at(runner, runner.sizes(base));
    if (result.verdict != Verdict::untested || names.empty()) break;
  }
  for (const std::string& name : std::span(names).first(std::min(names.size(), most_emptied))) {
    if (result.verdict == Verdict::agrees && ranges.of(name).low == 0) result = compare_when_empty(runner, name);
  }
  return result;
}

double work_of(const Trial& trial, const Stop& stop) {
  const TrialRunner runner(trial, {}, stop);
  return runner.work(runner.sizes(base_sizes.front()));
}

/// `trial` at sizes that take about `work`, or as near as can be. A rewrite may rest on the very sizes, as a count or
/// an offset does, so it is empty unless the two forms agree there.
std::optional<Trial> agreeing_at_small_sizes(const Trial& trial, double work, bool cuts_weights, const Stop& stop) {
  std::optional<Trial> smaller = trial.shrunk(9, cuts_weights);
  if (const Trial& from = smaller ? *smaller : trial; work_of(from, stop) > 100 * work) {
    if (std::optional<Trial> smallest = from.shrunk(3, cuts_weights)) smaller = std::move(smallest);
  }
  const bool agrees = smaller && compare_values({*smaller, {}, stop}, trial.graph.ranges).verdict == Verdict::agrees;
  return agrees ? std::move(smaller) : std::nullopt;
}

CheckResult compare_rounding(const Trial& trial, std::span<const double> range_ends, std::size_t most_probes,
                             const Stop& stop) {
  TrialRunner runner(trial, range_ends, stop);
  runner.add_bounds();
  const std::vector<Probe> probes = runner.prober().hard_probes();
  for (const std::int64_t base : base_sizes) {
    const ir::SizeValues sizes = runner.sizes(base);
    const double work = runner.work(sizes);
    if (std::isinf(work)) return {Verdict::untested, "it is too large for its rounding to be checked"};
    const std::size_t affordable = least_probes + static_cast<std::size_t>(probing_work / (work + 1));
    bool is_defined = runner.names().empty();
    for (const Probe& probe : std::span(probes).first(std::min({probes.size(), most_probes, affordable}))) {
      CheckResult result = runner.run(probe, sizes);
      if (result.verdict == Verdict::differs) return result;
      is_defined |= result.verdict == Verdict::agrees;
    }
    if (is_defined) break;
  }
  return {};
}

}  // namespace

CheckResult check_values(const Trial& trial, const Stop& stop) try {
  const TrialRunner runner(trial, {}, stop);
  const bool is_large = runner.work(runner.sizes(base_sizes.front())) > small_work;
  if (is_large && agreeing_at_small_sizes(trial, small_work, false, stop)) return {};
  CheckResult result = compare_values(runner, trial.graph.ranges);
  if (result.verdict != Verdict::untested) return result;
  // What is undefined on random inputs, such as a lookup, may lie before the change.
  const Trial rest = trial.without_shared_nodes();
  return compare_values({rest, {}, stop}, rest.graph.ranges).verdict == Verdict::agrees ? CheckResult() : result;
} catch (const eval::Stopped&) {
  return {Verdict::stopped};
}

CheckResult check_rounding(const Trial& trial, std::span<const double> range_ends, std::size_t most_probes,
                           const Stop& stop) try {
  const bool is_large = work_of(trial, stop) > small_probe_work;
  const std::optional<Trial> smaller =
      is_large ? agreeing_at_small_sizes(trial, small_probe_work, true, stop) : std::nullopt;
  const Trial& chosen = smaller ? *smaller : trial;
  if (std::isinf(work_of(chosen, stop))) return {Verdict::untested, "it is too large for its rounding to be checked"};
  return compare_rounding(chosen.folded(stop), range_ends, most_probes, stop);
} catch (const eval::Stopped&) {
  return {Verdict::stopped};
} catch (const Error& error) {  // From folding.
  return {Verdict::untested, error.what()};
}

}  // namespace tautomer::optimize
