#include "write/assemble.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "file/scopes.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::onnx {
namespace {

struct AttributeSetter {
  pb::AttributeProto& attribute;

  void operator()(std::int64_t value) const {
    attribute.set_type(pb::AttributeProto::INT);
    attribute.set_i(value);
  }
  void operator()(const Integers& values) const {
    attribute.set_type(pb::AttributeProto::INTS);
    attribute.mutable_ints()->Add(values.begin(), values.end());
  }
  void operator()(float value) const {
    attribute.set_type(pb::AttributeProto::FLOAT);
    attribute.set_f(value);
  }
  void operator()(const std::string& value) const {
    attribute.set_type(pb::AttributeProto::STRING);
    attribute.set_s(value);
  }
};

void set_shape(pb::TypeProto::Tensor& tensor, const ir::Shape& shape) {
  tensor.mutable_shape()->clear_dim();
  for (const ir::Size& size : shape) {
    pb::TensorShapeProto::Dimension& dimension = *tensor.mutable_shape()->add_dim();
    const ir::Symbol* symbol = size.as_symbol();
    if (size.is_constant()) {
      dimension.set_dim_value(size.constant_part());
    } else if (std::string text = symbol != nullptr ? symbol->name() : to_string(size); text.find('?') == text.npos) {
      dimension.set_dim_param(std::move(text));
    }
  }
}

/// A declaration can be wrong unnoticed behind an `If`, until the branch is inlined.
bool contradicts(const pb::ValueInfoProto& declaration, const ir::Type& type) {
  const ir::Type declared = declared_type(declaration.type(), [](std::string_view) { return ir::Size::named("open"); });
  const auto agree = [](const ir::Size& a, const ir::Size& b) {
    return !a.is_constant() || !b.is_constant() || a == b;
  };
  return declared.ranked && type.ranked && !std::ranges::equal(declared.shape, type.shape, agree);
}

class Assembler {
 public:
  Assembler(const Draft& draft, const Origin& origin, std::vector<Payload>& payloads, pb::GraphProto& graph)
      : draft_(draft),
        origin_(origin),
        payloads_(payloads),
        graph_(graph),
        read_(origin.document != nullptr ? *origin.document->graph : pb::GraphProto::default_instance()),
        lists_weights_(origin.document != nullptr && origin.document->lists_initializers_as_inputs()) {}

  void run() {
    for (const DraftNode& node : draft_.nodes) add_node(node);
    for (const DraftWeight& weight : draft_.weights) add_weight(weight);
    for (const Wire& wire : draft_.wires) {
      if (wire.is_original && (lists_weights_ || read_.quantization_annotation_size() > 0))
        originals_.insert(wire.name);
    }
    add_inputs();
    add_outputs();
    add_declarations();
    if (draft_.changed) correct_inference();
  }

 private:
  const std::string& name_of(WireId wire) const {
    static const std::string left_out;
    return wire.valid() ? draft_.wires[wire.index()].name : left_out;
  }

  void add_node(const DraftNode& draft) {
    pb::NodeProto& node = *graph_.add_node();
    if (draft.source.valid()) {
      node = *origin_.sources[draft.source.index()].node;
      if (!draft_.changed) return;
      rename_sharded_tensors(node, [&](std::string& name) {
        const auto input = std::ranges::find(node.input(), name) - node.input().begin();
        const auto output = std::ranges::find(node.output(), name) - node.output().begin();
        if (input < node.input_size()) name = name_of(draft.inputs[static_cast<std::size_t>(input)]);
        if (output < node.output_size()) name = name_of(draft.outputs[static_cast<std::size_t>(output)]);
      });
      node.clear_input();
      node.clear_output();
    } else {
      node.set_op_type(draft.op);
    }
    if (node.name() != draft.name) node.set_name(draft.name);
    for (const WireId input : draft.inputs) node.add_input(name_of(input));
    for (const WireId output : draft.outputs) node.add_output(name_of(output));
    for (const auto& [name, value] : draft.attributes) {
      pb::AttributeProto& attribute = *node.add_attribute();
      attribute.set_name(name);
      std::visit(AttributeSetter{attribute}, value);
    }
  }

  void add_weight(const DraftWeight& weight) {
    pb::TensorProto* tensor = nullptr;
    if (weight.data) {
      tensor = graph_.add_initializer();
      tensor->set_data_type(data_type_of(weight.data->element()));
      tensor->mutable_dims()->Add(weight.data->extents().begin(), weight.data->extents().end());
      tensor->set_raw_data(payload_token(payloads_.size()));
      payloads_.push_back({weight.data->bytes(), nullptr, weight.data->bytes().size() >= least_side_file_bytes});
    } else if (const Source& source = origin_.sources[weight.source.index()]; source.initializer != nullptr) {
      tensor = &(*graph_.add_initializer() = *source.initializer);
    } else {
      tensor = (*graph_.add_sparse_initializer() = *source.sparse_initializer).mutable_values();
    }
    tensor->set_name(name_of(weight.wire));
  }

  static void declare(pb::ValueInfoProto& value, const std::string& name, const ir::Type& type) {
    value.set_name(name);
    if (type.element == ir::ElementType::other && !value.type().has_tensor_type()) return;
    pb::TypeProto::Tensor& tensor = *value.mutable_type()->mutable_tensor_type();
    if (type.element != ir::ElementType::other) tensor.set_elem_type(data_type_of(type.element));
    if (type.ranked) set_shape(tensor, type.shape);
  }

  void add_inputs() {
    boost::unordered_flat_set<std::string_view> wanted;
    for (const Port& input : draft_.inputs) wanted.insert(input.name);
    for (const pb::TensorProto& weight : graph_.initializer()) {
      if (lists_weights_ && originals_.contains(weight.name())) wanted.insert(weight.name());
    }
    boost::unordered_flat_set<std::string_view> listed;
    for (const pb::ValueInfoProto& input : read_.input()) {
      if (wanted.contains(input.name()) && listed.insert(input.name()).second) *graph_.add_input() = input;
    }
    for (const Port& input : draft_.inputs) {
      if (!listed.contains(input.name)) declare(*graph_.add_input(), input.name, input.type);
    }
    for (const pb::TensorProto& weight : graph_.initializer()) {
      if (!lists_weights_ || !draft_.changed || listed.contains(weight.name())) continue;
      declare(*graph_.add_input(), weight.name(), stored_type(weight));
      graph_.mutable_input()->rbegin()->mutable_type()->mutable_tensor_type()->set_elem_type(weight.data_type());
    }
  }

  void add_outputs() {
    boost::unordered_flat_map<std::string_view, const pb::ValueInfoProto*> declared;
    for (const pb::ValueInfoProto& output : read_.output()) declared.emplace(output.name(), &output);
    for (const Port& port : draft_.outputs) {
      pb::ValueInfoProto& output = *graph_.add_output();
      const auto found = declared.find(port.name);
      if (found != declared.end()) {
        output = *found->second;
      } else if (const auto inner = origin_.declarations.find(port.name); inner != origin_.declarations.end()) {
        output = *inner->second;
      }
      if (found == declared.end() || !port.is_original || (draft_.changed && contradicts(output, port.type))) {
        declare(output, port.name, port.type);
      }
    }
  }

  void add_declarations() {
    const auto stands = [&](const std::string& name) { return !draft_.changed || originals_.contains(name); };
    for (const pb::TensorAnnotation& annotation : read_.quantization_annotation()) {
      if (stands(annotation.tensor_name())) *graph_.add_quantization_annotation() = annotation;
    }
    if (!draft_.changed) {
      *graph_.mutable_value_info() = read_.value_info();
      return;
    }
    if (origin_.stale_declarations) return;
    boost::unordered_flat_set<std::string_view> outputs;
    for (const Port& output : draft_.outputs) outputs.insert(output.name);
    for (const Wire& wire : draft_.wires) {
      const auto found = wire.is_original ? origin_.declarations.find(wire.name) : origin_.declarations.end();
      if (found != origin_.declarations.end() && !outputs.contains(wire.name))
        *graph_.add_value_info() = *found->second;
    }
  }

  /// Gives each size that inference would get wrong a number, or a name of its own.
  void correct_inference() {
    if (draft_.misinferred.empty()) return;
    boost::unordered_flat_map<std::string_view, pb::ValueInfoProto*> declared;
    for (auto* list : {graph_.mutable_value_info(), graph_.mutable_output()}) {
      for (pb::ValueInfoProto& value : *list) declared[value.name()] = &value;
    }
    for (const auto& [wire, type] : draft_.misinferred) {
      pb::ValueInfoProto*& value = declared[name_of(wire)];
      if (value == nullptr) value = graph_.add_value_info();
      if (!value->type().tensor_type().has_shape()) declare(*value, std::string(name_of(wire)), type);
      auto& dimensions = *value->mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim();
      for (int axis = 0; axis < dimensions.size(); ++axis) {
        if (dimensions[axis].value_case() != pb::TensorShapeProto::Dimension::VALUE_NOT_SET) continue;
        dimensions[axis].set_dim_param(fmt::format("{}_{}", name_of(wire), axis));
      }
    }
  }

  const Draft& draft_;
  const Origin& origin_;
  std::vector<Payload>& payloads_;
  pb::GraphProto& graph_;
  const pb::GraphProto& read_;
  bool lists_weights_;
  /// The names that mean what they meant in the model read; filled only for a model that needs them.
  boost::unordered_flat_set<std::string_view> originals_;
};

}  // namespace

std::string assemble(const Draft& draft, const Origin& origin, std::vector<Payload>& payloads) {
  google::protobuf::Arena arena;
  auto& model = *google::protobuf::Arena::CreateMessage<pb::ModelProto>(&arena);
  if (origin.document != nullptr) {
    model = *origin.document->shell;
  } else {
    model.set_ir_version(origin.opset == fresh_opset ? 9 : 11);
    model.set_producer_name("tautomer");
    model.add_opset_import()->set_version(origin.opset);
    model.mutable_graph()->set_name("main");
  }
  Assembler(draft, origin, payloads, *model.mutable_graph()).run();
  if (model.ByteSizeLong() > max_model_bytes) throw Error("over 2 GB of the model are not raw tensor data");
  return model.SerializeAsString();
}

}  // namespace tautomer::onnx
