#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/graph_info.hpp"
#include "analysis/sizes.hpp"
#include "tautomer/target/profile.hpp"

namespace tautomer::optimize {

/// Estimated seconds, kernel by kernel.
class Time {
 public:
  void add(std::string_view kernel, double seconds);
  Time& operator+=(const Time& other);
  double total() const;

  /// Whether it is shorter than `other` even if the estimate for each kernel is a little off.
  bool is_surely_below(const Time& other) const;
  /// Whether it is longer than `other` by enough to notice.
  bool is_clearly_above(const Time& other) const;

 private:
  double in(std::string_view kernel) const;

  std::vector<std::pair<std::string_view, double>> seconds_;
};

/// Whether `longer` seconds are more than `shorter` by enough to notice.
bool is_noticed(double longer, double shorter);

target::SizedValue sized(const ir::Type& type, const SizePoint& point, bool is_known = false,
                         std::optional<double> scalar = {});

/// How a node is written.
struct Written {
  /// The node, and those that compute its sizes.
  std::int64_t calls = 1;
  target::Expansions expanded;
};

Time time_of(const target::Profile& profile, target::SizedNode node, const Written& written, const SizePoint& point);

/// Whether it is one axis of a run-time slice that a later node completes. Only the last one copies anything.
bool is_inner_slice(const ir::Node& node);

/// Estimates the time of a graph's nodes. The target must have a profile.
class Timer {
 public:
  /// Gives the value of a constant with one element, where the graph does not hold it.
  using Scalars = std::function<std::optional<double>(ValueId)>;

  /// `target` and `info` must outlive it.
  Timer(const target::Target& target, const GraphInfo& info) : target_(target), info_(info) {}
  /// For the graph as it would be with only the nodes `live`, which read each value's `stand_in`.
  Timer(const target::Target& target, const GraphInfo& info, std::span<const NodeId> live,
        std::vector<ValueId> stand_in, Scalars scalars);

  target::SizedNode sized_node(NodeId id, const SizePoint& point) const;
  /// Of those among `nodes` that run, at each of `points`. Nodes that `are_new` are written as the target needs them.
  std::vector<Time> times(std::span<const NodeId> nodes, std::span<const SizePoint> points, bool are_new = false) const;
  /// For a transpose: whether it reads, or is read by, another that the run-time merges it with.
  bool is_in_chain(NodeId id) const;
  Time time(std::span<const NodeId> nodes, const SizePoint& point) const { return times(nodes, {&point, 1}).front(); }

 private:
  ValueId read_for(ValueId value) const;
  std::span<const NodeId> users(ValueId value) const;
  bool feeds_only_products(NodeId id, int depth) const;
  bool is_beside_product(NodeId id) const;
  /// The transpose that makes `value` for a single user, or null.
  const ir::Operation* unshared_transpose(ValueId value) const;
  /// The order of all such transposes in a row that end in `value`; empty if there is none.
  ir::Axes transposed_by(ValueId value) const;
  bool is_merged_with_next(NodeId id) const;
  /// As for `SizedNode::pushed_to`; invalid for other nodes.
  ValueId pushed_to(NodeId id) const;

  const target::Target& target_;
  const GraphInfo& info_;
  Scalars scalars_;
  /// These two are by value, and empty for the graph as it is.
  std::vector<ValueId> stand_in_;
  std::vector<std::vector<NodeId>> users_;
};

}  // namespace tautomer::optimize
