#pragma once

#include <string>

#include "tautomer/api/optimize_file.hpp"

// Options as a user would type them in a shell.
namespace tautomer::api {

/// `--assume a=1 --assume 'b + 1=2'`
std::string assume_flags(const ir::SizeValues& sizes);
/// Those that change what the model computes, one for each item.
std::vector<std::string> specializing_flags(const OptimizeRequest& request);
/// The numbers, the file's name without its folder, or the type of a tensor.
std::string binding_text(const Binding& binding);

}  // namespace tautomer::api
