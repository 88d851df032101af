#include <fmt/core.h>

#include <algorithm>

#include "file/document.hpp"
#include "file/scopes.hpp"
#include "read/node.hpp"
#include "tautomer/onnx/model.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/place.hpp"

namespace tautomer::onnx {
namespace {

using ir::ValueId;

/// The named sizes that the bound tensors pin.
ir::Substitution pinned_sizes(const Document& document, const ImportOptions& options) {
  ir::Substitution pinned;
  for (const auto& [name, tensor] : options.bindings) {
    const auto input = std::ranges::find(document.inputs, name, &Input::name);
    if (input == document.inputs.end()) throw Error(fmt::format("there is no input {} to bind", quote(name)));
    const ir::Type& type = input->type;
    bool fits = type.element == tensor.element() && (!type.ranked || type.rank() == tensor.extents().size());
    for (std::size_t axis = 0; fits && axis < type.rank(); ++axis) {
      const ir::Size extent = tensor.extents()[axis];
      const ir::Symbol* size = type.shape[axis].as_symbol();
      fits = extent == (size != nullptr ? pinned.try_emplace(size->name(), extent).first->second : type.shape[axis]);
    }
    if (!fits) {
      const ir::Type wanted{type.element, ir::substitute(type.shape, pinned), type.ranked};
      throw Error("input " + quote(name),
                  fmt::format("it is {}, and cannot be bound to {}", to_string(wanted), to_string(tensor.type())));
    }
  }
  return pinned;
}

const pb::GraphProto* branch_of(const pb::NodeProto& node, bool condition) {
  for (const pb::AttributeProto& attribute : node.attribute()) {
    if (attribute.name() == (condition ? "then_branch" : "else_branch") && attribute.has_g()) return &attribute.g();
  }
  return nullptr;
}

/// What earlier passes over a model have found.
struct Lessons {
  SizeFacts sizes;
  bool stale_declarations = false;
  /// Nodes that must stay exactly as they are.
  boost::unordered_flat_set<const pb::NodeProto*> frozen;
};

/// Walks the model's graph, and the branches that it inlines. Errors have no file.
class Importer {
 public:
  Importer(const std::shared_ptr<const Document>& document, const ImportOptions& options, Lessons& lessons)
      : document_(*document),
        options_(options),
        frozen_(lessons.frozen),
        state_{.document = document, .facts = lessons.sizes, .unnamed_sizes = document->unnamed_sizes},
        origin_(std::make_shared<Origin>(Origin{document, document->opset, options.ranges})),
        declarations_(state_, *origin_),
        nodes_(state_, *origin_, declarations_) {
    state_.graph.ranges = options.ranges;
    origin_->stale_declarations = lessons.stale_declarations;
    origin_->value_named.reserve(document->names.size());
    origin_->sources.reserve(document->names.size());
  }

  Imported run() {
    add_inputs();
    add_body(*document_.graph);
    for (const pb::ValueInfoProto& output : document_.graph->output()) {
      const auto found = origin_->value_named.find(output.name());
      if (found == origin_->value_named.end()) throw Error("output " + quote(output.name()), "no node makes it");
      state_.graph.add_output(output.name(), found->second);
    }
    note_required_sizes();
    return {std::move(state_.graph), Writer(std::move(origin_))};
  }

  /// The nodes with a subgraph that could not run on values of the shapes inferred. Such a branch is guarded, and never
  /// taken. But a run-time refuses the model once its own shape inference gets that far, as it may after folding.
  std::vector<const pb::NodeProto*> nodes_with_impossible_subgraphs() {
    add_inputs();
    add_body(*document_.graph);
    std::vector<const pb::NodeProto*> found;
    decides_branches_ = false;
    for (const pb::NodeProto* node : std::exchange(with_subgraphs_, {})) {
      try {
        add_subgraphs(*node);
      } catch (const Error&) {
        found.push_back(node);
      }
    }
    return found;
  }

 private:
  /// Adds all subgraphs of `node`, at any depth, as if they were part of the main graph.
  void add_subgraphs(const pb::NodeProto& node) {
    for_each_subgraph(node, [&](const pb::GraphProto& graph) {
      with_subgraphs_.clear();
      const pb::GraphProto& copy = inlined(graph, pb::NodeProto::default_instance());
      for (const pb::ValueInfoProto& input : copy.input()) define(input.name(), add_stored(unknown_type()));
      add_body(copy);
      for (const pb::NodeProto* inner : std::exchange(with_subgraphs_, {})) add_subgraphs(*inner);
    });
  }

  void note_required_sizes() {
    for (const auto& [name, length] : state_.required) {
      const auto first = origin_->fresh_sizes.find(name);
      if (first == origin_->fresh_sizes.end()) continue;
      const ir::Value& value = state_.graph[first->second];
      const auto axis = std::ranges::find(value.type.shape, ir::Size::named(name)) - value.type.shape.begin();
      state_.facts.pin(value.name, static_cast<std::size_t>(axis), length);
    }
  }

  void define(std::string_view name, ValueId value) {
    if (name.empty()) throw Error("an input or an initializer has no name");
    if (!origin_->value_named.emplace(name, value).second) {
      throw Error(fmt::format("the value {} is defined twice", quote(name)));
    }
    state_.graph.edit(value).name = name;
  }

  void record(Source source) {
    origin_->source_of.resize(state_.graph.value_count());
    for (const ValueId value : source.outputs) {
      if (value.valid()) origin_->source_of[value.index()] = SourceId(origin_->sources.size());
    }
    origin_->sources.push_back(std::move(source));
  }

  void add_inputs() {
    const ir::Substitution pinned = pinned_sizes(document_, options_);
    for (const auto& [name, size] : pinned) declarations_.set_size(name, size);
    for (const Input& input : document_.inputs) {
      const auto binding = options_.bindings.find(input.name);
      const bool is_bound = binding != options_.bindings.end();
      if (is_bound || (input.has_default && options_.freeze)) origin_->specialized = true;
      if (is_bound) {
        define(input.name, state_.graph.add_constant({}, binding->second));
      } else if (!input.has_default || !options_.freeze) {
        ir::Type type{input.type.element, ir::substitute(input.type.shape, pinned), input.type.ranked};
        for (ir::Size& size : type.shape) {
          if (size.is_constant()) continue;
          const std::string name = size.as_symbol()->name();
          declarations_.set_size(name, size);
          size = state_.facts.input_size(name);
        }
        define(input.name, state_.graph.add_input(input.name, type));
      }
    }
  }

  /// A stored value that the graph cannot hold as a constant.
  ValueId add_stored(ir::Type type) {
    const ir::NodeId node = state_.graph.add_opaque("initializer", {}, {{.type = std::move(type)}});
    state_.graph.edit(node).charged = false;
    return state_.graph[node].results.front();
  }

  ValueId add_initializer_value(const Source& source) {
    if (source.sparse_initializer != nullptr) return add_stored(stored_type(*source.sparse_initializer));
    std::optional<ir::Tensor> data = to_tensor(*source.initializer, state_.document);
    return data ? state_.graph.add_constant({}, std::move(*data)) : add_stored(stored_type(*source.initializer));
  }

  void add_initializer(Source source, const std::string& name) {
    if (options_.bindings.contains(name)) return;
    const auto input = origin_->value_named.find(name);
    const bool is_default = input != origin_->value_named.end() && !origin_->source(input->second).valid();
    try {
      source.outputs = {is_default ? input->second : add_initializer_value(source)};
    } catch (const Error& error) {
      throw Error("initializer " + quote(name), error.what());
    }
    if (!is_default) define(name, source.outputs.front());
    source.output_names = {name};
    record(std::move(source));
  }

  void add_body(const pb::GraphProto& graph) {
    declarations_.add(graph);
    for (const pb::TensorProto& tensor : graph.initializer()) add_initializer({.initializer = &tensor}, tensor.name());
    for (const pb::SparseTensorProto& tensor : graph.sparse_initializer()) {
      add_initializer({.sparse_initializer = &tensor}, tensor.values().name());
    }
    for (const pb::NodeProto& node : graph.node()) {
      if (node.op_type() == "QuantizeLinear" && node.input_size() > 0) quantized_.insert(node.input(0));
      if (node.op_type() == "DequantizeLinear" && node.output_size() > 0) dequantized_.insert(node.output(0));
    }
    for (const pb::NodeProto* node : sorted_nodes(graph)) add_node(*node);
  }

  ValueId value_read_by(const pb::NodeProto& node, std::string_view name) const {
    const auto found = origin_->value_named.find(name);
    if (found != origin_->value_named.end()) return found->second;
    throw Error(describe(node), fmt::format("it reads {}, which is not defined", quote(name)));
  }

  void add_node(const pb::NodeProto& node) {
    Source source{.node = &node};
    for (const std::string& name : node.input()) {
      source.inputs.push_back(name.empty() ? ValueId() : value_read_by(node, name));
    }
    for (const std::string_view name : captured_names(node))
      source.captures.push_back({name, value_read_by(node, name)});
    const bool is_frozen = frozen_.contains(&node);
    if (const pb::GraphProto* branch = decides_branches_ && !is_frozen ? decided_branch(source) : nullptr) {
      return add_body(inlined(*branch, node));
    }
    if (!source.captures.empty()) with_subgraphs_.push_back(&node);

    for (const Capture& capture : source.captures) state_.graph.edit(capture.value).name_is_used = true;
    const auto is_among = [](const auto& names) { return [&](std::string_view name) { return names.contains(name); }; };
    const bool is_quantized = std::ranges::any_of(node.input(), is_among(dequantized_)) ||
                              std::ranges::any_of(node.output(), is_among(quantized_));
    nodes_.add(source, is_frozen ? Treatment::opaque : (is_quantized ? Treatment::kept : Treatment::open));
    for (std::size_t i = 0; i < source.outputs.size(); ++i) {
      if (source.outputs[i].valid() && !source.output_names[i].empty())
        define(source.output_names[i], source.outputs[i]);
    }
    if (source.node != nullptr) record(std::move(source));
  }

  const pb::GraphProto* decided_branch(const Source& source) const {
    const pb::NodeProto& node = *source.node;
    if (source.inputs.size() != 1 || !source.inputs[0].valid() || !nodes_.is(node, "If")) return nullptr;
    const std::optional<Contents> condition = state_.contents_of(source.inputs[0]);
    if (!condition || condition->element != ir::ElementType::boolean || condition->values.size() != 1) return nullptr;
    const pb::GraphProto* branch = branch_of(node, condition->values[0] != 0);
    if (branch == nullptr || branch->output_size() != node.output_size()) return nullptr;
    // `If` may wrap a result in an optional, and older opsets have no `Identity` for sequences.
    const auto is_tensor = [](const pb::ValueInfoProto& value) {
      return !value.has_type() || value.type().has_tensor_type();
    };
    return std::ranges::all_of(branch->output(), is_tensor) ? branch : nullptr;
  }

  bool is_unique(const std::string& name) const {
    const auto use = document_.names.find(name);
    return use != document_.names.end() && use->second.definitions == 1;
  }

  std::string fresh(const std::string& stem) {
    std::string name;
    while (name.empty() || document_.names.contains(name)) name = fmt::format("{}.{}", stem, ++renamings_);
    return name;
  }

  /// A copy of the branch whose names no other graph has, and that makes the outputs of `node`.
  const pb::GraphProto& inlined(const pb::GraphProto& branch, const pb::NodeProto& node) {
    origin_->specialized = true;
    boost::unordered_flat_map<std::string, std::string> renamed;
    for_each_definition(branch, [&](const std::string& name) { renamed[name] = is_unique(name) ? name : fresh(name); });
    for (int i = 0; i < node.output_size(); ++i) {
      const auto result = renamed.find(branch.output(i).name());
      if (result != renamed.end() && is_unique(node.output(i))) result->second = node.output(i);
    }
    auto& copy = *google::protobuf::Arena::CreateMessage<pb::GraphProto>(&document_.arena);
    copy = branch;
    rename_values(copy, [&](std::string& name) {
      if (const auto found = renamed.find(name); found != renamed.end()) name = found->second;
    });
    for (int i = 0; i < node.output_size(); ++i) {
      if (copy.output(i).name() == node.output(i)) continue;
      pb::NodeProto& forward = *copy.add_node();
      forward.set_op_type("Identity");
      forward.add_input(copy.output(i).name());
      forward.add_output(node.output(i));
    }
    nodes_.note_reads(copy);
    return copy;
  }

  const Document& document_;
  const ImportOptions& options_;
  const boost::unordered_flat_set<const pb::NodeProto*>& frozen_;
  ImportState state_;
  std::shared_ptr<Origin> origin_;
  DeclaredTypes declarations_;
  NodeImporter nodes_;
  /// The values that are quantized, and those that dequantizing gives.
  boost::unordered_flat_set<std::string_view> quantized_;
  boost::unordered_flat_set<std::string_view> dequantized_;
  std::size_t renamings_ = 0;
  bool decides_branches_ = true;
  /// The nodes added so far whose subgraphs read outer values.
  std::vector<const pb::NodeProto*> with_subgraphs_;
};

/// Reads the model again until a pass finds nothing new. What a later one would have found leaves a node opaque.
Imported import_with(const Model& model, const ImportOptions& options, Lessons& lessons) {
  constexpr int most_passes = 8;
  lessons.sizes.start_pass();
  for (int pass = 1;; ++pass) {
    try {
      Imported imported = Importer(model.document(), options, lessons).run();
      if (!lessons.sizes.start_pass() || pass >= most_passes) return imported;
    } catch (const StaleDeclarations&) {
      lessons.stale_declarations = true;
      lessons.sizes.start_pass();
    }
  }
}

}  // namespace

Imported import_graph(const Model& model, const ImportOptions& options) {
  return at_place(model.document()->name, [&] {
    Lessons lessons;
    Imported imported = import_with(model, options, lessons);
    if (!model.document()->has_subgraphs) return imported;
    Lessons undeclared{lessons.sizes, true};
    const auto fragile = Importer(model.document(), options, undeclared).nodes_with_impossible_subgraphs();
    if (fragile.empty()) return imported;
    for (const pb::NodeProto* node : nodes_needed_by(fragile, *model.document()->graph)) lessons.frozen.insert(node);
    return import_with(model, options, lessons);
  });
}

}  // namespace tautomer::onnx
