#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tautomer/ir/graph.hpp"

namespace tautomer::optimize {

/// Stands for a size that has no upper bound.
inline constexpr std::int64_t large_size = 1024;

/// A value for each named size, at which costs become numbers.
class SizePoint {
 public:
  /// A name without a value counts as `otherwise`.
  explicit SizePoint(std::map<std::string, double, std::less<>> values = {}, double otherwise = 1)
      : values_(std::move(values)), otherwise_(otherwise) {}
  /// Never negative.
  double operator()(const ir::Size& size) const;
  double elements(const ir::Shape& shape) const;
  double bytes(const ir::Type& type) const {
    return elements(type.shape) * static_cast<double>(byte_width(type.element));
  }

  friend bool operator==(const SizePoint&, const SizePoint&) = default;

 private:
  double signed_value(const ir::Size& size) const;

  std::map<std::string, double, std::less<>> values_;
  double otherwise_;
};

/// The named sizes that the inputs and the attributes of a graph use, dead nodes included.
std::vector<std::string> size_names(const ir::Graph& graph);

/// The graph's ranges, narrowed by what must hold for the graph to be defined at all.
ir::Ranges implied_ranges(const ir::Graph& graph);

}  // namespace tautomer::optimize
