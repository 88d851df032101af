#pragma once

#include <string>
#include <vector>

#include "tautomer/ir/definition.hpp"

// The primitive functions in C. An operand is a name or a literal, and may be repeated. What is undefined raises a flag
// of the array `fail`.
namespace tautomer::codegen {

/// `type` is that of the last operand.
std::string scalar_call(ir::Function function, const std::vector<std::string>& operands, ir::ElementType type);
/// On `f32`, and not for `remainder`.
std::string vector_call(ir::Function function, const std::vector<std::string>& operands);
std::string scalar_cast(const std::string& operand, ir::ElementType from, ir::ElementType to);

}  // namespace tautomer::codegen
