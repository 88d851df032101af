#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "tautomer/ir/operator.hpp"
#include "tautomer/ir/ranges.hpp"

// Which operations an ONNX opset can express, and which of those ONNX Runtime's CPU provider runs correctly.
namespace tautomer::target {

/// Operators of other opsets may mean something else.
inline constexpr std::int64_t oldest_opset = 7;
inline constexpr std::int64_t newest_opset = 27;

/// The model that new nodes are to go into.
struct OnnxFormat {
  std::int64_t opset = 0;
  ir::Ranges ranges;
};

/// A new node of such a model.
struct OnnxNode {
  const ir::Operation& operation;
  std::span<const ir::Type> operands;
  std::int64_t opset;
  const ir::Ranges& ranges;
};

enum class Support : std::uint8_t {
  none,
  /// Valid ONNX, which may lack a kernel, round an attribute, or go wrong at some size.
  valid,
  /// Only as one of ONNX Runtime's own operators.
  extension,
  full,
};

/// `reads_transpose` is as in `NewNode`.
Support support_of(const OnnxNode& node, bool reads_transpose = false);
/// Whether the opset has the operator `name` of the graph, and ONNX Runtime a kernel for that element type.
bool has_kernel(std::string_view name, ir::ElementType element, std::int64_t opset);
/// The operator of the domain `com.microsoft` that must stand for the node; empty if none can, or a standard one does.
std::string_view extension_name(const OnnxNode& node);
/// The ONNX operator of the same meaning; empty if there is none.
std::string_view onnx_name(const ir::Operation& operation);

}  // namespace tautomer::target
