#include "report/effect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <ranges>

#include "fusion/recognizer.hpp"
#include "report/explain.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::optimize {
namespace {

using Names = std::initializer_list<std::string_view>;

const Names products{"matmul", "gemm", "einsum"};
const Names convolutions{"conv", "conv_transpose"};
const Names reductions{"sum", "mean", "avg_pool"};
const Names layouts{"transpose", "reshape", "expand_dims", "broadcast_to", "identity", "sizes"};

/// How many nodes of each operator a form has that the other lacks.
class Census {
 public:
  void add(const std::string& name) { ++counts_[name]; }
  int count(Names names) const {
    int total = 0;
    for (const auto& [name, count] : counts_) total += std::ranges::count(names, name) != 0 ? count : 0;
    return total;
  }
  /// The operators of which it has more than `other`, layouts aside.
  std::vector<std::string> beyond(const Census& other) const {
    std::vector<std::string> names;
    for (const auto& [name, count] : counts_) {
      if (count > other.count({name}) && std::ranges::count(layouts, name) == 0) names.push_back(name);
    }
    return names;
  }

 private:
  std::map<std::string, int> counts_;
};

/// The run-time operators that one form of a trace has, and the other lacks.
Census only_in(const Trace& trace, const Trace::Positions& form, const Trace::Positions& other) {
  const auto never = [](std::size_t) { return false; };
  const std::vector<bool> was = reached(trace.values, other, never);
  const std::vector<bool> is = reached(trace.values, form, never);
  std::vector<bool> runs(trace.values.size());
  Census census;
  for (std::size_t at = 0; at < trace.values.size(); ++at) {
    const Trace::Value& value = trace.values[at];
    runs[at] = value.kind == ir::ValueKind::input ||
               std::ranges::any_of(value.operands, [&](std::size_t operand) { return runs[operand]; });
    if (runs[at] && is[at] && !was[at] && value.operation) census.add(value.operation->name());
  }
  return census;
}

/// Which part of its operand a node takes; empty if it is no selection.
std::optional<std::string> selected_part(const ir::Graph& graph, const ir::Node& node) {
  if (!node.operation.is("slice") && !node.operation.is("gather")) return std::nullopt;
  const ir::Size& length = graph[node.operands.front()].type.shape[node.operation.axis()];
  ir::Size start;
  if (node.operation.is("slice")) {
    start = node.operation.size("start");
    if (node.operation.size("stop") - start != 1) return "the part that is used";
  } else if (const std::optional<ir::Tensor>& index = graph[node.operands[1]].data;
             index && index->element_count() == 1) {
    start = index->integer_at(0) < 0 ? length + index->integer_at(0) : index->integer_at(0);
  } else {
    return "the rows that are gathered";
  }
  const std::string axis = to_string(merge_instances(length));
  if (merge_instances(length - start) == 1) return "the last position of " + axis;
  return fmt::format("position {} of {}", to_string(merge_instances(start)), axis);
}

}  // namespace

std::string describe_effect(const ir::Graph& graph, std::span<const NodeId> removed, const Rewrite& rewrite) {
  const Trace& trace = *rewrite.trace;
  const Census gone = only_in(trace, trace.before, trace.after);
  const Census come = only_in(trace, trace.after, trace.before);
  for (const auto& [name, words] : fused_operators) {
    if (come.count({name}) > gone.count({name})) return fmt::format("{} is one operator", words);
  }
  const bool changes_flops = rewrite.before.flops != rewrite.after.flops;
  const std::vector<std::string> lost = gone.beyond(come);
  const std::vector<std::string> gained = come.beyond(gone);
  if (changes_flops && come.count({"slice", "gather"}) > 0) {
    for (const NodeId id : std::views::reverse(removed)) {
      if (const std::optional<std::string> part = selected_part(graph, graph[id])) return "Computes only " + *part;
    }
  }
  if (gone.count({"conv_transpose"}) > come.count({"conv_transpose"}) && come.count({"conv"}) > gone.count({"conv"}))
    return "A transposed convolution is a plain one";
  if (gone.count(convolutions) > 0 && come.count(convolutions) > gone.count(convolutions))
    return "A convolution is split where its result was";
  if (come.count(convolutions) < gone.count(convolutions))
    return come.count(products) > gone.count(products) ? "A convolution is a matrix product"
                                                       : "Convolutions are merged";
  if (changes_flops && gone.count(reductions) > 0 && gone.count(products) + gone.count(convolutions) > 0)
    return "A sum or mean is taken before a product";
  if (gone.count(convolutions) > 0 && gained.empty() && !lost.empty())
    return fmt::format("A convolution takes in the {} beside it", listed(lost));
  if (come.count(products) > 0 && come.count(products) < gone.count(products)) return "Matrix products are merged";
  if (changes_flops &&
      (gone.count(products) > 1 || gone.count({"einsum"}) > 0 || come.count(products) > gone.count(products)))
    return "Matrix products are taken in a cheaper order";
  if (gone.count(products) > 0 && gone.count({"broadcast_to", "tile"}) > come.count({"broadcast_to", "tile"}))
    return "A product reads an operand once, without copies of it";
  if (come.count({"gemm"}) > gone.count({"gemm"})) return "A product and its bias are one operator";
  if (lost.empty() && gained.empty()) {
    if (changes_flops) return "Arithmetic is done on smaller tensors";
    if (gone.count(convolutions) > 0) return "A convolution gets the layout of a faster kernel";
    if (gone.count(products) > 0) return "A product gets its operands in a better layout";
    if (gone.count({"transpose", "broadcast_to"}) == 0 && come.count(layouts) > gone.count(layouts))
      return "An operator gets the layout of a faster kernel";
    return "Data is transposed or reshaped less";
  }
  if (gained.empty()) return "Does without some " + listed(lost);
  return lost.empty() ? "Is rearranged, with more " + listed(gained)
                      : fmt::format("Replaces {} by {}", listed(lost), listed(gained));
}

}  // namespace tautomer::optimize
