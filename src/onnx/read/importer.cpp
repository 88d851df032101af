#include "read/importer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "file/census.hpp"
#include "file/scopes.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/place.hpp"

namespace tautomer::onnx {
namespace {

using ir::ValueId;

/// Of subgraphs and functions together.
constexpr std::size_t deepest_nesting = 64;
/// Functions that call each other can multiply their nodes without bound.
constexpr std::size_t most_inlined_nodes = 200'000;

/// The named sizes that are numbers, also through the bound tensors.
ir::Substitution pinned_sizes(const Document& document, const ImportOptions& options) {
  ir::Substitution pinned(options.pinned.begin(), options.pinned.end());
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

}  // namespace

Importer::Importer(const std::shared_ptr<const Document>& document, const ImportOptions& options, Lessons& lessons)
    : document_(*document),
      options_(options),
      lessons_(lessons),
      state_{.document = document, .facts = lessons.sizes},
      origin_(std::make_shared<Origin>(Origin{document, document->opset, lessons.sizes.narrowed(options.ranges)})),
      functions_(*document->shell),
      declarations_(state_, *origin_),
      nodes_(state_, *origin_, declarations_, functions_),
      sequences_(state_, lessons.inliner) {
  state_.graph.ranges = origin_->ranges;
  origin_->scopes.front().graph = document->graph;
  origin_->stale_declarations = lessons.stale_declarations;
  origin_->value_named.reserve(document->names.size());
  origin_->sources.reserve(document->names.size());
}

Imported Importer::run() {
  add_inputs();
  add_body(*document_.graph);
  for (const pb::ValueInfoProto& output : document_.graph->output()) {
    const auto found = origin_->value_named.find(output.name());
    if (found == origin_->value_named.end() || owner_scope(found->second) != main_scope) {
      throw Error("output " + quote(output.name()), "no node makes it");
    }
    state_.graph.add_output(output.name(), found->second);
  }
  origin_->outer_sizes = lessons_.sizes.outer_sizes();
  std::vector<std::string> data_sizes;
  for (const auto& entry : origin_->fresh_sizes) data_sizes.push_back(entry.first);
  return {std::move(state_.graph), Writer(std::move(origin_)), std::move(data_sizes), untaken_count_};
}

ScopeId Importer::owner_scope(ValueId value) const {
  return value.index() < scope_of_.size() ? scope_of_[value.index()] : main_scope;
}

void Importer::define(std::string_view name, ValueId value) {
  if (name.empty()) throw Error("an input or an initializer has no name");
  if (!origin_->value_named.emplace(name, value).second) {
    throw Error(fmt::format("the value {} is defined twice", quote(name)));
  }
  state_.graph.edit(value).name = name;
  scope_of_.resize(state_.graph.value_count(), main_scope);
  scope_of_[value.index()] = state_.scope;
}

void Importer::record(Source source) {
  origin_->source_of.resize(state_.graph.value_count());
  for (const ValueId value : source.outputs) {
    if (value.valid()) origin_->source_of[value.index()] = SourceId(origin_->sources.size());
  }
  origin_->sources.push_back(std::move(source));
}

void Importer::define_outputs(Source source) {
  for (std::size_t i = 0; i < source.outputs.size(); ++i) {
    if (source.outputs[i].valid() && !source.output_names[i].empty()) define(source.output_names[i], source.outputs[i]);
  }
  if (source.node != nullptr || source.role == Source::Role::enters) record(std::move(source));
}

void Importer::add_inputs() {
  origin_->input_shapes = options_.input_shapes;
  origin_->declared_sizes = options_.declared_sizes;
  const ir::Substitution pinned = pinned_sizes(document_, options_);
  for (const auto& [name, size] : pinned) declarations_.set_size(name, size);
  for (const Input& input : document_.inputs) {
    const auto binding = options_.bindings.find(input.name);
    const bool is_bound = binding != options_.bindings.end();
    if (is_bound || (input.has_default && options_.freeze)) origin_->specialized = true;
    if (is_bound) define(input.name, state_.graph.add_constant({}, binding->second));
    if (is_bound || (input.has_default && options_.freeze)) continue;
    ir::Type type{input.type.element, ir::substitute(input.type.shape, pinned), input.type.ranked};
    if (const auto shape = options_.input_shapes.find(input.name); shape != options_.input_shapes.end()) {
      type = {type.element, ir::to_shape(shape->second)};
      origin_->specialized |= type != input.type;
    }
    for (ir::Size& size : type.shape) {
      if (size.is_constant()) continue;
      const std::string name = size.as_symbol()->name();
      size = state_.facts.input_size(name);
      declarations_.set_size(name, size);
    }
    define(input.name, state_.graph.add_input(input.name, type));
  }
}

/// A stored value that the graph cannot hold as a constant.
ValueId Importer::add_stored(ir::Type type) {
  const ir::NodeId node = state_.graph.add_opaque("initializer", {}, {{.type = std::move(type)}});
  state_.graph.edit(node).charged = false;
  return state_.graph[node].results.front();
}

void Importer::add_initializer(Source source, const std::string& name) {
  if (options_.bindings.contains(name)) return;
  const auto input = origin_->value_named.find(name);
  const bool is_default =
      input != origin_->value_named.end() && !origin_->source(input->second).valid() && open_depth_ == 0;
  source.scope = state_.scope;
  source.outputs = {is_default ? input->second : at_place("initializer " + quote(name), [&] {
    if (source.sparse_initializer != nullptr) return add_stored(stored_type(*source.sparse_initializer));
    std::optional<ir::Tensor> data = to_tensor(*source.initializer, state_.document);
    return data ? state_.graph.add_constant({}, std::move(*data)) : add_stored(stored_type(*source.initializer));
  })};
  if (!is_default) define(name, source.outputs.front());
  source.output_names = {name};
  record(std::move(source));
}

void Importer::add_body(const pb::GraphProto& graph) {
  if (state_.scope == main_scope) outer_graphs_.push_back(&graph);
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

void Importer::add_inlined(const pb::GraphProto& graph) {
  nodes_.note_reads(graph);
  add_body(graph);
}

ValueId Importer::value_read_by(const pb::NodeProto& node, std::string_view name) {
  const auto found = origin_->value_named.find(name);
  const ValueId value = found != origin_->value_named.end() ? seen_from(state_.scope, found->second) : ValueId();
  if (!value.valid()) throw Error(describe(node), fmt::format("it reads {}, which is not defined", quote(name)));
  return value;
}

/// A subgraph that cannot run on values of the shapes inferred is guarded, and never taken. But a run-time refuses the
/// model once its own shape inference gets that far, as it may after folding, so all that it reads stays as it is.
bool Importer::try_opening(const pb::NodeProto& node, const std::function<bool()>& look_into) {
  if (lessons_.seals_all || lessons_.sealed.contains(&node) || lessons_.frozen.contains(&node)) return false;
  const bool is_outermost = open_depth_++ == 0;
  try {
    if (open_depth_ > deepest_nesting) throw Error("functions are nested too deeply");
    const bool is_open = look_into();
    --open_depth_;
    return is_open;
  } catch (const Error&) {
    if (!is_outermost) throw;
    lessons_.sealed.insert(&node);
    for (const pb::NodeProto* needed : nodes_needed_by(node, outer_graphs_)) lessons_.frozen.insert(needed);
    throw NodeSealed();
  }
}

bool Importer::add_call(const Source& source, const pb::FunctionProto& function) {
  if (!functions_.shares_opsets(function)) return false;
  if (operator_count_ > document_.node_count + most_inlined_nodes) {
    if (open_depth_ > 1) throw Error("functions have too many nodes");
    return false;
  }
  Call call{&function, SourceId(origin_->sources.size()), {}, operator_count_};
  add_inlined(lessons_.inliner.body(function, *source.node));
  if (open_depth_ > 1) return true;
  Source whole = source;
  whole.role = Source::Role::calls;
  for (const std::string& name : source.node->output()) {
    // A reader leaves out a second output that nothing reads.
    const auto found = origin_->value_named.find(name);
    whole.outputs.push_back(name.empty() || found == origin_->value_named.end() ? ValueId() : found->second);
  }
  call.source = SourceId(origin_->sources.size());
  call.node_count = operator_count_ - call.node_count;
  origin_->sources.push_back(std::move(whole));
  origin_->calls.push_back(call);
  return true;
}

void Importer::add_node(const pb::NodeProto& node) {
  Source source{.node = &node, .scope = state_.scope};
  for (const std::string& name : node.input())
    source.inputs.push_back(name.empty() ? ValueId() : value_read_by(node, name));
  const pb::FunctionProto* function = functions_.called_by(node);
  if (function != nullptr && try_opening(node, [&] { return add_call(source, *function); })) return;
  operator_count_ += node.op_type() == "Constant" ? 0 : 1;

  const bool is_frozen = lessons_.frozen.contains(&node);
  if (!is_frozen && nodes_.is(node, node.op_type())) {
    const pb::GraphProto* branch = decided_branch(source);
    if (const pb::GraphProto* simpler =
            branch != nullptr ? &lessons_.inliner.branch(*branch, node) : sequences_.visit(source)) {
      origin_->specialized = true;
      if (branch != nullptr) untaken_count_ += count_computing(node) - count_computing(*branch);
      return add_inlined(*simpler);
    }
    const bool has_scopes = node.op_type() == "If" || node.op_type() == "Loop" || node.op_type() == "Scan";
    if (has_scopes && try_opening(node, [&] { return add_control_flow(source); }))
      return define_outputs(std::move(source));
  }

  for (const std::string_view name : captured_names(node)) source.captures.push_back({name, value_read_by(node, name)});
  const auto is_among = [](const auto& names) { return [&](std::string_view name) { return names.contains(name); }; };
  const bool is_quantized = std::ranges::any_of(node.input(), is_among(dequantized_)) ||
                            std::ranges::any_of(node.output(), is_among(quantized_));
  nodes_.add(source, is_frozen ? Treatment::opaque : (is_quantized ? Treatment::kept : Treatment::open));
  define_outputs(std::move(source));
}

}  // namespace tautomer::onnx
