#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tautomer/optimize/optimize.hpp"

namespace tautomer::optimize {

/// A value for each named size, at which costs become numbers.
class Point {
 public:
  explicit Point(std::map<std::string, double, std::less<>> values = {}) : values_(std::move(values)) {}
  /// Never negative. A name without a value counts as 1.
  double operator()(const ir::Size& size) const;
  double elements(const ir::Shape& shape) const;

  friend bool operator==(const Point&, const Point&) = default;

 private:
  double signed_value(const ir::Size& size) const;

  std::map<std::string, double, std::less<>> values_;
};

/// The named sizes that the inputs and the attributes of a graph use, dead nodes included.
std::vector<std::string> size_names(const ir::Graph& graph);

/// Decides whether one form is cheaper than another.
class CostModel {
 public:
  /// Costs are compared for sizes from 1, even where `ranges` allow 0.
  CostModel(ir::Ranges ranges, const Options& options);

  std::int64_t op_cost() const { return op_cost_; }
  ir::Size total(const Work& work) const { return work.flops + ir::Size(op_cost_) * work.operators; }

  /// Whether `after` is never dearer and cheaper somewhere, or is so once the assumed sizes are put in.
  /// Where the totals are equal, the data moved decides.
  bool improves(const Work& before, const Work& after) const;
  /// Whether `saving` is more than `percent` of `base` for all typical sizes: the assumed ones, or else large ones.
  bool saves_over(const ir::Size& saving, const ir::Size& base, std::int64_t percent) const;
  /// Where `after` is cheaper, in the sizes that are not assumed.
  ir::Condition cheaper_when(const Work& before, const Work& after) const;

  /// A few points at which to look for cheaper forms of a graph with these sizes. The first is the most typical, and
  /// the last has the smallest sizes.
  std::vector<Point> sample_points(const std::vector<std::string>& names) const;

 private:
  bool is_gain(const ir::Size& saving) const;
  Point point(const std::vector<std::string>& names, const std::function<bool(const std::string&)>& is_large) const;

  ir::Ranges ranges_;
  ir::Substitution assumed_;
  std::int64_t op_cost_;
};

}  // namespace tautomer::optimize
