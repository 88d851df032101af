#pragma once

#include <cstddef>
#include <memory>

#include "tautomer/egraph/runner.hpp"

namespace tautomer::egraph {

/// The built-in scheduler that the options name, for a set of this many rules.
std::unique_ptr<RuleScheduler> make_scheduler(const RunOptions& options, std::size_t rules);

}  // namespace tautomer::egraph
