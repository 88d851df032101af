#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <unordered_map>

#include "analysis/graph_info.hpp"
#include "tautomer/ir/signs.hpp"

namespace tautomer::optimize {

/// A larger constant is neither compared with others nor searched for a fill, so that it can stay on disk.
inline constexpr std::size_t most_inspected_bytes = std::size_t{4} << 20U;

/// Names one value for each set of constants that are equal bit for bit.
class EqualConstants {
 public:
  /// Any other value stands for itself.
  ValueId representative(const ir::Graph& graph, ValueId value);

 private:
  std::unordered_multimap<std::size_t, ValueId> by_hash_;
  std::unordered_map<ValueId, ValueId> known_;
};

/// What the elements of a constant are like. Of a large one, only those at its ends are read.
struct ConstantProfile {
  bool is_finite = true;
  double lowest = 0;
  double highest = 0;
  /// Most elements have many digits, so that multiplying by them rounds.
  bool is_inexact = false;
  /// They also differ from each other, as the result of training does.
  bool is_trained = false;

  double magnitude() const { return std::max(-lowest, highest); }
};

/// What is known of each constant. It lasts from round to round, so that each is read once.
class ConstantFacts {
 public:
  /// The scalar that all elements are, if the value is a constant of one element, or is filled with 0, 1 or -1.
  const std::optional<ir::Operation>& uniform(const ir::Graph& graph, ValueId value);
  const ConstantProfile& profile(const ir::Graph& graph, ValueId constant);
  /// Nothing is known of any value but a constant that is small enough to be profiled whole.
  ir::Signs signs(const ir::Graph& graph, ValueId value);

  EqualConstants equal;

 private:
  std::unordered_map<ValueId, std::optional<ir::Operation>> uniform_;
  std::unordered_map<ValueId, ConstantProfile> profiles_;
};

}  // namespace tautomer::optimize
