#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "read/context.hpp"

namespace tautomer::onnx {

/// What is known of some ONNX operators.
struct Reader {
  /// Separated by spaces. One outside the default domain is `DOMAIN.NAME`.
  std::string_view operators;
  std::function<void(NodeContext&)> read;
  /// Two such nodes with equal inputs and attributes may become one.
  bool can_merge = true;
};

std::vector<Reader> elementwise_readers();
std::vector<Reader> shape_readers();
std::vector<Reader> indexing_readers();
std::vector<Reader> algebra_readers();
std::vector<Reader> window_readers();

/// Gives the first output the shape of the first input.
inline void keep_shape(NodeContext& context) { context.set_shape(context.shape(0)); }

}  // namespace tautomer::onnx
