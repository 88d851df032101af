#include "read/node.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "file/document.hpp"
#include "file/scopes.hpp"
#include "read/readers.hpp"
#include "tautomer/eval/evaluate.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/text.hpp"
#include "tautomer/target/onnx_forms.hpp"
#include "tautomer/target/onnx_support.hpp"

namespace tautomer::onnx {
namespace {

using ir::ValueId;

const Reader* find_reader(const std::string& key) {
  static const auto readers = [] {
    boost::unordered_flat_map<std::string, Reader> table;
    for (const auto& family : {elementwise_readers(), shape_readers(), slicing_readers(), indexing_readers(),
                               algebra_readers(), reduction_readers(), window_readers(), sampling_readers(),
                               selection_readers(), signal_readers(), layer_readers()}) {
      for (const Reader& reader : family) {
        for (const auto name : std::views::split(reader.operators, ' ')) {
          table.emplace(std::string(name.begin(), name.end()), reader);
        }
      }
    }
    return table;
  }();
  const auto found = readers.find(key);
  return found == readers.end() ? nullptr : &found->second;
}

/// All that tells two nodes of one operator apart, but for their inputs' values.
std::string signature_of(const pb::NodeProto& node) {
  std::string signature;
  for (const auto* names : {&node.input(), &node.output()}) {
    for (const std::string& name : *names) signature += name.empty() ? '-' : '+';
    signature += ';';
  }
  for (const pb::AttributeProto& attribute : node.attribute()) {
    signature += fmt::format("{}:{}", attribute.ByteSizeLong(), attribute.SerializeAsString());
  }
  return signature;
}

/// What the nodes that a reader added say of one that stays opaque.
void describe_by_chain(const ir::Graph& graph, NodeContext& context, std::span<const ValueId> operands) {
  ir::OpaqueFacts& facts = context.facts();
  bool has_floats = false;
  ir::Size flops;
  for (const ValueId value : context.added()) {
    flops += graph.application(graph[value].producer).flops();
    has_floats |= is_float(graph[value].type.element);
  }
  if (facts.flops == 0) facts.flops = flops;
  if (!context.has_constant_inputs()) return;
  facts.is_exact = flops == 0 || !has_floats;
  auto chain = std::make_shared<ir::Graph>();
  std::map<ValueId, ValueId> copies;
  for (const ValueId operand : operands) copies[operand] = chain->add_input({}, graph[operand].type);
  const auto copy_of = [&](ValueId value) {
    return copies.contains(value) ? copies[value] : copies[value] = chain->add_constant({}, *graph[value].data);
  };
  for (const ValueId value : context.added()) {
    const ir::Node& node = graph[graph[value].producer];
    std::vector<ValueId> inner;
    for (const ValueId operand : node.operands) {
      if (!copies.contains(operand) && !graph[operand].data) return;
      inner.push_back(copy_of(operand));
    }
    constexpr double most_elements = 1 << 24;
    const ir::NodeId id = (*chain)[copies[value] = chain->add(node.operation, inner)].producer;
    if (!ir::constant_extents(graph[value].type.shape) ||
        eval::effort_of(chain->application(id).definition.steps(), {}).peak_elements > most_elements)
      return;
  }
  std::vector<ValueId> wanted;
  for (const std::size_t output : context.named_outputs()) {
    const ValueId value = context.outputs()[output].value;
    if (!value.valid() || (!copies.contains(value) && !graph[value].data)) return;
    wanted.push_back(copy_of(value));
  }
  facts.evaluate = [chain, wanted](std::span<const ir::Tensor> tensors) {
    eval::Bindings given;
    for (std::size_t i = 0; i < tensors.size(); ++i) given.emplace(chain->inputs()[i], tensors[i]);
    return eval::evaluate(*chain, wanted, given, {});
  };
}

std::shared_ptr<const ir::OpaqueFacts> forwarding() {
  return std::make_shared<const ir::OpaqueFacts>(ir::OpaqueFacts{.only_forwards = true});
}

std::vector<ValueId> given_inputs(const Source& source) {
  std::vector<ValueId> operands;
  std::ranges::copy_if(source.inputs, std::back_inserter(operands), &ValueId::valid);
  return operands;
}

}  // namespace

std::string NodeImporter::key_of(const pb::NodeProto& node) const {
  if (origin_.opset < target::oldest_opset || origin_.opset > target::newest_opset) return {};
  return functions_.called_by(node) != nullptr ? std::string() : qualified(node.domain(), node.op_type());
}

Trust NodeImporter::trust_in(const pb::NodeProto& node, bool knows_ranks) const {
  constexpr std::string_view sized_by_data = "BeamSearch GreedySearch Range RemovePadding Sampling Tokenizer Unique";
  constexpr std::string_view ranked_by_data =
      "ConstantOfShape Expand GatherND If Loop OptionalGetElement Reshape SequenceAt Squeeze Unsqueeze";
  const auto lists = [](std::string_view names, std::string_view name) {
    return std::ranges::count(tautomer::split(names, ' '), name) != 0;
  };
  const std::string key = qualified(node.domain(), node.op_type());
  const bool is_unknown =
      !is_default_domain(node.domain()) && functions_.called_by(node) == nullptr && find_reader(key) == nullptr;
  if (is_unknown) return lists(sized_by_data, node.op_type()) ? Trust::rank : Trust::sizes;
  if (functions_.called_by(node) != nullptr) return Trust::element;
  return knows_ranks && !lists(ranked_by_data, key) && !key.starts_with("Reduce") ? Trust::rank : Trust::element;
}

void NodeImporter::note_reads(const pb::GraphProto& inlined) {
  for (const pb::NodeProto& node : inlined.node()) {
    read_in_branches_.insert(node.input().begin(), node.input().end());
    for (const std::string_view name : captured_names(node)) read_in_branches_.insert(name);
  }
}

bool NodeImporter::is_read(std::string_view name) const {
  if (!name.empty() && read_in_branches_.contains(name)) return true;
  const auto found = state_.document->names.find(name);
  return !name.empty() && (found == state_.document->names.end() || found->second.is_read);
}

bool NodeImporter::is_shape_arithmetic(NodeContext& context, const Source& source) const {
  if (context.output_count() != 1 || source.output_names.front().empty()) return false;
  const std::optional<Contents>& contents = context.outputs().front().contents;
  if (!contents || is_float(contents->element) || context.op() == "Constant") return false;
  if (!contents->is_constant()) return true;
  // An initializer in place of the node must not be much larger than what it replaces.
  constexpr std::size_t always_small = 16;
  const bool grows = context.op() == "ConstantOfShape" || context.op() == "Expand" || context.op() == "Range";
  return source.role != Source::Role::forwards && (!grows || contents->values.size() <= always_small);
}

bool NodeImporter::is_modelled(NodeContext& context, const Source& source) const {
  const std::vector<OutputInfo>& outputs = context.outputs();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].value.valid() && ((i == 0 && !context.is_whole()) || is_read(source.output_names[i]))) return false;
  }
  return !outputs.empty();
}

void NodeImporter::add_evaluated(NodeContext& context, Source& source) {
  const Contents& contents = *context.outputs().front().contents;
  if (contents.is_constant()) {
    source.outputs = {state_.graph.add_constant({}, tensor_of(contents))};
    source.node = nullptr;
    origin_.specialized = true;
    return;
  }
  const ir::Operation sizes("sizes", {{"values", contents.values},
                                      {"shape", ir::size_list(contents.extents)},
                                      {"type", std::string(to_string(contents.element))}});
  source.outputs = {state_.graph.add(sizes, {})};
}

bool NodeImporter::is_one_node(ValueId value) const {
  const ir::Graph& graph = state_.graph;
  const ir::Node& node = graph[graph[value].producer];
  const std::vector<ir::Type> types = graph.types(node.operands);
  const target::OnnxNode written{node.operation, types, origin_.opset, graph.ranges};
  return support_of(written) == target::Support::full &&
         (!node.operation.is("slice") || slice_bounds(written).are_numbers());
}

void NodeImporter::add_modelled(NodeContext& context, Source& source) {
  ir::Graph& graph = state_.graph;
  for (const OutputInfo& output : context.outputs()) source.outputs.push_back(output.value);
  const bool has_parts = std::ranges::count_if(source.outputs, &ValueId::valid) > 1;
  for (const ValueId value : context.added()) {
    const bool is_link = !has_parts && value != source.outputs.front();
    graph.edit(graph[value].producer).charged = !is_link && !has_parts;
    graph.edit(graph[value].producer).is_link = is_link;
    if (is_link) source.links.push_back(value);
  }
}

/// A rewrite may leave a part of a chain standing, which must then be a node of its own.
bool NodeImporter::can_stand_in(NodeContext& context) const {
  const auto has_value = [](const OutputInfo& output) { return output.value.valid(); };
  const bool is_chain = context.added().size() > 1 && std::ranges::count_if(context.outputs(), has_value) == 1;
  return !context.is_whole() &&
         (!is_chain || std::ranges::all_of(context.added(), [&](ValueId value) { return is_one_node(value); }));
}

/// Returns whether any size was unknown. `named` has those of the node's earlier results.
bool NodeImporter::name_sizes(std::string_view name, std::string_view maker, ir::Type& type,
                              std::map<ir::Size, ir::Size, ir::SizeOrder>& named) {
  bool has_unknown = false;
  for (std::size_t axis = 0; axis < type.rank(); ++axis) {
    ir::Size& size = type.shape[axis];
    if (!is_unknown(size)) continue;
    const auto [entry, is_new] = named.try_emplace(size);
    if (is_new) entry->second = state_.facts.result_size(name, axis, maker);
    size = entry->second;
    has_unknown = true;
  }
  return has_unknown;
}

void NodeImporter::note_fresh_sizes(ValueId value) {
  for (const ir::Size& size : state_.graph[value].type.shape) {
    const ir::Symbol* symbol = size.as_symbol();
    if (symbol != nullptr && state_.facts.is_of_result(*symbol)) origin_.fresh_sizes.try_emplace(symbol->name(), value);
  }
}

ir::NodeId NodeImporter::add_opaque(Source& source, std::vector<ir::Type> types, bool can_merge) {
  std::vector<ValueId> operands = given_inputs(source);
  for (const Capture& capture : source.captures) operands.push_back(capture.value);
  for (const ScopeId body : source.bodies) {
    std::ranges::copy(origin_.scopes[body.index()].outputs, std::back_inserter(operands));
  }
  const bool varies = std::ranges::any_of(
      operands, [&](ValueId operand) { return !ir::constant_extents(state_.graph[operand].type.shape); });
  const Trust trust = trust_in(
      *source.node, std::ranges::all_of(operands, [&](ValueId operand) { return state_.graph[operand].type.ranked; }));
  std::vector<ir::Value> results;
  std::map<ir::Size, ir::Size, ir::SizeOrder> named;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::string_view name = source.output_names[i];
    if (name.empty()) continue;
    declarations_.reconcile(name, types[i], trust, varies);
    // Equal nodes would differ in the names of their results' sizes.
    can_merge &= !name_sizes(name, source.node->name().empty() ? name : source.node->name(), types[i], named);
    declarations_.learn_names(name, types[i]);
    results.push_back({.type = std::move(types[i])});
  }
  const pb::NodeProto& node = *source.node;
  const ir::NodeId added =
      state_.graph.add_opaque(qualified(node.domain(), node.op_type()), std::move(operands), std::move(results),
                              can_merge && source.captures.empty() ? signature_of(node) : std::string());
  auto result = state_.graph[added].results.begin();
  for (const std::string_view name : source.output_names) {
    const ValueId value = source.outputs.emplace_back(name.empty() ? ValueId() : *result++);
    if (value.valid()) note_fresh_sizes(value);
  }
  return added;
}

void NodeImporter::add_owner(Source& source, std::vector<ir::Type> types) {
  source.output_names.assign(source.node->output().begin(), source.node->output().end());
  const ir::NodeId added = add_opaque(source, std::move(types), false);
  state_.graph.edit(added).name = source.node->name();
  state_.graph.edit(added).facts = forwarding();
  state_.settle_nodes(added.index());
}

void NodeImporter::add_placeholder(Source& source, std::string_view name, ir::Type type) {
  std::map<ir::Size, ir::Size, ir::SizeOrder> named;
  name_sizes(name, name, type, named);
  const ir::NodeId added = state_.graph.add_opaque("input", source.inputs, {{.type = std::move(type)}});
  state_.graph.edit(added).charged = false;
  state_.graph.edit(added).facts = forwarding();
  state_.graph.edit(added).scope = source.scope.index();
  source.outputs = state_.graph[added].results;
  source.output_names = {name};
  note_fresh_sizes(source.outputs.front());
}

bool NodeImporter::run_reader(const Reader& reader, NodeContext& context, const pb::NodeProto& node) try {
  if (context.has(0)) context.set_element(context.element(0));
  reader.read(context);
  return !context.has_unread_attribute();
} catch (const InvalidNode& reject) {
  declarations_.discredit();
  throw Error(describe(node), reject.cause);
} catch (const Unknown&) {
  return false;
} catch (const Overflow&) {
  return false;
}

void NodeImporter::add_unmodelled(NodeContext& context, Source& source, bool is_understood, bool can_merge) {
  ir::OpaqueFacts& facts = context.facts();
  try {
    if (is_understood && is_modelled(context, source)) describe_by_chain(state_.graph, context, given_inputs(source));
  } catch (const Error&) {  // Its FLOPs overflow, or it reads a named size, and so it stays unknown.
  }
  if (!is_understood || !context.has_constant_inputs()) facts.evaluate = nullptr;
  if (is_unknown(facts.flops)) facts.flops = 0;
  std::vector<ir::Type> types;
  for (const OutputInfo& output : context.outputs()) types.push_back(output.type);
  const ir::NodeId added = add_opaque(source, std::move(types), can_merge);
  if (facts.flops != 0 || facts.evaluate)
    state_.graph.edit(added).facts = std::make_shared<ir::OpaqueFacts>(std::move(facts));
}

void NodeImporter::add(Source& source, Treatment treatment) {
  ir::Graph& graph = state_.graph;
  const pb::NodeProto& node = *source.node;
  const std::string key = key_of(node);
  source.output_names.assign(node.output().begin(), node.output().end());
  if (key == "Shape" || key == "Size") source.role = Source::Role::measures;
  if (key == "Identity") source.role = Source::Role::forwards;

  const std::size_t first_added = graph.node_count();
  NodeContext context(state_, node, source.inputs);
  const Reader* reader = node.output_size() > 0 ? find_reader(key) : nullptr;
  const bool is_open = reader != nullptr && run_reader(*reader, context, node) && treatment != Treatment::opaque;
  const bool is_evaluated = is_open && is_shape_arithmetic(context, source);
  if (is_evaluated || (is_open && is_modelled(context, source) && can_stand_in(context))) {
    is_evaluated ? add_evaluated(context, source) : add_modelled(context, source);
    for (std::size_t i = 0; i < context.output_count(); ++i) {
      if (!source.outputs[i].valid()) continue;
      declarations_.reconcile(source.output_names[i], context.outputs()[i].type, Trust::nothing);
      declarations_.learn_names(source.output_names[i], context.outputs()[i].type);
    }
  } else {
    add_unmodelled(context, source, is_open, reader != nullptr && reader->can_merge && treatment != Treatment::opaque);
  }

  for (std::size_t i = 0; is_open && i < context.output_count(); ++i) {
    std::optional<Contents>& contents = context.outputs()[i].contents;
    const ValueId value = source.outputs[i];
    if (contents && value.valid() && !graph[value].data) state_.contents.emplace(value, std::move(*contents));
  }
  for (std::size_t added = first_added; added < graph.node_count(); ++added) {
    graph.edit(ir::NodeId(added)).name = node.name();
    graph.edit(ir::NodeId(added)).kept = treatment == Treatment::kept && !is_evaluated;
  }
  state_.settle_nodes(first_added);
  // A copy of the node would read more than its meaning needs, which another scope that shares it may not see.
  const bool reads_too_much = !context.has_constant_inputs() && context.added().size() == 1 &&
                              (key == "CastLike" || state_.is_constant(context.added().front()));
  if (reads_too_much && source.outputs == context.added() && is_one_node(source.outputs.front())) {
    source.node = nullptr;
    origin_.specialized = true;
  }
}

}  // namespace tautomer::onnx
