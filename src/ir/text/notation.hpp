#pragma once

#include <string>
#include <string_view>

#include "tautomer/ir/operator.hpp"

// How the parts of terms and text graphs are written. Everything here reads back.
namespace tautomer::ir {

std::string quoted_text(std::string_view text);
/// In quotes unless it is an identifier.
std::string name_text(std::string_view name);
/// Always with a point or an exponent.
std::string real_text(double value);
/// `axis=0, keepdims=true`: the attributes that differ from their defaults.
std::string attributes_text(const Operation& operation);

}  // namespace tautomer::ir
