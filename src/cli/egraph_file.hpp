#pragma once

#include <string>
#include <vector>

#include "command.hpp"
#include "tautomer/egraph/serialized.hpp"

namespace tautomer::cli {

/// `--root`
Argument roots_argument(std::vector<std::string>& roots);

/// Reads an e-graph with at least one root. Any `roots` take the place of the file's: each is the id of a class or a
/// node, or a term that the e-graph holds.
egraph::Serialized read_egraph(const std::string& path, const std::vector<std::string>& roots);

}  // namespace tautomer::cli
