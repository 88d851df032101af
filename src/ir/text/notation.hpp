#pragma once

#include <array>
#include <string>
#include <string_view>

#include "tautomer/ir/graph_text.hpp"
#include "tautomer/ir/tensor.hpp"

// How the parts of terms and text graphs are written. Everything here reads back.
namespace tautomer::ir {

std::string quoted_text(std::string_view text);
/// In quotes unless it is an identifier.
std::string name_text(std::string_view name);
std::string list_text(const Shape& sizes, std::string_view separator);
/// In the order of `ValueCondition::Relation`.
inline constexpr std::array<std::string_view, 5> relation_signs{"!=", "<", "<=", ">", ">="};
/// Always with a point or an exponent.
std::string real_text(double value);

/// The shortest text of one element.
std::string element_text(const Tensor& tensor, std::size_t index);

}  // namespace tautomer::ir
