#pragma once

#include <array>
#include <string>
#include <string_view>

#include "tautomer/loop/program.hpp"

namespace tautomer::loop {

/// By the values of `LoopKind` and `Scope`.
inline constexpr auto kind_names =
    std::to_array<std::string_view>({"serial", "parallel", "vector", "unrolled", "block", "thread"});
inline constexpr auto scope_names = std::to_array<std::string_view>({"global", "shared", "local"});

std::string_view name_of(ir::Function function);

/// Loops are numbered anew, so programs that differ only in those names print alike.
std::string to_string(const Program& program);
/// Throws an `Error` located in `file`. It checks names, types and the kinds of loops, but not that indices are in
/// range.
Program parse_program(std::string_view text, const std::string& file);

}  // namespace tautomer::loop
