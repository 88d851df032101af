#pragma once

#include <array>
#include <string_view>

// How the text form spells things, by the values of their enumerations.
namespace tautomer::loop {

inline constexpr auto function_names = std::to_array<std::string_view>(
    {"add", "sub", "mul", "div",  "maximum", "minimum", "pow", "equal", "less",  "select", "neg",
     "abs", "exp", "log", "sqrt", "tanh",    "erf",     "sin", "cos",   "floor", "round",  "remainder"});
inline constexpr auto fold_names = std::to_array<std::string_view>({"sum", "prod", "max", "min"});
inline constexpr auto role_names = std::to_array<std::string_view>({"input", "output", "temporary"});

template <class Enumeration, std::size_t Count>
std::string_view name_in(const std::array<std::string_view, Count>& names, Enumeration value) {
  return names.at(static_cast<std::size_t>(value));
}

/// Loops are called `i0`, axes `v0`, and what a lookup sets `k0`.
inline bool is_variable_name(std::string_view name) {
  return name.size() > 1 && std::string_view("ivk").find(name[0]) != std::string_view::npos &&
         name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

}  // namespace tautomer::loop
