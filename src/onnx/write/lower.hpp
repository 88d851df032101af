#pragma once

#include <vector>

#include "write/draft.hpp"
#include "write/kernels.hpp"
#include "write/size_wires.hpp"

namespace tautomer::onnx {

/// Adds the ONNX form of a new node to the draft, and returns its result. That is one node wherever it can be, with
/// those that compute its sizes. The request must have some support.
WireId lower(const Request& request, std::vector<WireId> inputs, Draft& draft, SizeWires& sizes);

/// The product of a tensor and a vector, by way of a column.
WireId lower_through_column(const Request& request, std::vector<WireId> inputs, Draft& draft);

}  // namespace tautomer::onnx
