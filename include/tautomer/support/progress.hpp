#pragma once

#include <functional>
#include <string_view>

namespace tautomer {

/// Receives a one-line status of a long computation; each replaces the last. May be empty. Libraries never print.
using Progress = std::function<void(std::string_view status)>;

}  // namespace tautomer
