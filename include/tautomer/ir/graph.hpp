#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tautomer/ir/operator.hpp"
#include "tautomer/ir/ranges.hpp"
#include "tautomer/ir/tensor.hpp"
#include "tautomer/support/id.hpp"

namespace tautomer::ir {

using ValueId = Id<struct ValueTag>;
using NodeId = Id<struct NodeTag>;

enum class ValueKind : std::uint8_t {
  input,
  param,  ///< An input that is known ahead of time, so that work on it and on constants alone is free.
  constant,
  result,
};

struct Value {
  /// May be empty. No two live values share a name.
  std::string name;
  Type type;
  ValueKind kind = ValueKind::result;
  /// Of a result.
  NodeId producer;
  /// Of a constant.
  std::optional<Tensor> data;
  /// Something outside the graph refers to it by name, so an `identity` that produces it has a purpose.
  bool name_is_used = false;
};

/// What may be known of an opaque node all the same.
struct OpaqueFacts {
  Size flops;
  /// If set, gives the results for constant operands, or throws `Error` where they are undefined.
  std::function<std::vector<Tensor>(std::span<const Tensor>)> evaluate;
  /// Every run-time gives those very bits.
  bool is_exact = false;
  /// Its floating-point results are made of its operands' elements, unchanged, as those of a conditional are.
  bool only_forwards = false;
};

struct Node {
  /// Canonical.
  Operation operation;
  std::vector<ValueId> operands;
  /// Only an opaque node has other than one.
  std::vector<ValueId> results;
  /// May be empty.
  std::string name;
  /// The optimizer must treat it as opaque.
  bool kept = false;
  /// False for the parts of one run-time operator with several results: removing one part saves no operator.
  bool charged = true;
  /// It and its one user are parts of one run-time operator, which is no longer one if they are taken apart.
  bool is_link = false;
  /// Nodes of two scopes, such as the branches of a conditional, run apart, and are never rewritten together. A
  /// scope has a higher number than those around it, and a new node starts in the innermost of its operands.
  std::uint32_t scope = 0;
  /// May be null.
  std::shared_ptr<const OpaqueFacts> facts;
};

/// Marks the opaque node that chooses between two equal forms at run time. Its first operand is a size. Where that is
/// positive its results are the next operands, and elsewhere the last ones.
inline constexpr std::string_view dispatch_label = "dispatch on sizes";
/// Marks an opaque node that a generated kernel computes. Its signature is the name of that operator in
/// `kernel_domain`.
inline constexpr std::string_view kernel_label = "generated kernel";
inline constexpr std::string_view kernel_domain = "ai.tautomer";

struct Output {
  std::string name;
  ValueId value;
};

struct Replacement {
  ValueId old_value;
  ValueId new_value;
};

/// A tensor graph that only grows: rewriting adds nodes and redirects uses, and what no output reaches is dead.
/// Ids therefore stay valid, which lets a writer tell what still stands as it was read. References do not.
class Graph {
 public:
  ValueId add_input(std::string name, Type type, ValueKind kind = ValueKind::input);
  ValueId add_constant(std::string name, Tensor data);
  /// Adds a node and returns its result, which gets `name`. Throws as `apply` does, and then adds nothing.
  ValueId add(const Operation& operation, std::vector<ValueId> operands, std::string name = {});
  /// Adds a node of unknown meaning; of each result only the name and type are read. It is never rewritten. Two
  /// are merged only if they have the same operands, `label` and `signature`, and that is not empty.
  NodeId add_opaque(std::string label, std::vector<ValueId> operands, std::vector<Value> results,
                    std::string signature = {});
  void add_output(std::string name, ValueId value);

  /// Makes every use of each old value, outputs included, a use of its new one, in one pass over the graph.
  /// Replacements may chain. Types must agree and no cycle may arise. A new value without a name takes the old one's.
  void replace(std::span<const Replacement> replacements);
  /// What stands for `value` after all replacements so far.
  ValueId resolve(ValueId value) const;

  const Value& operator[](ValueId value) const { return values_[value.index()]; }
  const Node& operator[](NodeId node) const { return nodes_[node.index()]; }
  /// For names and marks; types, operands and results belong to the graph.
  Value& edit(ValueId value) { return values_[value.index()]; }
  Node& edit(NodeId node) { return nodes_[node.index()]; }
  /// Dead ones included.
  std::size_t value_count() const { return values_.size(); }
  std::size_t node_count() const { return nodes_.size(); }

  /// Inputs and parameters in the order added, used or not.
  const std::vector<ValueId>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  void set_outputs(std::vector<Output> outputs) { outputs_ = std::move(outputs); }

  /// The nodes that the outputs need, operands first. The order follows from the structure alone, not from ids.
  std::vector<NodeId> live_nodes() const;
  /// The same for the nodes that `roots` need.
  std::vector<NodeId> nodes_for(std::span<const ValueId> roots) const;
  std::vector<Type> types(std::span<const ValueId> values) const;
  /// The definition and FLOPs of a node that is not opaque.
  Application application(NodeId node) const;

  /// The ranges promised for named sizes.
  Ranges ranges;

 private:
  ValueId add_value(Value value);

  std::vector<Value> values_;
  std::vector<ValueId> replaced_by_;
  std::vector<Node> nodes_;
  std::vector<ValueId> inputs_;
  std::vector<Output> outputs_;
};

/// The name by which a user knows a node: its own, or else that of its first result. May be empty.
const std::string& display_name(const Graph& graph, NodeId node);

/// The names of the sizes in the inputs' types, in order of appearance.
std::vector<std::string> input_size_names(const Graph& graph);

}  // namespace tautomer::ir
