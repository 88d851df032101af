#pragma once

#include <vector>

#include "tautomer/api/optimization.hpp"

namespace tautomer::api {

/// Applies the request's ranges and bindings to a graph's inputs. Throws an `Error` that names the option at fault.
Signature signature_of(const OptimizeRequest& request, std::vector<onnx::Input> inputs);
Signature signature_of(const OptimizeRequest& request, const ir::Graph& graph);

/// Apart from `signature_of`, since the sizes that depend on data are known only once the nodes are read.
void check_assumed_names(const OptimizeRequest& request, const std::vector<onnx::Input>& inputs,
                         const std::vector<std::string>& data_sizes);

}  // namespace tautomer::api
