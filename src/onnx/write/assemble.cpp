#include "write/assemble.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "file/census.hpp"
#include "file/functions.hpp"
#include "file/scopes.hpp"
#include "tautomer/support/error.hpp"
#include "write/branches.hpp"
#include "write/signature.hpp"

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

using Opsets = google::protobuf::RepeatedPtrField<pb::OperatorSetIdProto>;

/// Does nothing if some version is there.
void import_domain(std::string_view domain, Opsets& opsets, std::int64_t version) {
  const auto is_same = [&](const pb::OperatorSetIdProto& opset) {
    return is_default_domain(domain) ? is_default_domain(opset.domain()) : opset.domain() == domain;
  };
  if (std::ranges::any_of(opsets, is_same)) return;
  pb::OperatorSetIdProto& opset = *opsets.Add();
  opset.set_domain(std::string(domain));
  opset.set_version(version);
}

void import_new_domain(const DraftNode& node, pb::ModelProto& model) {
  if (!node.domain.empty()) import_domain(node.domain, *model.mutable_opset_import(), 1);
}

using NameOf = std::function<std::string(WireId)>;

class Assembler {
 public:
  Assembler(const Draft& draft, const Origin& origin, std::vector<Payload>& payloads)
      : draft_(draft),
        origin_(origin),
        payloads_(payloads),
        nodes_(origin.scopes.size()),
        weights_(origin.scopes.size()) {
    for (const DraftNode& node : draft.nodes) nodes_[node.scope.index()].push_back(&node);
    for (const DraftWeight& weight : draft.weights) weights_[weight.scope.index()].push_back(&weight);
    for (const auto& [wire, type] : draft.misinferred) misinferred_.emplace(wire, &type);
    for (const Wire& wire : draft.wires) wires_named_.emplace(wire.name, &wire);
  }

  void run(pb::ModelProto& model) {
    pb::GraphProto& graph = *model.mutable_graph();
    add_contents(main_scope, graph);
    for (const DraftNode& node : draft_.nodes) import_new_domain(node, model);
    add_signature(draft_, origin_, graph);
    add_declarations(main_scope, graph);
    if (origin_.document == nullptr) return;
    for (const DraftFunction& function : draft_.functions) {
      for (const DraftNode& node : function.nodes) import_new_domain(node, model);
    }
    for (const pb::TensorAnnotation& annotation : origin_.document->graph->quantization_annotation()) {
      const auto wire = wires_named_.find(annotation.tensor_name());
      if (wire != wires_named_.end() && wire->second->is_original) *graph.add_quantization_annotation() = annotation;
    }
    update_functions(model);
  }

 private:
  const std::string& name_of(WireId wire) const {
    static const std::string left_out;
    return wire.valid() ? draft_.wires[wire.index()].name : left_out;
  }

  void add_contents(ScopeId scope, pb::GraphProto& graph) {
    const NameOf own_name = [&](WireId wire) { return name_of(wire); };
    const auto read_elsewhere = [&] {
      std::vector<WireId> wires;
      for (const Port& output : draft_.outputs) wires.push_back(output.wire);
      for (const DraftNode& node : draft_.nodes) {
        if (node.scope == scope) continue;
        for (const auto* read : {&node.inputs, &node.captures}) wires.insert(wires.end(), read->begin(), read->end());
      }
      return wires;
    };
    write_nodes(nodes_[scope.index()], read_elsewhere, own_name, *graph.mutable_node());
    for (const DraftWeight* weight : weights_[scope.index()]) add_weight(*weight, graph);
  }

  using Nodes = google::protobuf::RepeatedPtrField<pb::NodeProto>;

  void write_nodes(std::span<const DraftNode* const> drafts, const std::function<std::vector<WireId>()>& read_elsewhere,
                   const NameOf& name_for, Nodes& nodes) {
    if (std::ranges::any_of(drafts, [](const DraftNode* draft) { return draft->conditional.has_value(); })) {
      return write_nested(nest_in_branches(drafts, read_elsewhere()), name_for, nodes);
    }
    for (const DraftNode* draft : drafts) write_node(*draft, name_for, *nodes.Add());
  }

  void write_nested(const std::vector<NestedNode>& drafts, const NameOf& name_for, Nodes& nodes) {
    for (const auto& [draft, branches] : drafts) {
      pb::NodeProto& node = *nodes.Add();
      write_node(*draft, name_for, node);
      if (!draft->conditional) continue;
      node.mutable_input()->DeleteSubrange(1, node.input_size() - 1);
      for (const std::size_t side : {0, 1}) {
        pb::AttributeProto& attribute = *node.add_attribute();
        attribute.set_name(side == 0 ? "then_branch" : "else_branch");
        attribute.set_type(pb::AttributeProto::GRAPH);
        attribute.mutable_g()->set_name(fmt::format("{}_{}", node.output(0), attribute.name()));
        write_nested(branches.at(side), name_for, *attribute.mutable_g()->mutable_node());
        add_branch_outputs(*draft, side, name_for, *attribute.mutable_g());
      }
    }
  }

  /// A branch must make each of its results itself, and once.
  void add_branch_outputs(const DraftNode& conditional, std::size_t side, const NameOf& name_for,
                          pb::GraphProto& branch) {
    for (std::size_t i = 0; i < conditional.outputs.size(); ++i) {
      std::string name = name_for(conditional.inputs[1 + (side * conditional.outputs.size()) + i]);
      const auto makes = [&](const pb::NodeProto& node) { return std::ranges::count(node.output(), name) > 0; };
      if (std::ranges::none_of(branch.node(), makes) ||
          std::ranges::count(branch.output(), name, &pb::ValueInfoProto::name) > 0) {
        pb::NodeProto& identity = *branch.add_node();
        identity.set_op_type("Identity");
        identity.add_input(name);
        while (name == identity.input(0) || wires_named_.contains(name))
          name = fmt::format("{}_{}", identity.input(0), ++renamings_);
        identity.add_output(name);
      }
      declare(*branch.add_output(), name, conditional.conditional->result_types[i]);
    }
  }

  void write_node(const DraftNode& draft, const NameOf& name_for, pb::NodeProto& node) {
    if (draft.source.valid()) {
      const Source& source = origin_.sources[draft.source.index()];
      node = *source.node;
      rename_sharded_tensors(node, [&](std::string& name) {
        const auto input = std::ranges::find(node.input(), name) - node.input().begin();
        const auto output = std::ranges::find(node.output(), name) - node.output().begin();
        if (input < node.input_size()) name = name_for(draft.inputs[static_cast<std::size_t>(input)]);
        if (output < node.output_size()) name = name_for(draft.outputs[static_cast<std::size_t>(output)]);
      });
      node.clear_input();
      node.clear_output();
      source.bodies.empty() ? rename_in_sealed(draft, source, node) : write_bodies(draft, source, node);
    } else {
      node.set_op_type(draft.op);
      if (!draft.domain.empty()) node.set_domain(std::string(draft.domain));
    }
    if (node.name() != draft.name) node.set_name(draft.name);
    for (const WireId input : draft.inputs) node.add_input(name_for(input));
    for (const WireId output : draft.outputs) node.add_output(name_for(output));
    for (const auto& [name, value] : draft.attributes) {
      pb::AttributeProto& attribute = *node.add_attribute();
      attribute.set_name(name);
      std::visit(AttributeSetter{attribute}, value);
    }
  }

  /// Has subgraphs that were not looked into read the right values, and define none that the model has outside them.
  void rename_in_sealed(const DraftNode& draft, const Source& source, pb::NodeProto& node) {
    std::map<std::string, std::string> renamed;
    for (std::size_t i = 0; i < source.captures.size(); ++i)
      renamed.emplace(source.captures[i].name, name_of(draft.captures[i]));
    // The operators of other domains may find the inputs and outputs of their subgraphs by name.
    for_each_subgraph(*source.node, [&](const pb::GraphProto& graph) {
      for (const auto* ports : {&graph.input(), &graph.output()}) {
        for (const pb::ValueInfoProto& port : *ports) {
          const bool hides_capture =
              std::ranges::any_of(draft.captures, [&](WireId wire) { return name_of(wire) == port.name(); });
          if (!is_default_domain(node.domain()) && !hides_capture) renamed.emplace(port.name(), port.name());
        }
      }
    });
    const auto rename = [&](std::string& name) {
      const auto [entry, is_new] = renamed.try_emplace(name, name);
      const auto is_taken = [&](const std::string& other) {
        return wires_named_.contains(other) || (other != name && origin_.document->names.contains(other));
      };
      while (is_new && !name.empty() && is_taken(entry->second))
        entry->second = fmt::format("{}_inner{}", name, ++renamings_);
      name = entry->second;
    };
    for (pb::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) rename_values(*attribute.mutable_g(), rename);
      for (pb::GraphProto& graph : *attribute.mutable_graphs()) rename_values(graph, rename);
    }
  }

  void write_bodies(const DraftNode& draft, const Source& source, pb::NodeProto& node) {
    auto output = draft.captures.begin();
    for (const ScopeId id : source.bodies) {
      const auto is_body = [&](const pb::AttributeProto& attribute) {
        return attribute.name() == origin_.scopes[id.index()].attribute;
      };
      pb::GraphProto& graph = *std::ranges::find_if(*node.mutable_attribute(), is_body)->mutable_g();
      graph.clear_node();
      graph.clear_initializer();
      graph.clear_sparse_initializer();
      graph.clear_value_info();
      add_contents(id, graph);
      const DraftBody& body = draft_.bodies[id.index()];
      for (std::size_t i = 0; i < body.inputs.size(); ++i)
        graph.mutable_input(static_cast<int>(i))->set_name(name_of(body.inputs[i]));
      for (std::size_t i = 0; i < body.output_types.size(); ++i) {
        pb::ValueInfoProto& declared = *graph.mutable_output(static_cast<int>(i));
        declared.set_name(name_of(*output++));
        // ONNX infers no type for an output that is an initializer.
        if (!declared.has_type() &&
            std::ranges::count(graph.initializer(), declared.name(), &pb::TensorProto::name) > 0)
          declare(declared, std::string(declared.name()), body.output_types[i]);
        if (contradicts(declared, body.output_types[i])) declared.mutable_type()->mutable_tensor_type()->clear_shape();
      }
      add_declarations(id, graph);
    }
  }

  void store(const ir::Tensor& data, bool may_go_aside, pb::TensorProto& tensor) {
    tensor.set_data_type(data_type_of(data.element()));
    tensor.mutable_dims()->Add(data.extents().begin(), data.extents().end());
    tensor.set_raw_data(payload_token(payloads_.size()));
    payloads_.push_back({data.bytes(), nullptr, may_go_aside && data.bytes().size() >= least_side_file_bytes});
  }

  void add_weight(const DraftWeight& weight, pb::GraphProto& graph) {
    pb::TensorProto* tensor = nullptr;
    if (weight.data) {
      store(*weight.data, true, *(tensor = graph.add_initializer()));
    } else if (const Source& source = origin_.sources[weight.source.index()]; source.initializer != nullptr) {
      tensor = &(*graph.add_initializer() = *source.initializer);
    } else {
      tensor = (*graph.add_sparse_initializer() = *source.sparse_initializer).mutable_values();
    }
    tensor->set_name(name_of(weight.wire));
  }

  /// Copies the declarations of the values that stand as they did, and adds those that inference would get wrong.
  void add_declarations(ScopeId scope, pb::GraphProto& graph) {
    boost::unordered_flat_map<std::string_view, pb::ValueInfoProto*> declared;
    for (pb::ValueInfoProto& output : *graph.mutable_output()) declared.emplace(output.name(), &output);
    const auto add = [&](WireId wire, SourceId source) {
      if (!wire.valid()) return;
      const std::string& name = name_of(wire);
      const bool stands =
          draft_.wires[wire.index()].is_original && source.valid() && origin_.sources[source.index()].scope == scope;
      const auto found =
          stands && !origin_.stale_declarations ? origin_.declarations.find(name) : origin_.declarations.end();
      if (found != origin_.declarations.end() && !declared.contains(name)) {
        (declared[name] = &(*graph.add_value_info() = *found->second))->set_name(name);
      }
      if (const auto type = misinferred_.find(wire); type != misinferred_.end()) {
        name_open_sizes(name, *type->second, declared.contains(name) ? *declared[name] : *graph.add_value_info());
      }
    };
    for (const DraftWeight* weight : weights_[scope.index()]) add(weight->wire, weight->source);
    for (const DraftNode* node : nodes_[scope.index()]) {
      for (const WireId output : node->outputs) add(output, node->source);
    }
  }

  /// Gives each size a number, or a name of its own.
  static void name_open_sizes(const std::string& name, const ir::Type& type, pb::ValueInfoProto& value) {
    if (!value.type().tensor_type().has_shape()) declare(value, name, type);
    auto& dimensions = *value.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim();
    for (int axis = 0; axis < dimensions.size(); ++axis) {
      if (dimensions[axis].value_case() != pb::TensorShapeProto::Dimension::VALUE_NOT_SET) continue;
      dimensions[axis].set_dim_param(fmt::format("{}_{}", name, axis));
    }
  }

  void write_function(const DraftFunction& draft, pb::FunctionProto& function) {
    std::map<WireId, std::string> names{{WireId(), ""}};
    for (std::size_t i = 0; i < draft.ports.inputs.size(); ++i)
      names.emplace(draft.ports.inputs[i], function.input(static_cast<int>(i)));
    const NameOf local_name = [&](WireId wire) {
      const auto [entry, is_new] = names.try_emplace(wire, fmt::format("value_{}", names.size()));
      while (is_new && std::ranges::count(function.input(), entry->second) > 0) entry->second += '_';
      return entry->second;
    };
    clear_body(function);
    for (const DraftConstant& constant : draft.constants) {
      pb::NodeProto& node = *function.add_node();
      write_node({.op = "Constant", .outputs = {constant.wire}}, local_name, node);
      pb::AttributeProto& attribute = *node.add_attribute();
      attribute.set_name("value");
      attribute.set_type(pb::AttributeProto::TENSOR);
      store(constant.data, false, *attribute.mutable_t());
    }
    std::vector<DraftNode> nameless = draft.nodes;
    std::vector<const DraftNode*> nodes;
    for (DraftNode& node : nameless) {
      node.name.clear();
      nodes.push_back(&node);
    }
    write_nodes(nodes, [&] { return draft.ports.outputs; }, local_name, *function.mutable_node());
    // A node may come from a function that this one called.
    for (const pb::NodeProto& outer : function.node()) {
      for_each_node(outer, [&](const pb::NodeProto& node) {
        import_domain(node.domain(), *function.mutable_opset_import(),
                      is_default_domain(node.domain()) ? origin_.opset : version_of(node.domain()));
      });
    }
    for (std::size_t i = 0; i < draft.ports.outputs.size(); ++i)
      function.set_output(static_cast<int>(i), local_name(draft.ports.outputs[i]));
  }

  /// As the model imports it. That of a new node's domain is 1.
  std::int64_t version_of(const std::string& domain) const {
    const Opsets& opsets = origin_.document->shell->opset_import();
    const auto found = std::ranges::find(opsets, domain, &pb::OperatorSetIdProto::domain);
    return found == opsets.end() ? 1 : found->version();
  }

  /// Writes the functions that have changed, and drops those whose last call has gone.
  void update_functions(pb::ModelProto& model) {
    const pb::ModelProto& read = *origin_.document->shell;
    for (const DraftFunction& draft : draft_.functions) {
      const auto index = std::find(read.functions().pointer_begin(), read.functions().pointer_end(), draft.function) -
                         read.functions().pointer_begin();
      write_function(draft, *model.mutable_functions(static_cast<int>(index)));
    }
    if (read.functions().empty()) return;
    const auto& callers = origin_.document->graph->node();
    const std::set<const pb::FunctionProto*> before =
        Functions(read).reached_from({callers.pointer_begin(), callers.pointer_end()});
    std::vector<const pb::NodeProto*> roots(model.graph().node().pointer_begin(), model.graph().node().pointer_end());
    for (int i = 0; i < read.functions_size(); ++i) {
      const auto& nodes = model.functions(i).node();
      if (!before.contains(&read.functions(i))) roots.insert(roots.end(), nodes.pointer_begin(), nodes.pointer_end());
    }
    const std::set<const pb::FunctionProto*> after = Functions(model).reached_from(std::move(roots));
    for (int i = read.functions_size(); i-- > 0;) {
      if (before.contains(&read.functions(i)) && !after.contains(&model.functions(i)))
        model.mutable_functions()->DeleteSubrange(i, 1);
    }
  }

  const Draft& draft_;
  const Origin& origin_;
  std::vector<Payload>& payloads_;
  /// By scope.
  std::vector<std::vector<const DraftNode*>> nodes_;
  std::vector<std::vector<const DraftWeight*>> weights_;
  std::map<WireId, const ir::Type*> misinferred_;
  boost::unordered_flat_map<std::string_view, const Wire*> wires_named_;
  std::size_t renamings_ = 0;
};

/// Only the order of the nodes may differ.
void copy_graph(const pb::GraphProto& read, pb::GraphProto& graph) {
  graph.MergeFrom(read);
  graph.clear_node();
  for (const pb::NodeProto* node : sorted_nodes(read)) *graph.add_node() = *node;
}

}  // namespace

Assembled assemble(const Draft& draft, const Origin& origin, std::vector<Payload>& payloads) {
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
  if (draft.changed) {
    Assembler(draft, origin, payloads).run(model);
  } else {
    copy_graph(*origin.document->graph, *model.mutable_graph());
  }
  if (model.ByteSizeLong() > max_model_bytes) throw Error("over 2 GB of the model are not raw tensor data");
  return {model.SerializeAsString(), count_operators(model.graph())};
}

}  // namespace tautomer::onnx
