#include "analysis/arithmetic.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cmath>

#include "tautomer/ir/index_map.hpp"

namespace tautomer::optimize {
namespace {

namespace primitive = ir::primitive;

/// A sum of up to this many products, such as a change of coordinates, is often exact and the same everywhere.
constexpr std::int64_t longest_short_sum = 8;

enum class Dependence : std::uint8_t { none, affine, other };

Dependence dependence_of(const ir::Step& step, const std::vector<Dependence>& earlier) {
  const auto inputs_that_are = [&](Dependence wanted) {
    return std::ranges::count_if(step.inputs, [&](ir::StepId input) { return earlier[input.index()] == wanted; });
  };
  if (inputs_that_are(Dependence::none) == std::ssize(step.inputs)) return Dependence::none;
  bool is_affine = inputs_that_are(Dependence::other) == 0 && is_float(step.type.element);
  const auto* map = std::get_if<primitive::Map>(&step.primitive);
  if (step.is_one_of<primitive::Contract>() || (map != nullptr && map->function == ir::Function::mul)) {
    is_affine &= inputs_that_are(Dependence::affine) == 1;
  } else if (map != nullptr) {
    is_affine &= map->function == ir::Function::div ? earlier[step.inputs[1].index()] == Dependence::none
                                                    : is_ring_operation(map->function);
  } else if (const auto* reduce = std::get_if<primitive::Reduce>(&step.primitive)) {
    is_affine &= reduce->fold == ir::Fold::sum;
  } else if (const auto* scatter = std::get_if<primitive::Scatter>(&step.primitive)) {
    is_affine &= !scatter->fold;
  }
  return is_affine ? Dependence::affine : Dependence::other;
}

bool computes(const ir::Step& step) {
  const auto* scatter = std::get_if<primitive::Scatter>(&step.primitive);
  return step.is_one_of<primitive::Map, primitive::Reduce, primitive::Contract>() ||
         (scatter != nullptr && scatter->fold);
}

/// Whether it rounds an operand, or makes a number of a comparison of one.
bool jumps(const ir::Step& step, std::span<const ir::Step> steps) {
  const auto reads_operand = [&](const ir::Step& reader) {
    return std::ranges::any_of(reader.inputs, [&](ir::StepId input) {
      return steps[input.index()].is_one_of<primitive::Operand>() && is_float(steps[input.index()].type.element);
    });
  };
  const auto* map = std::get_if<primitive::Map>(&step.primitive);
  if (map == nullptr && !step.is_one_of<primitive::Cast>()) return false;
  if (map != nullptr && !is_rounding(map->function)) return false;
  const ir::Step& source = steps[step.inputs.front().index()];
  return map != nullptr ? reads_operand(step) || reads_operand(source)
                        : source.type.element == ir::ElementType::boolean && reads_operand(source);
}

double most_elements(const ir::Shape& shape) {
  if (std::ranges::count(shape, ir::Size()) > 0) return 0;
  double count = 1;
  for (const ir::Size& size : shape) count *= size.is_constant() ? static_cast<double>(size.constant_part()) : INFINITY;
  return count;
}

}  // namespace

Arithmetic::Arithmetic(ir::Definition definition) : definition_(std::move(definition)) {
  const std::span<const ir::Step> steps = definition_.steps();
  const std::size_t operands = definition_.operand_count();
  std::vector<Dependence> dependences(operands, Dependence::none);
  if (operands > 0) dependences.front() = Dependence::affine;
  for (const ir::Step& step : steps.subspan(operands)) {
    dependences.push_back(dependence_of(step, dependences));
    const bool finds_places = dependences.back() == Dependence::none && step.type.element == ir::ElementType::i64;
    only_moves_ &= finds_places || !computes(step);
    is_discontinuous_ |= jumps(step, steps);
    if (step.is_one_of<primitive::Contract>()) depth_ = most_elements(index_map(steps, step).folded);
  }
  is_affine_ = dependences.back() == Dependence::affine;
  const auto* map = std::get_if<primitive::Map>(&steps.back().primitive);
  if (map != nullptr && steps.size() == operands + 1) function_ = map->function;
  const auto has_floats = [](const ir::Step& step) { return is_float(step.type.element); };
  is_discontinuous_ |= !has_floats(steps.back()) && std::ranges::any_of(steps.first(operands), has_floats);
}

bool Arithmetic::has_long_sums() const { return depth_ > longest_short_sum; }

std::optional<std::size_t> Arithmetic::singular_operand() const {
  if (is(ir::Function::div)) return 1;
  if (is(ir::Function::log) || is(ir::Function::sqrt) || is(ir::Function::pow)) return 0;
  return std::nullopt;
}

}  // namespace tautomer::optimize
