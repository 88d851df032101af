#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tautomer/ir/operator.hpp"

// The built-in operators, one file for each family, and what their definitions share.
namespace tautomer::ir::ops {

std::vector<Operator> elementwise();
std::vector<Operator> layout();
std::vector<Operator> product();
std::vector<Operator> reduction();
std::vector<Operator> window();

inline constexpr StepId first(0);
inline constexpr StepId second(1);
inline constexpr StepId third(2);

inline AttributeSpec optional(std::string name, AttributeKind kind, Attribute fallback = {}) {
  return {std::move(name), kind, false, std::move(fallback)};
}

inline std::vector<StepId> all_operands(const Definition& definition) {
  std::vector<StepId> operands;
  for (std::size_t i = 0; i < definition.operand_count(); ++i) operands.emplace_back(i);
  return operands;
}

inline Size one_flop_a_result(const Definition& definition, const Operation& /*operation*/) {
  return ir::product(definition.result_type().shape);
}

/// Reshapes a vector with one element for each channel, so that it broadcasts along axis 1 of `like`.
StepId along_channels(Definition& definition, StepId vector, StepId like);
/// `pads` lists the starts, then the ends, of the last `pads.size() / 2` axes.
StepId pad_last_axes(Definition& definition, StepId input, const std::vector<std::int64_t>& pads);

}  // namespace tautomer::ir::ops
