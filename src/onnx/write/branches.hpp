#pragma once

#include <array>
#include <span>
#include <vector>

#include "write/draft.hpp"

namespace tautomer::onnx {

/// A node, with the nodes of its two branches if it is a new `If`.
struct NestedNode {
  const DraftNode* node;
  std::array<std::vector<NestedNode>, 2> branches;
};

/// Moves the nodes of one scope, which are in order, into the branches that alone need them. `read_elsewhere` are the
/// wires that anything but these nodes reads.
std::vector<NestedNode> nest_in_branches(std::span<const DraftNode* const> nodes,
                                         std::span<const WireId> read_elsewhere);

}  // namespace tautomer::onnx
