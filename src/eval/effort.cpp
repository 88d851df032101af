#include <algorithm>
#include <set>

#include "tautomer/eval/evaluate.hpp"
#include "tautomer/eval/pairwise_order.hpp"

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

void add_contraction(Effort& effort, const ir::primitive::Contract& contract, const ir::SizeValues& sizes) {
  ir::Extents extents;
  for (const ir::Size& size : contract.sizes) extents.push_back(std::max<std::int64_t>(ir::evaluate(size, sizes), 0));
  const PairwiseOrder order = pairwise_order(contract, extents);
  for (std::size_t input = 0; input < contract.inputs.size(); ++input) {
    if (order.own[input].empty() && !order.products.empty()) continue;
    double kept = 1;
    double summed = 1;
    for (const std::size_t label : std::set(contract.inputs[input].begin(), contract.inputs[input].end()))
      (std::ranges::count(order.own[input], label) > 0 ? summed : kept) *= static_cast<double>(extents[label]);
    add_tensor(effort, kept, kept * summed);
  }
  for (const PairProduct& step : order.products) add_tensor(effort, step.elements, 2 * step.multiplications);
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
