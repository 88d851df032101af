#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "origin.hpp"
#include "tautomer/ir/graph.hpp"

namespace tautomer::onnx {

using Integers = std::vector<std::int64_t>;
/// A value of the model being written.
using WireId = Id<struct WireTag>;

struct Wire {
  /// The name that it should have. `finish` replaces one that is empty or taken.
  std::string name;
  /// It is the value that the model read has under that name.
  bool is_original = false;
  /// Something outside the graph's nodes knows it by that name.
  bool is_fixed = false;
};

using DraftAttribute = std::pair<const char*, std::variant<std::int64_t, Integers, float, std::string>>;

/// Whether a node may leave a loop.
enum class Mobility : std::uint8_t {
  fixed,
  if_reached,   ///< It may fail, so the loop must be sure to run.
  if_constant,  ///< Likewise, but it cannot fail on constants that have passed shape inference.
  free,
};

/// A new `If`. Its inputs are the condition, the results of one branch, and those of the other.
struct DraftConditional {
  std::vector<ir::Type> result_types;
  /// Whether a branch takes in all new nodes that only it needs, or just those that make its results.
  bool takes_all = false;
};

struct DraftNode {
  /// If valid, the node is a copy, and only its wires and name count.
  SourceId source;
  std::string op;
  std::vector<DraftAttribute> attributes;
  /// Invalid where one is left out.
  std::vector<WireId> inputs;
  std::vector<WireId> outputs;
  /// The outputs of the source's bodies, one after the other, or else its captures.
  std::vector<WireId> captures;
  std::string name;
  /// Where it belongs, unless its users need it further out. Invalid for wherever they need it.
  ScopeId scope;
  Mobility mobility = Mobility::free;
  /// Of a new node; empty for the default one.
  std::string_view domain;
  std::optional<DraftConditional> conditional;
};

/// An initializer: a copy if `source` is valid, and else `data`.
struct DraftWeight {
  WireId wire;
  SourceId source;
  std::optional<ir::Tensor> data;
  /// As for a node.
  ScopeId scope;
};

/// An input or an output.
struct Port {
  std::string name;
  WireId wire;
  ir::Type type;
  /// The model's own declaration still holds.
  bool is_original = false;
};

/// A wire whose elements are known.
struct DraftConstant {
  WireId wire;
  ir::Tensor data;
  /// Invalid for a new one.
  SourceId source;
};

struct DraftBody {
  std::vector<WireId> inputs;
  std::vector<ir::Type> output_types;
};

/// What a call of a function reads and makes. A wire is invalid if the draft has no such value.
struct DraftCall {
  std::vector<WireId> inputs;
  std::vector<WireId> outputs;
};

/// New nodes for a function of the model, between the wires of one of its calls.
struct DraftFunction {
  const pb::FunctionProto* function;
  DraftCall ports;
  std::vector<DraftConstant> constants;
  std::vector<DraftNode> nodes;
};

/// The model to be written. The nodes of all scopes are in one list.
struct Draft {
  std::vector<Wire> wires;
  std::vector<DraftNode> nodes;
  std::vector<DraftWeight> weights;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<DraftConstant> constants;
  /// In the order of the origin's scopes and calls.
  std::vector<DraftBody> bodies;
  std::vector<DraftCall> calls;
  std::vector<DraftFunction> functions;
  /// The wires whose shapes a run-time would infer wrongly, with their types.
  std::vector<std::pair<WireId, ir::Type>> misinferred;
  bool changed = false;

  WireId add_wire(Wire wire = {}) {
    wires.push_back(std::move(wire));
    return WireId(wires.size() - 1);
  }
  WireId add_node(std::string op, std::vector<WireId> operands, std::vector<DraftAttribute> attributes = {}) {
    nodes.push_back({{}, std::move(op), std::move(attributes), std::move(operands), {add_wire()}});
    return nodes.back().outputs.front();
  }
  WireId add_weight(ir::Tensor data) {
    constants.push_back({add_wire(), data});
    return weights.emplace_back(DraftWeight{constants.back().wire, {}, std::move(data)}).wire;
  }
  WireId add_scalar(std::int64_t value, ir::ElementType element = ir::ElementType::i64) {
    const auto real = static_cast<double>(value);
    return add_weight(is_float(element) ? ir::Tensor::of_reals(element, {}, std::span(&real, 1))
                                        : ir::Tensor::of_integers(element, {}, std::span(&value, 1)));
  }
  /// A vector of type `i64`. Equal ones are stored once.
  WireId add_list(const Integers& values) {
    WireId& wire = lists_[values];
    if (!wire.valid()) wire = add_weight(ir::Tensor::of_integers(ir::ElementType::i64, {std::ssize(values)}, values));
    return wire;
  }

 private:
  std::map<Integers, WireId> lists_;
};

/// All that the outputs of `graph` need, in no particular order and with names still open.
/// Throws an `Error` without a place for a node that cannot be written.
Draft draft_graph(const ir::Graph& graph, const Origin& origin);

/// Gives outputs their names, stores equal weights once, restores calls, puts nodes and weights in their scopes and in
/// order, and makes all names distinct.
void finish(Draft& draft, const Origin& origin);

// The steps of `finish`.

/// Puts each node after those that it needs. Returns false, and does nothing, if they form a cycle.
bool order_nodes(Draft& draft);
/// Has all readers of equal constants read one. A draft that is unchanged stays so unless that saves a kilobyte.
void share_equal_constants(Draft& draft, const Origin& origin);
/// Puts a copy between a `Pad` and a pool that ONNX Runtime would merge, unless it did so in the model that was read. A
/// maximum would ignore the zeros, and a model whose pads reach the kernel would not load.
void part_pads_from_pools(Draft& draft, const Origin& origin);
/// Drops the nodes and weights that nothing reads. The nodes are in order.
void drop_unused(Draft& draft);
/// Turns the nodes that came of a call back into one, wherever nothing was gained across its border.
void restore_calls(Draft& draft, const Origin& origin);
/// Gives each node and weight its scope, outside of the loops that it does not depend on. The nodes are in order.
void place_in_scopes(Draft& draft, const Origin& origin);

/// Whether it is a copy of a `Constant`.
bool is_constant_node(const DraftNode& node, const Origin& origin);

}  // namespace tautomer::onnx
