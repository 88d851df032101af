#pragma once

#include <string>
#include <vector>

#include "tautomer/ir/lower.hpp"
#include "tautomer/rewrite/rule.hpp"
#include "tautomer/rewrite/tensor_egraph.hpp"

// Where a rule holds beyond what was proved of it, which is real numbers at its own shapes and at sizes from 1.
namespace tautomer::rewrite {

/// Whether both sides are functions of scalars applied to each element, so that shapes play no part.
bool is_pointwise(const Instance& instance);

/// The weakest laws under which the rule still holds.
Laws laws_needed(const Instance& instance);

enum class Sampling : std::uint8_t { mixed, negative, positive, zeros };

/// Inputs for a side of `instance`, of the signs that `given` asks for, and else of those named. Indices are 0.
std::vector<ir::Tensor> sample_operands(const Instance& instance, std::span<const ir::ValueCondition> given,
                                        const ir::Lowered& side, const ir::SizeValues& sizes, Sampling sampling);

/// Whether, with the sizes `zeros` at 0, `target` is defined and equals `source` wherever that is defined.
bool holds_at_zero(const Instance& instance, std::span<const ir::ValueCondition> given, ir::ValueId source,
                   ir::ValueId target, const std::vector<std::string>& zeros);

}  // namespace tautomer::rewrite
