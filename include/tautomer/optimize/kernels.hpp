#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tautomer/optimize/optimize.hpp"

namespace tautomer::optimize {

/// Nodes that could be one kernel, as a graph with one output. Each named size is the length of an input's axis.
struct KernelRequest {
  const ir::Graph& graph;
  /// At which to time it.
  ir::SizeValues sizes;
  /// Its part of the model's estimated time, over all the places that have it.
  double share = 0;
};

struct MeasuredKernel {
  std::string name;
  /// On one thread.
  double seconds = 0;
};

/// Gives nothing if there is no such kernel to be had.
using KernelMaker = std::function<std::optional<MeasuredKernel>(const KernelRequest&)>;

/// Finds the groups of nodes that only pass over memory, has `make` time each as one kernel, and extracts the fastest
/// graph. The winners become opaque nodes, and entries of `report`. The options must have a target with a profile.
void use_kernels(ir::Graph& graph, const Options& options, const KernelMaker& make, Report& report);

}  // namespace tautomer::optimize
