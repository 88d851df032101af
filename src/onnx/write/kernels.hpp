#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "tautomer/ir/operator.hpp"
#include "tautomer/ir/ranges.hpp"
#include "write/draft.hpp"

// What an opset can express, and what ONNX Runtime's CPU provider runs correctly.
namespace tautomer::onnx {

/// A new node, and the model that it is to go into.
struct Request {
  const ir::Operation& operation;
  std::span<const ir::Type> operands;
  std::int64_t opset;
  const ir::Ranges& ranges;
};

enum class Support : std::uint8_t {
  none,
  /// Valid ONNX, which may lack a kernel, round an attribute, or go wrong at some size.
  valid,
  full,
};

Support support_of(const Request& request);
/// The ONNX operator of the same meaning; empty if there is none.
std::string_view onnx_name(const ir::Operation& operation);

/// Whether a `matmul` with a vector is written as `Einsum`: see safe_products.hpp.
bool needs_einsum(const Request& request);

/// How to write a `reshape`.
struct ReshapeForm {
  /// "Reshape", or "Squeeze" or "Unsqueeze" with `sizes` as the axes.
  std::string_view op;
  std::vector<ir::Size> sizes;
  bool allows_zero = false;
  bool is_right_at_zero = true;
};
ReshapeForm reshape_form(const Request& request);

/// The `start` or `stop` of a `slice` as a `Slice` takes it: a number wherever one is right at every size.
ir::Size slice_bound(const Request& request, std::string_view name);

}  // namespace tautomer::onnx
