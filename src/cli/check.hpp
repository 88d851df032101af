#pragma once

#include "command.hpp"
#include "tautomer/api/optimization.hpp"

namespace tautomer::cli {

/// Compares a result that is not written yet with its input, in ONNX Runtime.
Exit check_result(const api::Optimization& optimization);

}  // namespace tautomer::cli
