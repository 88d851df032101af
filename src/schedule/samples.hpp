#pragma once

#include <cstdint>
#include <string>

#include "tautomer/schedule/schedule.hpp"

// The candidates of samples, each with a good guess among them.
namespace tautomer::schedule {

/// Tile sizes for an extent, up to `limit`: its divisors, and round numbers that overshoot little. Where the extent
/// allows, they are multiples of `step`.
Decision factors_of(const loop::Size& extent, std::int64_t limit, std::int64_t step, std::int64_t preferred);

/// Where a block may be computed. A loop goes by its depth among those of the first consumer. The guess is the deepest
/// at which nothing is computed twice, and the consumers keep a loop worth vectorizing.
Decision locations_of(const Schedule& schedule, const std::string& block);

}  // namespace tautomer::schedule
