#pragma once

#include <vector>

#include "tautomer/target/target.hpp"

namespace tautomer::target {

/// The nodes of each GELU, layer or RMS normalization, and attention block. No node is listed twice.
std::vector<std::vector<ir::NodeId>> commonly_fused(const Dataflow& dataflow);

}  // namespace tautomer::target
