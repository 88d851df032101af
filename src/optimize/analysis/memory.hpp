#pragma once

#include <span>
#include <vector>

#include "analysis/sizes.hpp"

namespace tautomer::optimize {

/// How large the tensors of other forms of a graph may be: 16 times the largest that the graph itself has, counting
/// those that a run-time makes inside an `einsum`.
class MemoryLimit {
 public:
  MemoryLimit(const ir::Graph& graph, std::span<const SizePoint> points);

  /// At one of the points.
  double most_elements(std::size_t point) const;
  /// Whether a result may have a tensor of this shape: at no point is it larger than the limit at the graph's largest.
  bool allows(const ir::Shape& shape) const;
  bool allows(const ir::Shape& shape, const SizePoint& point) const;
  /// Whether rules should look for forms with it: it is within the limit at some point.
  bool is_worth_exploring(const ir::Shape& shape) const;

 private:
  static constexpr double always_allowed = 1U << 20U;

  std::vector<SizePoint> points_;
  std::vector<double> bounds_;
};

}  // namespace tautomer::optimize
