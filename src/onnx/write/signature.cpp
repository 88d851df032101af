#include "write/signature.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

namespace tautomer::onnx {
namespace {

void set_shape(pb::TypeProto::Tensor& tensor, const ir::Shape& shape) {
  tensor.mutable_shape()->clear_dim();
  for (const ir::Size& size : shape) {
    pb::TensorShapeProto::Dimension& dimension = *tensor.mutable_shape()->add_dim();
    const ir::Symbol* symbol = size.as_symbol();
    if (size.is_constant()) {
      dimension.set_dim_value(size.constant_part());
    } else if (std::string text = symbol != nullptr ? symbol->name() : to_string(size);
               text.find('?') == text.npos && text.find(data_size_mark) == text.npos) {
      dimension.set_dim_param(std::move(text));
    }
  }
}

/// Puts in the numbers that the user gave for named sizes.
void pin_declared_sizes(pb::ValueInfoProto& value, const Origin& origin) {
  if (origin.declared_sizes.empty() || !value.type().tensor_type().has_shape()) return;
  for (pb::TensorShapeProto::Dimension& size :
       *value.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
    const auto pinned = origin.declared_sizes.find(size.dim_param());
    if (pinned != origin.declared_sizes.end()) size.set_dim_value(pinned->second);
  }
}

void add_inputs(const Draft& draft, const Origin& origin, const pb::GraphProto& read, pb::GraphProto& graph) {
  const bool lists_weights = origin.document != nullptr && origin.document->lists_initializers_as_inputs();
  boost::unordered_flat_set<std::string_view> wanted;
  for (const Port& input : draft.inputs) wanted.insert(input.name);
  for (const DraftWeight& weight : draft.weights) {
    const Wire& wire = draft.wires[weight.wire.index()];
    if (lists_weights && wire.is_original && weight.scope == main_scope) wanted.insert(wire.name);
  }
  boost::unordered_flat_set<std::string_view> listed;
  for (const pb::ValueInfoProto& input : read.input()) {
    if (!wanted.contains(input.name()) || !listed.insert(input.name()).second) continue;
    pb::ValueInfoProto& copy = *graph.add_input() = input;
    pin_declared_sizes(copy, origin);
    if (const auto shape = origin.input_shapes.find(input.name()); shape != origin.input_shapes.end()) {
      set_shape(*copy.mutable_type()->mutable_tensor_type(), ir::to_shape(shape->second));
    }
  }
  for (const Port& input : draft.inputs) {
    if (!listed.contains(input.name)) declare(*graph.add_input(), input.name, input.type);
  }
  for (const pb::TensorProto& weight : graph.initializer()) {
    if (!lists_weights || listed.contains(weight.name())) continue;
    declare(*graph.add_input(), weight.name(), stored_type(weight));
    graph.mutable_input()->rbegin()->mutable_type()->mutable_tensor_type()->set_elem_type(weight.data_type());
  }
}

/// Shows the sizes of an output that the user's input shapes decide.
void declare_numbers(pb::ValueInfoProto& output, const ir::Type& type) {
  const pb::TypeProto::Tensor& tensor = output.type().tensor_type();
  if (!type.ranked || !output.type().has_tensor_type()) return;
  if (!tensor.has_shape()) return declare(output, std::string(output.name()), type);
  for (int axis = 0; axis < tensor.shape().dim_size(); ++axis) {
    const ir::Size& size = type.shape[static_cast<std::size_t>(axis)];
    if (size.is_constant())
      output.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(axis)->set_dim_value(
          size.constant_part());
  }
}

void add_outputs(const Draft& draft, const Origin& origin, const pb::GraphProto& read, pb::GraphProto& graph) {
  boost::unordered_flat_map<std::string_view, const pb::ValueInfoProto*> declared;
  for (const pb::ValueInfoProto& output : read.output()) declared.emplace(output.name(), &output);
  for (const Port& port : draft.outputs) {
    pb::ValueInfoProto& output = *graph.add_output();
    const auto found = declared.find(port.name);
    if (found != declared.end()) {
      output = *found->second;
    } else if (const auto inner = origin.declarations.find(port.name); inner != origin.declarations.end()) {
      output = *inner->second;
    }
    if (found == declared.end() || !port.is_original || contradicts(output, port.type))
      declare(output, port.name, port.type);
    if (!origin.input_shapes.empty() && !contradicts(output, port.type)) declare_numbers(output, port.type);
  }
}

}  // namespace

bool contradicts(const pb::ValueInfoProto& declaration, const ir::Type& type) {
  const ir::Type declared = declared_type(declaration.type(), [](std::string_view) { return ir::Size::named("open"); });
  const auto agree = [](const ir::Size& a, const ir::Size& b) {
    return !a.is_constant() || !b.is_constant() || a == b;
  };
  return declared.ranked && type.ranked && !std::ranges::equal(declared.shape, type.shape, agree);
}

void declare(pb::ValueInfoProto& value, const std::string& name, const ir::Type& type) {
  value.set_name(name);
  if (type.element == ir::ElementType::other && !value.type().has_tensor_type()) return;
  pb::TypeProto::Tensor& tensor = *value.mutable_type()->mutable_tensor_type();
  if (type.element != ir::ElementType::other) tensor.set_elem_type(data_type_of(type.element));
  if (type.ranked) set_shape(tensor, type.shape);
}

void add_signature(const Draft& draft, const Origin& origin, pb::GraphProto& graph) {
  const pb::GraphProto& read =
      origin.document != nullptr ? *origin.document->graph : pb::GraphProto::default_instance();
  add_inputs(draft, origin, read, graph);
  add_outputs(draft, origin, read, graph);
}

}  // namespace tautomer::onnx
