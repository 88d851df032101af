#pragma once

#include "tautomer/api/optimize_file.hpp"

namespace tautomer::api {

/// The value of an input of `type`. Throws an `Error` without a place if the element type or the shape does not fit.
ir::Tensor read_binding(const Binding& binding, const ir::Type& type);

}  // namespace tautomer::api
