#include "tautomer/tune/reference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "jumps.hpp"
#include "tautomer/eval/error_bound.hpp"
#include "tautomer/eval/evaluate.hpp"
#include "tautomer/ir/lower.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::tune {
namespace {

/// An element may be off by this multiple of the bound on its rounding error.
constexpr double error_multiple = 16;
/// Whether two rounded numbers are equal may go either way, so one integer in this many may differ.
constexpr std::size_t integers_per_tie = 10'000;

/// Each kind suits graphs that are undefined, or not finite, on those before it.
enum class Draw : std::uint8_t { mixed, positive, zero_indices };

ir::Tensor random_tensor(ir::ElementType type, const ir::Extents& extents, Draw draw, Random& random) {
  std::vector<double> values(ir::element_count(extents));
  for (double& value : values) {
    if (is_float(type)) {
      value = draw == Draw::mixed ? (4 * random.unit()) - 2 : 0.5 + random.unit();
    } else if (draw != Draw::zero_indices) {
      value = static_cast<double>(
          random.between(draw == Draw::positive && is_integer(type) ? 1 : 0, is_integer(type) ? 3 : 1));
    }
  }
  return ir::Tensor::of_reals(type, extents, values);
}

std::string real_difference(const ir::Tensor& wanted, const ir::Tensor& got, const std::optional<ir::Tensor>& bound,
                            const std::vector<bool>& is_open) {
  const double unit = eval::unit_roundoff(wanted.element());
  const double underflow = wanted.element() == ir::ElementType::f16 ? 0x1p-14 : 0x1p-100;
  for (std::size_t i = 0; i < wanted.element_count(); ++i) {
    const double right = wanted.real_at(i);
    const double own = got.real_at(i);
    const double error = error_multiple * unit * (std::abs(right) + underflow + (bound ? bound->real_at(i) : 0));
    const bool agrees = std::isnan(right)   ? std::isnan(own)
                        : std::isinf(right) ? own == right
                                            : !std::isfinite(error) || std::abs(own - right) <= error;
    if (!agrees && !is_open[i]) return fmt::format("it gives {:.8g} for {:.8g}", own, right);
  }
  return {};
}

}  // namespace

Reference::Reference(const ir::Graph& graph, const ir::SizeValues& sizes) {
  std::vector<ir::ValueId> roots;
  for (const ir::Output& output : graph.outputs()) roots.push_back(output.value);
  ir::Lowered lowered = ir::lower(graph, roots);
  const std::vector<ir::StepId> bounds = eval::append_error_bounds(
      lowered.program, lowered.results, std::vector(lowered.program.size(), eval::Rounding::of_terms), error_multiple);
  std::vector<ir::StepId> wanted = lowered.results;
  std::ranges::copy_if(bounds, std::back_inserter(wanted), &ir::StepId::valid);
  for (const Draw draw : {Draw::mixed, Draw::positive, Draw::zero_indices}) {
    Random random(1);
    std::vector<ir::Tensor> operands;
    for (const ir::ValueId operand : lowered.operands) {
      const ir::Value& value = graph[operand];
      operands.push_back(value.data
                             ? *value.data
                             : random_tensor(value.type.element, ir::evaluate(value.type.shape, sizes), draw, random));
    }
    std::vector<ir::Tensor> values;
    try {
      values = eval::evaluate(lowered.program, operands, wanted, sizes);
    } catch (const Error& error) {
      if (draw != Draw::zero_indices || !outputs_.empty()) continue;
      throw Error(
          fmt::format("the graph is undefined on random inputs, so no schedule can be checked: {}", error.what()));
    }
    auto next = values.begin() + std::ssize(roots);
    operands_ = std::move(operands);
    outputs_.assign(values.begin(), next);
    bounds_.clear();
    for (const ir::StepId bound : bounds) bounds_.push_back(bound.valid() ? std::optional(*next++) : std::nullopt);
    if (draw == Draw::positive || std::ranges::all_of(outputs_, &ir::Tensor::is_finite)) break;
  }
  is_open_ = elements_near_jumps(ir::lower(graph, roots), operands_, outputs_, sizes, error_multiple);
}

std::string Reference::difference(std::span<const ir::Tensor> got) const {
  for (std::size_t at = 0; at < outputs_.size(); ++at) {
    const ir::Tensor& wanted = outputs_[at];
    if (wanted == got[at]) continue;
    if (is_float(wanted.element())) {
      if (std::string how = real_difference(wanted, got[at], bounds_[at], is_open_[at]); !how.empty()) return how;
      continue;
    }
    std::size_t count = 0;
    for (std::size_t i = 0; i < wanted.element_count(); ++i)
      count += wanted.integer_at(i) != got[at].integer_at(i) && !is_open_[at][i] ? 1 : 0;
    if (count > wanted.element_count() / integers_per_tie) return fmt::format("{} of its integers differ", count);
  }
  return {};
}

}  // namespace tautomer::tune
