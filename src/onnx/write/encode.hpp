#pragma once

#include <vector>

#include "tautomer/target/onnx_support.hpp"
#include "write/draft.hpp"
#include "write/size_wires.hpp"

namespace tautomer::onnx {

/// Adds the ONNX form of a new node to the draft, and returns its result. That is one node wherever it can be, with
/// those that compute its sizes. The node must have some support.
WireId encode(const target::OnnxNode& node, std::vector<WireId> inputs, Draft& draft, SizeWires& sizes);

/// `indices` into an axis of `length`, with the negative ones counted from the front.
WireId encode_from_front(const ir::Tensor& indices, const ir::Size& length, Draft& draft, SizeWires& sizes);

/// The product of a tensor and a vector, by way of a column.
WireId encode_through_column(const target::OnnxNode& node, std::vector<WireId> inputs, Draft& draft);

/// An `If` on whether `size` is positive. `results` are those of one branch, and then those of the other.
std::vector<WireId> encode_conditional(WireId size, std::vector<WireId> results, DraftConditional conditional,
                                       Draft& draft);

}  // namespace tautomer::onnx
