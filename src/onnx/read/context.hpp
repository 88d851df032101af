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
#include "read/state.hpp"
#include "tautomer/ir/graph.hpp"

namespace tautomer::onnx {

using Integers = std::vector<std::int64_t>;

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
  ir::Size unknown_size() { return state_.unknown_size(); }
  ir::Shape unknown_shape(std::size_t rank);
  SizeFacts& size_facts() const { return state_.facts; }
  void require_positive(const ir::Size& size) const { state_.facts.require_positive(size, ranges()); }
  /// The size that two sizes broadcast to whenever they do.
  ir::Size broadcast_size(const ir::Size& a, const ir::Size& b);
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
  /// As `ImportState::compute`.
  std::optional<ir::Tensor> computed(std::size_t index) const { return state_.compute(input(index)); }
  /// Whether all inputs follow from constants alone.
  bool has_constant_inputs() const;
  /// The elements of an integer input, if they are known.
  std::optional<std::vector<ir::Size>> sizes(std::size_t index) const;
  /// The same if they are numbers.
  std::optional<Integers> numbers(std::size_t index) const;
  /// The first operand of the node `name` that gives an input; invalid if none does that may be rewritten.
  ir::ValueId before(std::string_view name, std::size_t index) const;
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
  /// The same for an operator that broadcasts, also where that is between sizes which only may be equal.
  ir::ValueId add_broadcasting(const ir::Operation& operation, std::vector<ir::ValueId> operands);
  /// `value` with the sizes of `shape` on its last axes, for a node that fails unless they are its own, or its own
  /// are 1. An axis that is certain to be 1 stays so.
  ir::ValueId stretched(ir::ValueId value, const ir::Shape& shape);
  ir::ValueId add_scalar(ir::ElementType element, double value);
  ir::ValueId add_constant(ir::Tensor data) { return state_.graph.add_constant({}, std::move(data)); }
  std::optional<Contents> contents_of(ir::ValueId value) const;

  /// Says that a value added here is an output, and returns whether it is valid.
  bool yield(ir::ValueId value, std::size_t output = 0);
  bool yield(const ir::Operation& operation, std::vector<ir::ValueId> operands) {
    return yield(add(operation, std::move(operands)));
  }
  /// The nodes added say what the node computes, for counting and folding, but are not to stand in for it.
  void keep_whole() { is_whole_ = true; }
  /// For a node that stays opaque.
  ir::OpaqueFacts& facts() { return facts_; }
  /// Counts this many FLOPs for each element of the first output.
  void count_flops(const ir::Size& each = 1);
  void set_contents(Contents contents);
  /// The first output starts with the element type of the first input. These ignore an output that the node lacks.
  void set_element(ir::ElementType element, std::size_t output = 0);
  void set_shape(ir::Shape shape, std::size_t output = 0);
  void set_type(const ir::Type& type, std::size_t output = 0);
  std::size_t output_count() const { return outputs_.size(); }
  /// The positions of the outputs that are not left out.
  std::vector<std::size_t> named_outputs() const;
  /// Throws `InvalidNode`, with the types of the inputs after `cause`.
  [[noreturn]] void reject(std::string_view cause) const;

  std::vector<OutputInfo>& outputs() { return outputs_; }
  bool is_whole() const { return is_whole_; }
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
  ir::OpaqueFacts facts_;
  bool is_whole_ = false;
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
