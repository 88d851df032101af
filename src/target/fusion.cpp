#include "fusion.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

// Exporters spell these patterns in many ways, so each is found loosely around its one telling operator. Taking in a
// node too many costs at most a small saving.
namespace tautomer::target {
namespace {

using ir::NodeId;
using ir::ValueId;
using Names = std::initializer_list<std::string_view>;

class PatternFinder {
 public:
  explicit PatternFinder(const Dataflow& dataflow) : dataflow_(dataflow), graph_(dataflow.graph()) {}

  /// The pattern around `anchor`; empty if there is none.
  std::vector<NodeId> around(NodeId anchor) {
    found_ = {anchor};
    const bool is_pattern = (is(anchor, {"erf", "tanh"}) && gelu(anchor)) ||
                            (is(anchor, {"sqrt"}) && normalization(anchor)) ||
                            (is(anchor, {"softmax"}) && attention(anchor));
    return is_pattern ? std::move(found_) : std::vector<NodeId>();
  }

 private:
  bool is(NodeId node, Names names) const {
    return node.valid() && std::ranges::count(names, graph_[node].operation.name()) != 0 &&
           dataflow_.is_run_time(graph_[node].results.front());
  }
  bool is_scalar(ValueId value) const { return graph_[value].type.ranked && product(graph_[value].type.shape) == 1; }
  bool has_scalar(NodeId node) const {
    return std::ranges::any_of(graph_[node].operands, [&](ValueId operand) { return is_scalar(operand); });
  }
  bool has_weight(NodeId node) const {
    return std::ranges::any_of(graph_[node].operands, [&](ValueId x) { return !dataflow_.is_run_time(x); });
  }

  /// These take a neighbour into the pattern if it is one of `names`, and return it, or else an invalid id.
  NodeId take_producer(NodeId node, Names names) {
    for (const ValueId operand : node.valid() ? std::span(graph_[node].operands) : std::span<const ValueId>()) {
      if (is(graph_[operand].producer, names)) return found_.emplace_back(graph_[operand].producer);
    }
    return {};
  }
  NodeId take_user(NodeId node, Names names) {
    for (const NodeId user : node.valid() ? dataflow_.users(graph_[node].results.front()) : std::span<const NodeId>()) {
      if (is(user, names)) return found_.emplace_back(user);
    }
    return {};
  }

  /// Takes the arithmetic with scalars that leads to `value`.
  void take_scalar_arithmetic(ValueId value, int depth) {
    const NodeId node = graph_[value].producer;
    if (depth == 0 || !is(node, {"add", "mul", "div", "pow"}) || (has_weight(node) && !has_scalar(node))) return;
    found_.push_back(node);
    for (const ValueId operand : graph_[node].operands) take_scalar_arithmetic(operand, depth - 1);
  }

  bool gelu(NodeId anchor) {
    const NodeId plus_one = take_user(anchor, {"add"});
    const NodeId gated = plus_one.valid() && has_scalar(plus_one) ? take_user(plus_one, {"mul"}) : NodeId();
    if (!gated.valid()) return false;
    take_user(gated, {"mul"});
    take_scalar_arithmetic(graph_[anchor].operands.front(), 5);
    for (const ValueId operand : graph_[gated].operands) take_scalar_arithmetic(operand, 1);
    return true;
  }

  bool normalization(NodeId anchor) {
    const NodeId variance = take_producer(take_producer(anchor, {"add"}), {"mean"});
    if (!variance.valid()) return false;
    take_producer(take_producer(take_producer(variance, {"pow", "mul"}), {"sub"}), {"mean"});
    NodeId last = take_user(anchor, {"div"});
    if (last.valid() && has_scalar(last)) last = take_user(last, {"mul"});
    if (const NodeId narrowed = take_user(last, {"cast"}); narrowed.valid()) last = narrowed;
    take_user(take_user(last, {"mul"}), {"add"});
    return true;
  }

  /// Takes what lies between a projection and the product that uses it as queries, keys or values.
  void take_head_path(ValueId value) {
    constexpr int longest_path = 10;
    NodeId node = graph_[value].producer;
    for (int steps = 0; steps < longest_path; ++steps) {
      if (is(node, {"matmul", "gemm"}) && has_weight(node)) return found_.push_back(node);
      if (!is(node, {"transpose", "reshape", "slice", "stretch"}) &&
          !(is(node, {"add", "mul", "div"}) && (has_weight(node) || has_scalar(node)))) {
        return;
      }
      found_.push_back(node);
      const std::vector<ValueId>& operands = graph_[node].operands;
      const auto is_main = [&](ValueId x) { return dataflow_.is_run_time(x) && !is_scalar(x); };
      const auto main = std::ranges::find_if(operands, is_main);
      node = main == operands.end() ? NodeId() : graph_[*main].producer;
    }
  }

  /// The product of queries and keys behind `value`, through scaling and masking.
  NodeId take_scores(ValueId value, int depth) {
    const NodeId node = graph_[value].producer;
    if (is(node, {"matmul"})) return found_.emplace_back(node);
    if (depth == 0 || !is(node, {"add", "sub", "mul", "div", "where", "cast", "reshape", "maximum", "stretch"}))
      return {};
    for (const ValueId operand : graph_[node].operands) {
      if (const NodeId scores = take_scores(operand, depth - 1); scores.valid()) {
        found_.push_back(node);
        return scores;
      }
    }
    return {};
  }

  /// Takes the arithmetic that turns a mask of ones and zeros into an offset.
  void take_mask_path(ValueId value, int depth) {
    const NodeId node = graph_[value].producer;
    if (depth == 0 ||
        !(is(node, {"cast", "expand_dims", "reshape", "stretch"}) || (is(node, {"mul", "sub"}) && has_scalar(node))))
      return;
    found_.push_back(node);
    for (const ValueId operand : graph_[node].operands) take_mask_path(operand, depth - 1);
  }

  bool attention(NodeId anchor) {
    const NodeId scores = take_scores(graph_[anchor].operands.front(), 5);
    const std::vector<NodeId> masking = found_;
    NodeId weights = anchor;
    for (int steps = 0; steps < 3; ++steps) {
      if (const NodeId next = take_user(weights, {"cast", "where", "reshape", "mul", "stretch"}); next.valid())
        weights = next;
    }
    const NodeId mixed = take_user(weights, {"matmul"});
    if (!scores.valid() || !mixed.valid() || has_weight(scores)) return false;
    take_user(take_user(mixed, {"transpose"}), {"reshape"});
    for (const ValueId operand : graph_[scores].operands) take_head_path(operand);
    take_head_path(graph_[mixed].operands.back());
    for (const NodeId node : masking) {
      if (is(node, {"add"})) take_mask_path(graph_[node].operands.back(), 5);
    }
    return true;
  }

  const Dataflow& dataflow_;
  const ir::Graph& graph_;
  std::vector<NodeId> found_;
};

}  // namespace

std::vector<std::vector<NodeId>> commonly_fused(const Dataflow& dataflow) {
  std::vector<std::vector<NodeId>> groups;
  std::vector<bool> is_taken(dataflow.graph().node_count());
  PatternFinder finder(dataflow);
  for (const NodeId anchor : dataflow.order()) {
    std::vector<NodeId> nodes;
    for (const NodeId node : finder.around(anchor)) {
      if (!is_taken[node.index()]) nodes.push_back(node);
      is_taken[node.index()] = true;
    }
    if (!nodes.empty()) groups.push_back(std::move(nodes));
  }
  return groups;
}

}  // namespace tautomer::target
