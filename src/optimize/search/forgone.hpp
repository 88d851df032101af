#pragma once

#include "search/change_log.hpp"

namespace tautomer::optimize {

/// Searches the regions that hold a guard again without it, and logs what would then be accepted as declined for
/// numerics. The graph must be one in which the guarded search finds nothing.
void log_forgone_changes(GraphFacts facts, const Partitioning& how, SearchCache& searches, ChangeLog& log);

}  // namespace tautomer::optimize
