#pragma once

#include <vector>

#include "tautomer/api/optimization.hpp"

namespace tautomer::api {

/// Applies the request's ranges and bindings to a graph's inputs. Throws an `Error` that names the option at fault.
Signature signature_of(const OptimizeRequest& request, std::vector<onnx::Input> inputs, const ir::Ranges& declared);
Signature signature_of(const OptimizeRequest& request, const ir::Graph& graph);

}  // namespace tautomer::api
