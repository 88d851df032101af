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

struct DraftNode {
  /// If valid, the node is a copy, and only its wires and name count.
  SourceId source;
  std::string op;
  std::vector<DraftAttribute> attributes;
  /// Invalid where one is left out.
  std::vector<WireId> inputs;
  std::vector<WireId> outputs;
  /// What its subgraphs read, in the order of the source's captures.
  std::vector<WireId> captures;
  std::string name;
};

/// An initializer: a copy if `source` is valid, and else `data`.
struct DraftWeight {
  WireId wire;
  SourceId source;
  std::optional<ir::Tensor> data;
};

/// An input or an output.
struct Port {
  std::string name;
  WireId wire;
  ir::Type type;
  /// The model's own declaration still holds.
  bool is_original = false;
};

/// The main graph to be written.
struct Draft {
  std::vector<Wire> wires;
  std::vector<DraftNode> nodes;
  std::vector<DraftWeight> weights;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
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
  WireId add_weight(ir::Tensor data) { return weights.emplace_back(DraftWeight{add_wire(), {}, std::move(data)}).wire; }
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

/// Gives outputs and captured values their names, makes all names distinct, and puts nodes and weights in order.
void finish(Draft& draft, const Origin& origin);

}  // namespace tautomer::onnx
