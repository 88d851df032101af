#include "read/node.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "file/document.hpp"
#include "file/scopes.hpp"
#include "read/readers.hpp"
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
    for (const auto& family :
         {elementwise_readers(), shape_readers(), indexing_readers(), algebra_readers(), window_readers()}) {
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

std::string qualified(const std::string& domain, const std::string& name) {
  return is_default_domain(domain) ? name : domain + "." + name;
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

}  // namespace

NodeImporter::NodeImporter(ImportState& state, Origin& origin, DeclaredTypes& declarations)
    : state_(state), origin_(origin), declarations_(declarations) {
  for (const pb::FunctionProto& function : state.document->shell->functions()) {
    functions_.insert(qualified(function.domain(), function.name()));
  }
}

std::string NodeImporter::key_of(const pb::NodeProto& node) const {
  if (origin_.opset < target::oldest_opset || origin_.opset > target::newest_opset) return {};
  std::string key = qualified(node.domain(), node.op_type());
  return functions_.contains(key) ? std::string() : key;
}

Trust NodeImporter::trust_in(const pb::NodeProto& node) const {
  constexpr std::string_view data_dependent = "BeamSearch GreedySearch Range RemovePadding Sampling Tokenizer Unique";
  const std::string key = qualified(node.domain(), node.op_type());
  // The rank of these follows from data too.
  if (key == "If" || key == "Reshape" || key == "Squeeze" || key == "SequenceAt") return Trust::element;
  const bool is_unknown = !is_default_domain(node.domain()) && !functions_.contains(key) && find_reader(key) == nullptr;
  return is_unknown && std::ranges::count(tautomer::split(data_dependent, ' '), node.op_type()) == 0 ? Trust::sizes
                                                                                                     : Trust::rank;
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
    if (!outputs[i].value.valid() && (i == 0 || is_read(source.output_names[i]))) return false;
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
  // A rewrite may leave a part of the chain standing, which must then be a node of its own.
  if (source.links.empty() || std::ranges::all_of(context.added(), [&](ValueId value) { return is_one_node(value); }))
    return;
  for (const ValueId value : context.added()) graph.edit(graph[value].producer).kept = true;
}

void NodeImporter::add_opaque(NodeContext& context, Source& source, bool can_merge) {
  std::vector<ValueId> operands;
  std::ranges::copy_if(source.inputs, std::back_inserter(operands), &ValueId::valid);
  for (const Capture& capture : source.captures) operands.push_back(capture.value);
  const bool varies = std::ranges::any_of(
      operands, [&](ValueId operand) { return !ir::constant_extents(state_.graph[operand].type.shape); });
  std::vector<ir::Value> results;
  for (std::size_t i = 0; i < context.output_count(); ++i) {
    if (source.output_names[i].empty()) continue;
    ir::Type& type = context.outputs()[i].type;
    declarations_.reconcile(source.output_names[i], type, trust_in(*source.node), varies);
    declarations_.pin(source.output_names[i], type);
    // Equal nodes would differ in the names of their results' sizes.
    can_merge &=
        std::ranges::all_of(type.shape, [&](const ir::Size& size) { return declarations_.is_measurable(size); });
    results.push_back({.type = type});
  }
  const pb::NodeProto& node = *source.node;
  const ir::NodeId added =
      state_.graph.add_opaque(qualified(node.domain(), node.op_type()), std::move(operands), std::move(results),
                              can_merge && source.captures.empty() ? signature_of(node) : std::string());
  auto result = state_.graph[added].results.begin();
  for (const std::string_view name : source.output_names) {
    const ValueId value = source.outputs.emplace_back(name.empty() ? ValueId() : *result++);
    if (!value.valid()) continue;
    for (const ir::Size& size : state_.graph[value].type.shape) {
      if (!declarations_.is_measurable(size)) origin_.fresh_sizes[size.as_symbol()->name()] = value;
    }
  }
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
  bool is_understood = false;
  try {
    if (reader != nullptr && context.has(0)) context.set_element(context.element(0));
    if (reader != nullptr) reader->read(context);
    is_understood = reader != nullptr && !context.has_unread_attribute();
  } catch (const InvalidNode& reject) {
    declarations_.discredit();
    throw Error(describe(node), reject.cause);
  } catch (const Unknown&) {   // The node stays opaque.
  } catch (const Overflow&) {  // So it does if a size overflows.
  }

  const bool is_open = is_understood && treatment != Treatment::opaque;
  const bool is_evaluated = is_open && is_shape_arithmetic(context, source);
  if (is_evaluated || (is_open && is_modelled(context, source))) {
    is_evaluated ? add_evaluated(context, source) : add_modelled(context, source);
    for (std::size_t i = 0; i < context.output_count(); ++i) {
      if (source.outputs[i].valid())
        declarations_.reconcile(source.output_names[i], context.outputs()[i].type, Trust::nothing);
    }
  } else {
    add_opaque(context, source, reader != nullptr && reader->can_merge && treatment != Treatment::opaque);
  }
  for (std::size_t i = 0; is_open && i < context.output_count(); ++i) {
    std::optional<Contents>& contents = context.outputs()[i].contents;
    const ValueId value = source.outputs[i];
    if (contents && value.valid() && !graph[value].data) state_.contents.emplace(value, std::move(*contents));
  }
  for (std::size_t added = first_added; added < graph.node_count(); ++added) {
    graph.edit(ir::NodeId(added)).name = node.name();
    graph.edit(ir::NodeId(added)).kept |= treatment == Treatment::kept && !is_evaluated;
  }
}

}  // namespace tautomer::onnx
