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
std::vector<Operator> logic();
std::vector<Operator> indexing();
std::vector<Operator> statistics();
std::vector<Operator> resampling();
std::vector<Operator> transformer();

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

inline Size one_flop_an_element(const Definition& definition, const Operation& /*operation*/) {
  return ir::product(definition.shape(first));
}

inline Size no_flops(const Definition& /*definition*/, const Operation& /*operation*/) { return 0; }

/// An operator that folds away the axes `axis`, with the attribute `keepdims`.
Operator reducing(std::string name, std::function<StepId(Definition&, const Operation&)> define);

/// Batch and channel.
inline constexpr std::size_t leading_axes = 2;

/// Gives each list that was left out its default: 1 for each spatial axis, or 0 for each kind of padding.
Operation fill_window_defaults(const Operation& operation, std::span<const Type> operands);
/// [.., spatial axes] becomes [.., positions, offsets within the kernel].
StepId sliding_windows(Definition& definition, StepId input, const Shape& kernel, const Shape& strides,
                       const Shape& dilations);
/// Adds the third operand as a bias, if there is one.
StepId convolution(Definition& definition, StepId input, StepId weights, const Shape& pads, const Shape& strides,
                   const Shape& dilations, const Size& groups);
/// The spatial sizes of the second operand.
Shape kernel_shape(const Definition& definition);
StepId split_into_groups(Definition& definition, StepId input, std::size_t axis, const Size& groups);
Size pool_flops(const Definition& definition, const Operation& operation);
Axes counting(std::size_t start, std::size_t count);
/// Adds copies of the scalar `value` at both ends of an axis.
StepId pad_axis(Definition& definition, StepId input, std::size_t axis, const Size& before, const Size& after,
                StepId value);

/// Reshapes a vector with one element for each channel, so that it broadcasts along axis 1 of `like`.
StepId along_channels(Definition& definition, StepId vector, StepId like);
/// `pads` lists the starts, then the ends, of the last `pads.size() / 2` axes.
StepId pad_last_axes(Definition& definition, StepId input, const Shape& pads);

}  // namespace tautomer::ir::ops
