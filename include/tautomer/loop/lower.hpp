#pragma once

#include <span>
#include <string>
#include <vector>

#include "tautomer/ir/graph.hpp"
#include "tautomer/loop/program.hpp"

namespace tautomer::loop {

/// The program's names are plain identifiers, whatever the graph's are.
struct Lowered {
  Program program;
  /// For each input of the program: the graph's inputs in order, and then its constants.
  std::vector<ir::ValueId> operands;
  /// For each of its sizes, the graph's name.
  std::vector<std::string> sizes;
};

/// One nest for each primitive step that computes. A step that only moves data becomes a part of its consumers'
/// indices, unless it is an output, or padding that sliding windows read. Throws an `Error` for an opaque node.
Lowered lower(const ir::Graph& graph, std::span<const ir::Output> outputs);

}  // namespace tautomer::loop
