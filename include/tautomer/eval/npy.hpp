#pragma once

#include <string>

#include "tautomer/ir/tensor.hpp"

// NumPy's `.npy` files. Both functions throw an `Error` that names the file.
namespace tautomer::eval {

/// Reads versions 1 to 3, in either byte order and in C or Fortran order.
ir::Tensor read_npy(const std::string& path);

/// NumPy has no `bf16`, so that is written as `f32`, which holds every such value.
void write_npy(const std::string& path, const ir::Tensor& tensor);

}  // namespace tautomer::eval
