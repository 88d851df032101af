#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tautomer/ir/definition.hpp"

namespace tautomer::optimize {

/// For each operand, one of its axes, or nothing.
using OperandAxes = std::vector<std::optional<std::size_t>>;

/// If position `i` along `axis` of the result is computed from position `i` along one axis of some operands, and from
/// all of the others, in the same way for every `i`: those axes. Then any part of the result can be computed from the
/// same part of the operands.
std::optional<OperandAxes> trace_axis(const ir::Definition& definition, std::size_t axis);

}  // namespace tautomer::optimize
