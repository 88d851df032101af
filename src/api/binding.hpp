#pragma once

#include <string>

#include "tautomer/ir/tensor.hpp"

namespace tautomer::api {

/// The value of an input of `type` from the path of a `.npy` file, or from numbers separated by commas. Throws an
/// `Error` without a place if the element type or the number of elements does not fit.
ir::Tensor read_binding(const std::string& text, const ir::Type& type);

}  // namespace tautomer::api
