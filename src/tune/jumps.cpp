#include "jumps.hpp"

#include <algorithm>

#include "tautomer/eval/error_bound.hpp"
#include "tautomer/eval/evaluate.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::tune {
namespace {

using ir::StepId;

bool jumps(const ir::Program& program, const ir::Step& step) {
  if (step.inputs.empty() || !is_float(program[step.inputs.front().index()].type.element)) return false;
  const auto* map = std::get_if<ir::primitive::Map>(&step.primitive);
  if (map != nullptr) return is_rounding(map->function) || map->function == ir::Function::less;
  return step.is_one_of<ir::primitive::Cast>() && is_integer(step.type.element);
}

/// Appends the first `count` steps again, with `shift` times its bound added to the first input of each jump and taken
/// from the second. Returns the copy of each step.
std::vector<StepId> append_shifted(ir::Program& program, std::size_t count, std::span<const StepId> bounds,
                                   double shift) {
  const auto append = [&](ir::Step step) {
    program.push_back(std::move(step));
    return StepId(program.size() - 1);
  };
  std::vector<StepId> copies;
  for (std::size_t at = 0; at < count; ++at) {
    ir::Step step = program[at];
    const bool is_jump = jumps(program, step);
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      const StepId bound = bounds[step.inputs[i].index()];
      const ir::Type type = program[step.inputs[i].index()].type;
      step.inputs[i] = copies[step.inputs[i].index()];
      if (!is_jump || !bound.valid()) continue;
      const double factor = (i == 0 ? shift : -shift) * eval::unit_roundoff(type.element);
      const StepId scale = append({ir::primitive::Number{factor}, {}, {type.element}});
      const StepId offset = append({ir::primitive::Map{ir::Function::mul}, {bound, scale}, type});
      step.inputs[i] = append({ir::primitive::Map{ir::Function::add}, {step.inputs[i], offset}, type});
    }
    copies.push_back(step.inputs.empty() ? StepId(at) : append(std::move(step)));
  }
  return copies;
}

}  // namespace

std::vector<std::vector<bool>> elements_near_jumps(ir::Lowered lowered, std::span<const ir::Tensor> operands,
                                                   std::span<const ir::Tensor> outputs, const ir::SizeValues& sizes,
                                                   double slack) {
  std::vector<std::vector<bool>> is_near;
  for (const ir::Tensor& output : outputs) is_near.emplace_back(output.element_count());
  const std::size_t count = lowered.program.size();
  std::vector<StepId> read;
  for (const ir::Step& step : lowered.program) {
    if (jumps(lowered.program, step)) std::ranges::copy(step.inputs, std::back_inserter(read));
  }
  const std::vector<StepId> found =
      eval::append_error_bounds(lowered.program, read, std::vector(count, eval::Rounding::of_terms), slack);
  if (std::ranges::none_of(found, &StepId::valid)) return is_near;
  std::vector<StepId> bounds(count);
  for (std::size_t i = 0; i < read.size(); ++i) bounds[read[i].index()] = found[i];
  for (const double shift : {slack, -slack}) {
    ir::Program program = lowered.program;
    const std::vector<StepId> copies = append_shifted(program, count, bounds, shift);
    std::vector<StepId> results;
    for (const StepId result : lowered.results) results.push_back(copies[result.index()]);
    std::vector<ir::Tensor> shifted;
    try {
      shifted = eval::evaluate(program, operands, results, sizes);
    } catch (const Error&) {  // A cast or an index has left its range, so this side excuses nothing.
    }
    for (std::size_t at = 0; at < shifted.size(); ++at) {
      const std::size_t width = byte_width(outputs[at].element());
      for (std::size_t i = 0; i < is_near[at].size(); ++i) {
        if (shifted[at].bytes().substr(i * width, width) != outputs[at].bytes().substr(i * width, width))
          is_near[at][i] = true;
      }
    }
  }
  return is_near;
}

}  // namespace tautomer::tune
