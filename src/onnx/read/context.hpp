#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "file/schema.hpp"
#include "read/contents.hpp"
#include "read/size_facts.hpp"
#include "tautomer/ir/graph.hpp"

namespace tautomer::onnx {

struct Document;

using Integers = std::vector<std::int64_t>;

/// The graph under construction, and what is known beside it.
struct ImportState {
  std::shared_ptr<const Document> document;
  SizeFacts& facts;
  ir::Graph graph;
  /// Of results; those of constants are read when asked for.
  boost::unordered_flat_map<ir::ValueId, Contents> contents;
  std::size_t unnamed_sizes = 0;
  /// Sizes without a name of the model's that a node needs to be this number.
  std::vector<std::pair<std::string, std::int64_t>> required;
  /// The numbers of elements of the last few tensors that a `Shape` or `Size` read.
  std::vector<ir::Size> measured_counts;

  std::optional<Contents> contents_of(ir::ValueId value) const;
  /// A name that no other size has.
  ir::Size fresh_size();
};

/// Ends a reader that needs what is not known. The node stays opaque, with what was found so far.
struct Unknown {};

/// Ends a reader whose node cannot run at any size.
struct InvalidNode {
  std::string cause;
};

/// What a reader found out about one output.
struct OutputInfo {
  /// Valid if the graph computes it.
  ir::ValueId value;
  ir::Type type = unknown_type();
  std::optional<Contents> contents;
};

/// One node of the model, as its operator's reader sees it. A reader yields values if it can, and else gives types.
class NodeContext {
 public:
  /// `inputs` are invalid where the node leaves one out.
  NodeContext(ImportState& state, const pb::NodeProto& node, std::vector<ir::ValueId> inputs);

  const std::string& op() const;
  std::int64_t opset() const;
  const ir::Ranges& ranges() const { return state_.graph.ranges; }
  ir::Size fresh_size() { return state_.fresh_size(); }
  ir::Shape fresh_shape(std::size_t rank);
  /// As `SizeFacts::equate`.
  bool equate(const ir::Size& a, const ir::Size& b) const { return state_.facts.equate(a, b); }
  /// Notes that the node runs only where `size` is `length`.
  void require(const ir::Size& size, const ir::Size& length) const;
  /// Notes that the model reads the sizes of the first input.
  void measure() const;

  // Inputs. Asking for one that is missing, or for the shape of one without a rank, throws `Unknown`.
  bool has(std::size_t index) const { return index < inputs_.size() && inputs_[index].valid(); }
  ir::ValueId input(std::size_t index) const;
  /// Without those left out at the end.
  const std::vector<ir::ValueId>& inputs() const { return inputs_; }
  ir::Type type_of(ir::ValueId value) const { return state_.graph[value].type; }
  ir::ElementType element(std::size_t index) const { return state_.graph[input(index)].type.element; }
  bool is_ranked(std::size_t index) const { return state_.graph[input(index)].type.ranked; }
  ir::Shape shape(std::size_t index) const;
  std::optional<ir::Tensor> constant(std::size_t index) const { return state_.graph[input(index)].data; }
  std::optional<Contents> contents(std::size_t index) const { return state_.contents_of(input(index)); }
  /// The elements of an integer input, if they are known.
  std::optional<std::vector<ir::Size>> sizes(std::size_t index) const;
  /// The same if they are numbers.
  std::optional<Integers> numbers(std::size_t index) const;
  /// The operand of the `broadcast_to` that gives an input; invalid if none does that may be rewritten.
  ir::ValueId before_broadcast(std::size_t index) const;
  /// The length of an input that is a short list.
  std::size_t length(std::size_t index) const;

  // Attributes. One of another type than asked for throws `Unknown`.
  std::optional<std::int64_t> integer(std::string_view name);
  std::optional<Integers> integers(std::string_view name);
  std::optional<double> real(std::string_view name);
  std::optional<std::vector<double>> reals(std::string_view name);
  std::optional<std::string> text(std::string_view name);
  const pb::TensorProto* tensor(std::string_view name);
  const pb::SparseTensorProto* sparse_tensor(std::string_view name);
  /// Empty unless the type is modelled.
  std::optional<ir::Tensor> data_of(const pb::TensorProto& tensor) const;
  /// A list that was an attribute until `moved_in`, and is input `index` from that opset on. No elements if it is left
  /// out, and empty if it is not known.
  std::optional<Integers> list(std::string_view name, std::int64_t moved_in, std::size_t index);

  /// Adds a node. The result is invalid if an operand is, or if the operator does not accept them at every size.
  ir::ValueId add(const ir::Operation& operation, std::vector<ir::ValueId> operands);
  ir::ValueId add_constant(ir::Tensor data) { return state_.graph.add_constant({}, std::move(data)); }
  std::optional<Contents> contents_of(ir::ValueId value) const;

  /// Says that a value added here is an output, and returns whether it is valid.
  bool yield(ir::ValueId value, std::size_t output = 0);
  bool yield(const ir::Operation& operation, std::vector<ir::ValueId> operands) {
    return yield(add(operation, std::move(operands)));
  }
  void set_contents(Contents contents);
  /// The first output starts with the element type of the first input. These ignore an output that the node lacks.
  void set_element(ir::ElementType element, std::size_t output = 0);
  void set_shape(ir::Shape shape, std::size_t output = 0);
  void set_type(const ir::Type& type, std::size_t output = 0);
  std::size_t output_count() const { return outputs_.size(); }
  /// Throws `InvalidNode`, with the types of the inputs after `cause`.
  [[noreturn]] void reject(std::string_view cause) const;

  std::vector<OutputInfo>& outputs() { return outputs_; }
  /// The results of the nodes added.
  const std::vector<ir::ValueId>& added() const { return added_; }
  /// An attribute that the reader did not ask for may change the node's meaning.
  bool has_unread_attribute() const;

 private:
  bool fits_32_bits(const ir::Size& value) const;
  const pb::AttributeProto* attribute(std::string_view name, int type);

  ImportState& state_;
  const pb::NodeProto& node_;
  std::vector<ir::ValueId> inputs_;
  std::vector<bool> attribute_is_read_;
  std::vector<ir::ValueId> added_;
  std::vector<OutputInfo> outputs_;
};

/// An axis counted from the front. Throws `InvalidNode` if there is no such axis.
std::size_t axis_of(const NodeContext& context, std::int64_t axis, std::size_t rank);
/// Whether each axis is among `axes`.
std::vector<bool> axis_mask(const NodeContext& context, const Integers& axes, std::size_t rank);
/// The size that two sizes have whenever the node runs, which needs them equal.
ir::Size common_size(const NodeContext& context, const ir::Size& a, const ir::Size& b);
/// The shape that two shapes broadcast to whenever they do.
ir::Shape broadcast_shape(NodeContext& context, const ir::Shape& a, const ir::Shape& b);

}  // namespace tautomer::onnx
