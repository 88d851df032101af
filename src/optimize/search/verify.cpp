#include "search/verify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>

#include "analysis/sizes.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::optimize {
namespace {

using ir::ValueId;
using Verdict = CheckResult::Verdict;

/// Above this many FLOPs and elements, the fixed sizes of the inputs are made smaller where the graph allows.
constexpr double small_work = 2e6;
/// Above this the check would take minutes or gigabytes.
constexpr double most_flops = 2e11;
constexpr double most_elements = 5e8;

/// Differences are measured against the largest element, or against this if all are smaller.
constexpr double smallest_scale = 1e-2;

double tolerance(ir::ElementType element) {
  if (element == ir::ElementType::f64) return 1e-10;
  return element == ir::ElementType::f32 ? 5e-5 : 1e-2;
}

/// The part of a graph that a check needs.
struct Trial {
  ir::Graph graph;
  std::vector<ValueId> old_values;
  std::vector<ValueId> new_values;
};

/// Gives the size to use for an axis of an input.
using Resize = std::function<ir::Size(const ir::Shape&, std::size_t axis)>;

/// Throws `Error` if the nodes do not fit the resized inputs.
Trial copy_needed(const ir::Graph& graph, const std::vector<ValueId>& old_values,
                  const std::vector<ValueId>& new_values, const eval::Bindings& weights, const Resize& resize) {
  Trial trial;
  trial.graph.ranges = graph.ranges;
  std::vector<ValueId> copies(graph.value_count());
  const auto copy_of = [&](ValueId id) {
    if (copies[id.index()].valid()) return copies[id.index()];
    const auto weight = weights.find(id);
    if (weight != weights.end() || graph[id].data) {
      return copies[id.index()] = trial.graph.add_constant({}, graph[id].data ? *graph[id].data : weight->second);
    }
    ir::Type type = graph[id].type;
    for (std::size_t axis = 0; axis < type.rank(); ++axis) type.shape[axis] = resize(graph[id].type.shape, axis);
    return copies[id.index()] = trial.graph.add_input({}, std::move(type));
  };
  std::vector<ValueId> roots = old_values;
  roots.insert(roots.end(), new_values.begin(), new_values.end());
  for (const ir::NodeId id : graph.nodes_for(roots)) {
    std::vector<ValueId> operands;
    for (const ValueId operand : graph[id].operands) operands.push_back(copy_of(operand));
    copies[graph[id].results.front().index()] = trial.graph.add(graph[id].operation, std::move(operands));
  }
  for (std::size_t i = 0; i < old_values.size(); ++i) {
    const ValueId was = trial.old_values.emplace_back(copy_of(old_values[i]));
    const ValueId is = trial.new_values.emplace_back(copy_of(new_values[i]));
    if (trial.graph[was].type != trial.graph[is].type) throw Error("the sizes no longer agree");
  }
  return trial;
}

struct Effort {
  double flops = 0;
  double elements = 0;
};

Effort effort_of(const ir::Graph& graph, const SizePoint& point) {
  Effort effort;
  for (std::size_t index = 0; index < graph.value_count(); ++index) {
    const ir::Value& value = graph[ValueId(index)];
    if (!value.data) effort.elements += point.elements(value.type.shape);
    if (value.producer.valid()) effort.flops += point(graph.application(value.producer).flops());
  }
  return effort;
}

/// Makes each large fixed size of the inputs small, on all axes that have it or else on some, where the nodes allow.
/// Empty if the trial is small already, or no size can change.
std::optional<Trial> shrunk(const Trial& trial) {
  constexpr std::int64_t small_size = 9;
  const Effort effort = effort_of(trial.graph, SizePoint());
  if (effort.flops + effort.elements <= small_work) return std::nullopt;
  std::set<std::int64_t> large;
  for (const ValueId input : trial.graph.inputs()) {
    for (const ir::Size& size : trial.graph[input].type.shape) {
      if (size.is_constant() && size.constant_part() > small_size) large.insert(size.constant_part());
    }
  }
  using Where = bool (*)(std::size_t rank, std::size_t axis);
  constexpr std::array<Where, 3> places{[](std::size_t, std::size_t) { return true; },
                                        [](std::size_t, std::size_t axis) { return axis != 1; },
                                        [](std::size_t rank, std::size_t axis) { return axis + 1 != rank; }};
  constexpr std::size_t most_shrunk = 16;
  if (large.size() > most_shrunk) return std::nullopt;
  std::optional<Trial> smaller;
  for (const std::int64_t size : large) {
    for (const Where applies : places) {
      const Resize resize = [&](const ir::Shape& shape, std::size_t axis) {
        return shape[axis] == size && applies(shape.size(), axis) ? ir::Size(small_size - (size + 1) % 2) : shape[axis];
      };
      try {
        const Trial& from = smaller ? *smaller : trial;
        smaller = copy_needed(from.graph, from.old_values, from.new_values, {}, resize);
        break;
      } catch (const Error&) {
        continue;  // A weight or an attribute ties this size down.
      }
    }
  }
  return smaller;
}

/// Later styles suit graphs that are undefined, or overflow, on earlier ones.
enum class Style : std::uint8_t { mixed, contracting, positive };

ir::Tensor random_tensor(const ir::Type& type, const ir::SizeValues& sizes, Style style, Random& random) {
  const ir::Extents extents = ir::evaluate(type.shape, sizes);
  std::vector<double> values(ir::element_count(extents));
  const double inner = extents.size() < 2 ? 1 : static_cast<double>(std::max<std::int64_t>(extents.back(), 1));
  for (double& value : values) {
    if (!is_float(type.element)) {
      const bool is_signed = is_integer(type.element) && !is_unsigned(type.element);
      value = style == Style::positive ? 0
                                       : static_cast<double>(style == Style::mixed && is_signed ? random.between(-9, 9)
                                                                                                : random.between(0, 1));
    } else if (style == Style::positive) {
      value = (0.5 + random.unit()) / inner;
    } else {
      value = (4 * random.unit() - 2) / (style == Style::contracting ? std::sqrt(inner) : 1);
    }
  }
  return ir::Tensor::of_reals(type.element, extents, values);
}

/// How `got` differs from `wanted`; empty if it does not.
std::string difference(const ir::Tensor& wanted, const ir::Tensor& got) {
  if (wanted == got) return {};
  if (!is_float(wanted.element())) return "its integers differ";
  double scale = smallest_scale;
  double worst = 0;
  for (std::size_t i = 0; i < wanted.element_count(); ++i) {
    const double right = wanted.real_at(i);
    if (!std::isfinite(right)) {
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

CheckResult compare_at(const Trial& trial, const ir::SizeValues& sizes) {
  const Effort effort = effort_of(trial.graph, SizePoint({sizes.begin(), sizes.end()}));
  if (effort.flops > most_flops || effort.elements > most_elements)
    return {Verdict::untested, "it is too large to evaluate"};
  CheckResult result{Verdict::untested, "the original is undefined on the inputs tried"};
  for (const Style style : {Style::mixed, Style::contracting, Style::positive}) {
    Random random(static_cast<std::uint64_t>(style));
    eval::Bindings inputs;
    std::vector<ir::Tensor> wanted;
    try {
      for (const ValueId input : trial.graph.inputs())
        inputs.emplace(input, random_tensor(trial.graph[input].type, sizes, style, random));
      wanted = eval::evaluate(trial.graph, trial.old_values, inputs, sizes);
    } catch (const Error&) {
      continue;
    }
    const bool is_finite = std::ranges::all_of(wanted, &ir::Tensor::is_finite);
    if (!is_finite && style != Style::positive) continue;
    try {
      const std::vector<ir::Tensor> got = eval::evaluate(trial.graph, trial.new_values, inputs, sizes);
      for (std::size_t i = 0; i < got.size(); ++i) {
        if (std::string how = difference(wanted[i], got[i]); !how.empty()) return {Verdict::differs, std::move(how)};
      }
    } catch (const Error& error) {
      return {Verdict::differs, error.what()};
    }
    return {};
  }
  return result;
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

CheckResult compare(const Trial& trial) {
  const std::vector<std::string> names = size_names(trial.graph);

  CheckResult result;
  for (const std::int64_t base : {2, 8, 32}) {  // Windows and slices need room.
    result = compare_at(trial, sizes_near(base, names, trial.graph.ranges));
    if (result.verdict != Verdict::untested || names.empty()) break;
  }
  constexpr std::size_t most_emptied = 4;
  for (const std::string& name : std::span(names).first(std::min(names.size(), most_emptied))) {
    if (result.verdict != Verdict::agrees || trial.graph.ranges.of(name).low > 0) continue;
    ir::SizeValues sizes = sizes_near(1, names, trial.graph.ranges);
    sizes[name] = 0;
    if (const CheckResult at_zero = compare_at(trial, sizes); at_zero.verdict == Verdict::differs) {
      result = {Verdict::differs, fmt::format("where {} is 0, {}", name, at_zero.detail)};
    }
  }
  return result;
}

}  // namespace

CheckResult check_replacements(const ir::Graph& graph, std::span<const ir::Replacement> replacements,
                               const eval::Bindings& weights) {
  std::vector<ValueId> old_values;
  std::vector<ValueId> new_values;
  for (const auto& [old_value, new_value] : replacements) {
    old_values.push_back(old_value);
    new_values.push_back(new_value);
  }
  const Resize unchanged = [](const ir::Shape& shape, std::size_t axis) { return shape[axis]; };
  const Trial trial = copy_needed(graph, old_values, new_values, weights, unchanged);
  // A rewrite may rest on the very sizes, as a count or an offset does, so only agreement counts at smaller ones.
  const std::optional<Trial> smaller = shrunk(trial);
  return smaller && compare(*smaller).verdict == Verdict::agrees ? CheckResult() : compare(trial);
}

}  // namespace tautomer::optimize
