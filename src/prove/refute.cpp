#include "refute.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "enclosure.hpp"
#include "tautomer/eval/scalar_kernels.hpp"

namespace tautomer::prove {
namespace {

using EnclosureKernels = eval::ScalarKernels<EnclosureArithmetic>;

/// In operations on elements: for one evaluation, and for all of an identity's.
constexpr double most_refutation_work = 1e5;
constexpr double max_search_work = 4e6;
/// For a claim that is large even at its smallest sizes.
constexpr double max_fallback_work = 1e7;

std::string position_text(std::size_t position, const ir::Extents& extents) {
  ir::Extents indices(extents.size());
  for (std::size_t axis = extents.size(); axis-- > 0; position /= static_cast<std::size_t>(extents[axis])) {
    indices[axis] = static_cast<std::int64_t>(position) % extents[axis];
  }
  return extents.empty() ? "" : fmt::format("at {} ", to_string(ir::to_shape(indices)));
}

std::string difference_text(const Enclosure& left, const Enclosure& right) {
  if (to_string(left) == to_string(right)) return fmt::format("both sides are {}, but not equal", to_string(left));
  return fmt::format("the left side is {} and the right side is {}", to_string(left), to_string(right));
}

/// What is wrong at these sizes whatever the values; empty if nothing is.
std::string shape_fault(const Claim& claim, std::span<const ir::Size> required, const ir::SizeValues& sizes) {
  for (const ir::Size& size : required) {
    if (ir::evaluate(size, sizes) >= 0) continue;
    return fmt::format("a slice or window leaves its operand, or a maximum has no elements: it takes {} >= 0",
                       to_string(size));
  }
  const auto type_of = [&](const Program& side) {
    return ir::Type{side.back().type.element, ir::to_shape(ir::evaluate(side.back().type.shape, sizes))};
  };
  const ir::Type left = type_of(claim.lhs);
  const ir::Type right = type_of(claim.rhs);
  if (left == right) return {};
  if (left.element != right.element) {
    return fmt::format("the left side is {} and the right side is {}", to_string(left), to_string(right));
  }
  return fmt::format("the left side has shape {} and the right side {}", to_string(left.shape), to_string(right.shape));
}

/// Sums and products of positions and sizes do not count, since they do not wrap.
bool computes_with_integers(const Program& program) {
  using namespace ir::primitive;
  std::vector<bool> is_index;
  for (const ir::Step& step : program) {
    const auto* map = std::get_if<Map>(&step.primitive);
    const bool keeps_indices = map != nullptr
                                   ? is_ring_operation(map->function)
                                   : step.is_one_of<Positions, Sizes, Number, Reshape, Broadcast, Permute, Slice>();
    is_index.push_back(step.type.element == ir::ElementType::i64 && keeps_indices &&
                       std::ranges::all_of(step.inputs, [&](ir::StepId input) { return is_index[input.index()]; }));
    const bool computes = map != nullptr ? map->function != ir::Function::select : step.is_one_of<Reduce, Contract>();
    if (computes && ir::is_integer(step.type.element) && !is_index.back()) return true;
  }
  return false;
}

class Searcher {
 public:
  Refutation result;

  bool refutes(const Claim& claim, double budget) {
    const std::vector<ir::Size> required = requirements(claim);
    const std::vector<ir::SizeValues> samples = size_samples(claim);
    for (const ir::SizeValues& sizes : samples) {
      if (std::string fault = shape_fault(claim, required, sizes); !fault.empty()) {
        result.counterexample = {sizes, claim.star_ranks, {}, std::move(fault), claim.permutations};
        return true;
      }
    }
    if (samples.empty() || uses_integer_arithmetic(claim)) return false;
    const int trials = input_styles * std::max(32 / static_cast<int>(samples.size()), 2);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      // Small samples leave what they do not use to the large ones.
      const double work = evaluation_work(claim, samples[i]);
      if (work > most_refutation_work) continue;
      const double share = std::max(budget / static_cast<double>(samples.size() - i), std::min(budget, 2 * work));
      const int affordable = static_cast<int>(std::min<double>(share / work, trials));
      if (refutes_at(claim, samples[i], affordable)) return true;
      budget -= affordable * work;
    }
    if (result.tested) return false;
    const double affordable = max_fallback_work / evaluation_work(claim, samples[0]);
    return refutes_at(claim, samples[0], static_cast<int>(std::min<double>(affordable, input_styles)));
  }

 private:
  bool refutes_at(const Claim& claim, const ir::SizeValues& sizes, int trials) {
    for (int trial = 0; trial < trials && !result.counterexample; ++trial) {
      const Inputs inputs = sample_inputs(claim, sizes, trial % input_styles, random_);
      Refutation tried = try_inputs(claim, sizes, inputs);
      if (tried.tested) result = std::move(tried);
    }
    return result.counterexample.has_value();
  }

  Random random_{0};
};

}  // namespace

bool uses_integer_arithmetic(const Claim& claim) {
  return computes_with_integers(claim.lhs) || computes_with_integers(claim.rhs);
}

Refutation try_inputs(const Claim& claim, const ir::SizeValues& sizes, const Inputs& inputs) {
  if (!satisfy(inputs, claim.given)) return {};
  std::vector<EnclosureKernels::Buffer> buffers;
  for (const std::vector<double>& input : inputs) {
    std::vector<Enclosure> numbers(input.size());
    std::ranges::transform(input, numbers.begin(), EnclosureArithmetic::number);
    buffers.push_back(EnclosureKernels::buffer(std::move(numbers)));
  }
  EnclosureArithmetic arithmetic;
  EnclosureKernels kernels(arithmetic);
  eval::Interpreter interpreter(kernels, sizes);
  eval::View<EnclosureKernels::Buffer> left;
  eval::View<EnclosureKernels::Buffer> right;
  try {
    left = interpreter.run(claim.lhs, buffers);
    right = interpreter.run(claim.rhs, buffers);
  } catch (const Error&) {  // These inputs are no indices.
    return {};
  }
  const auto [x, y] = std::ranges::mismatch(*left.buffer, *right.buffer, std::not_fn(certainly_differ));
  if (x == left.buffer->end()) return {.tested = true};

  const auto position = static_cast<std::size_t>(x - left.buffer->begin());
  Counterexample found{sizes,
                       claim.star_ranks,
                       {},
                       position_text(position, left.layout.extents) + difference_text(*x, *y),
                       claim.permutations};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    found.variables.push_back({{}, ir::evaluate(claim.lhs[i].type.shape, sizes), inputs[i]});
  }
  return {std::move(found), true};
}

Refutation search_counterexample(std::span<const Claim> claims) {
  Searcher searcher;
  for (const Claim& claim : claims) {
    if (searcher.refutes(claim, max_search_work / static_cast<double>(claims.size()))) break;
  }
  return std::move(searcher.result);
}

}  // namespace tautomer::prove
