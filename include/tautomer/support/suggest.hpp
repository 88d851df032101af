#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tautomer {

/// The end of a message about an unknown `name`: "; did you mean 'x'?" if a known one is close, else the known ones
/// if they are few, else nothing.
std::string suggestion(std::string_view name, std::span<const std::string> known);

}  // namespace tautomer
