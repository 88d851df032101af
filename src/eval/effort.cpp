#include <algorithm>

#include "tautomer/eval/evaluate.hpp"

namespace tautomer::eval {
namespace {

double count_at(const ir::Size& size, const ir::SizeValues& sizes) {
  return static_cast<double>(std::max<std::int64_t>(ir::evaluate(size, sizes), 0));
}

void add_tensor(Effort& effort, double elements, double flops) {
  effort.flops += flops;
  effort.peak_elements = std::max(effort.peak_elements, elements);
  effort.total_elements += elements;
}

/// The interpreter multiplies from left to right, and sums over a label after the last input that has it.
void add_contraction(Effort& effort, const ir::primitive::Contract& contract, const ir::SizeValues& sizes) {
  std::vector<std::size_t> first(contract.sizes.size(), contract.inputs.size());
  std::vector<std::size_t> last(contract.sizes.size());
  for (std::size_t input = 0; input < contract.inputs.size(); ++input) {
    for (const std::size_t label : contract.inputs[input]) {
      first[label] = std::min(first[label], input);
      last[label] = input;
    }
  }
  for (const std::size_t label : contract.result) last[label] = contract.inputs.size();
  for (std::size_t input = 0; input < contract.inputs.size(); ++input) {
    double kept = 1;
    double summed = 1;
    for (std::size_t label = 0; label < first.size(); ++label) {
      if (first[label] > input || last[label] < input) continue;
      (last[label] == input ? summed : kept) *= count_at(contract.sizes[label], sizes);
    }
    if (input > 0 || contract.inputs.size() == 1) add_tensor(effort, kept, 2 * kept * summed);
  }
}

}  // namespace

Effort effort_of(std::span<const ir::Step> steps, const ir::SizeValues& sizes) {
  Effort effort;
  for (const ir::Step& step : steps) {
    if (step.is_one_of<ir::primitive::Operand>()) continue;
    if (const auto* contract = std::get_if<ir::primitive::Contract>(&step.primitive)) {
      add_contraction(effort, *contract, sizes);
      continue;
    }
    double elements = 1;
    for (const ir::Size& size : step.type.shape) elements *= count_at(size, sizes);
    add_tensor(effort, elements, elements);
  }
  return effort;
}

}  // namespace tautomer::eval
