#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "tautomer/ir/operator.hpp"

// What a node has a run-time do, in the terms that a profile prices. It follows ONNX Runtime's CPU kernels.
namespace tautomer::target {

/// A tensor at given sizes.
struct SizedValue {
  ir::ElementType element = ir::ElementType::f32;
  std::vector<double> shape;
  /// It is known before the model runs, so a kernel can prepare it once.
  bool is_known = false;
  /// Of a constant with one element.
  std::optional<double> scalar;
};

struct SizedNode {
  const ir::Operation& operation;
  std::vector<SizedValue> operands;
  SizedValue result;
  double flops = 0;
  /// Only matrix products read it, or it alone reads one. They take in a transpose or a scale for nothing.
  bool is_beside_product = false;
  /// For the first of two equal transposes that one elementwise node alone reads: the shape of that node's result.
  /// ONNX Runtime transposes that instead, however much larger it is.
  std::vector<double> pushed_to;
  /// The order of a transpose that makes its first operand for it alone. ONNX Runtime does a reduction before that,
  /// and a product or a transpose may take it in.
  ir::Axes transposed_by;
  /// It is a transpose that only another reads.
  bool is_merged_with_next = false;
};

/// The names of the amounts of a `KernelWork`.
inline constexpr auto work_terms =
    std::to_array<std::string_view>({"setup", "flop", "byte", "piece", "packed_byte", "uncached_byte"});

struct KernelWork {
  /// Empty if the node becomes a part of its neighbour.
  std::string_view kernel;
  /// With those that a kernel wastes on padding.
  double flops = 0;
  /// Read and written, with each time that an operand is read again.
  double bytes = 0;
  /// Rows, runs or matrices that are handled one by one.
  double pieces = 0;
  /// Copied into the layout that the kernel needs.
  double packed_bytes = 0;

  /// The last is the bytes of both kinds that a core's own cache cannot hold.
  std::array<double, work_terms.size()> amounts() const {
    constexpr double cache_bytes = 2 << 20;
    return {1, flops, bytes, pieces, packed_bytes, std::max(bytes + packed_bytes - cache_bytes, 0.0)};
  }
};

KernelWork kernel_work(const SizedNode& node);

}  // namespace tautomer::target
