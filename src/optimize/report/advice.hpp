#pragma once

#include <optional>

#include "analysis/cost.hpp"

namespace tautomer::optimize {

/// For `Report::example`. A batch has one item and any other size 128, as far as their ranges allow. Where that
/// leaves an axis without elements and a greater power of 2 does not, they are that.
ir::SizeValues example_sizes(const ir::Graph& graph, const ir::Ranges& ranges, const ir::SizeValues& assumed);

/// The sizes near the report's example at which the forms declined for their sizes save most.
std::optional<Advice> advise(const Report& report, const ir::Ranges& ranges);

}  // namespace tautomer::optimize
