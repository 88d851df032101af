#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tautomer/codegen/device.hpp"
#include "tautomer/support/process.hpp"

namespace tautomer::codegen {

/// Writes `source` to `file` in the folder, and runs the C compiler on it there. Throws an `Error` with its message.
void compile_c(const ScratchFolder& folder, const std::string& file, std::string_view source, Instructions instructions,
               const std::vector<std::string>& arguments, std::optional<double> seconds = {});

}  // namespace tautomer::codegen
