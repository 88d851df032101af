#pragma once

#include <span>
#include <vector>

#include "tautomer/egraph/egraph.hpp"

namespace tautomer::cli {

/// For each root of a rebuilt e-graph, its term with the fewest nodes. Throws `Error` for one too large to print.
std::vector<egraph::Term> smallest_terms(const egraph::EGraph& graph, std::span<const egraph::ClassId> roots);

}  // namespace tautomer::cli
