#pragma once

#include <vector>

#include "tautomer/ir/graph.hpp"
#include "tautomer/target/kernels.hpp"

namespace tautomer::optimize {

/// What each run-time node of a graph without named sizes has a kernel do. A profile is fitted to this.
std::vector<target::KernelWork> kernel_work(const ir::Graph& graph);

}  // namespace tautomer::optimize
