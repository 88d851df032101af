// The subgraphs of `If`, `Loop` and `Scan` as scopes, and the types that go into and come out of them.
#include <algorithm>

#include "read/importer.hpp"

namespace tautomer::onnx {
namespace {

using ir::ValueId;

const pb::GraphProto* subgraph_of(const pb::NodeProto& node, std::string_view name) {
  const auto found = std::ranges::find_if(
      node.attribute(), [&](const pb::AttributeProto& attribute) { return attribute.name() == name; });
  return found != node.attribute().end() && found->has_g() ? &found->g() : nullptr;
}

bool may_be_tensor(const pb::ValueInfoProto& value) { return !value.has_type() || value.type().has_tensor_type(); }

/// The number of an iteration, or its condition: a scalar, or a vector of one element if the body declares that.
ir::Type counter_type(const pb::ValueInfoProto& input, ir::ElementType element) {
  const pb::TypeProto::Tensor& tensor = input.type().tensor_type();
  if (!tensor.has_shape() || tensor.shape().dim_size() > 1) return unknown_type(element);
  return {element, ir::Shape(static_cast<std::size_t>(tensor.shape().dim_size()), 1)};
}

/// Whether input `index` is left out, or is known to be above 0.
bool lets_loop_start(const NodeContext& context, std::size_t index) {
  const std::optional<Contents> given = context.has(index) ? context.contents(index) : Contents{.values = {1}};
  return given && given->values.size() == 1 && ir::provably_at_most(1, given->values.front(), context.ranges());
}

}  // namespace

const pb::GraphProto* Importer::decided_branch(const Source& source) const {
  const pb::NodeProto& node = *source.node;
  if (source.inputs.size() != 1 || !source.inputs[0].valid() || node.op_type() != "If") return nullptr;
  const std::optional<Contents> condition = state_.contents_of(source.inputs[0]);
  if (!condition || condition->element != ir::ElementType::boolean || condition->values.size() != 1) return nullptr;
  const pb::GraphProto* branch = subgraph_of(node, condition->values[0] != 0 ? "then_branch" : "else_branch");
  if (branch == nullptr || branch->output_size() != node.output_size()) return nullptr;
  // `If` may wrap a result in an optional, and older opsets have no `Identity` for sequences.
  return std::ranges::all_of(branch->output(), may_be_tensor) ? branch : nullptr;
}

ir::Type Importer::inside(ir::Type type, ScopeId scope) {
  for (ir::Size& size : type.shape) {
    if (!is_unknown(size)) size = state_.facts.inside(size, place_of(scope));
  }
  return type;
}

ValueId Importer::seen_from(ScopeId scope, ValueId value) {
  if (owner_scope(value) == scope) return value;
  if (scope == main_scope) return {};
  if (const auto found = captured_.find({scope, value}); found != captured_.end()) return found->second;
  const ValueId outer = seen_from(scope_at(scope).parent, value);
  if (!outer.valid() || state_.is_constant(outer)) return outer;
  Source source{.role = Source::Role::captures, .scope = scope, .inputs = {outer}};
  nodes_.add_placeholder(source, {}, inside(state_.graph[outer].type, scope));
  const ValueId inner = captured_[{scope, value}] = source.outputs.front();
  if (std::optional<Contents> contents = state_.contents_of(outer)) {
    for (ir::Size& size : contents->values) size = state_.facts.inside(size, place_of(scope));
    state_.contents.emplace(inner, std::move(*contents));
  }
  record(std::move(source));
  return inner;
}

ScopeId Importer::add_scope(Source& source, std::string_view attribute, const pb::GraphProto& subgraph,
                            const Types& inputs) {
  const pb::GraphProto& graph = lessons_.inliner.renamed(subgraph);
  const ScopeId parent = state_.scope;
  const ScopeId id = state_.scope = source.bodies.emplace_back(origin_->scopes.size());
  origin_->scopes.push_back({&graph, parent, scope_at(parent).depth + 1, attribute});
  state_.facts.move_to(&graph);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const pb::ValueInfoProto& declared = graph.input(static_cast<int>(i));
    Source input{.role = Source::Role::enters, .scope = id};
    nodes_.add_placeholder(input, declared.name(), may_be_tensor(declared) ? inside(inputs[i], id) : unknown_type());
    scope_at(id).inputs.push_back(input.outputs.front());
    define_outputs(std::move(input));
  }
  add_inlined(graph);
  for (const pb::ValueInfoProto& output : graph.output()) {
    const ValueId value = value_read_by(*source.node, output.name());
    state_.graph.edit(value).name_is_used = true;
    scope_at(id).outputs.push_back(value);
  }
  scope_at(id).constrains_sizes = state_.facts.constrains(&graph);
  state_.facts.move_to(place_of(state_.scope = parent));
  return id;
}

ir::Type Importer::result_type(ScopeId scope, std::size_t output) {
  if (!may_be_tensor(scope_at(scope).graph->output(static_cast<int>(output)))) return unknown_type();
  ir::Type type = state_.graph[scope_at(scope).outputs[output]].type;
  for (ir::Size& size : type.shape) size = state_.facts.outside(size, place_of(scope)).value_or(state_.unknown_size());
  return type;
}

bool Importer::add_if(Source& source) {
  const pb::NodeProto& node = *source.node;
  constexpr std::array<std::string_view, 2> names{"then_branch", "else_branch"};
  for (const std::string_view name : names) {
    const pb::GraphProto* branch = subgraph_of(node, name);
    if (branch == nullptr || branch->input_size() > 0 || branch->output_size() != node.output_size()) return false;
  }
  for (const std::string_view name : names) add_scope(source, name, *subgraph_of(node, name), {});
  Types types;
  for (int i = 0; i < node.output_size(); ++i) {
    ir::Type& type = types.emplace_back(result_type(source.bodies[0], static_cast<std::size_t>(i)));
    const ir::Type other = result_type(source.bodies[1], static_cast<std::size_t>(i));
    if (type.element != other.element) type = unknown_type();
    if (!other.ranked || type.rank() != other.rank()) type = unknown_type(type.element);
    for (std::size_t axis = 0; axis < type.rank(); ++axis) {
      if (type.shape[axis] != other.shape[axis]) type.shape[axis] = state_.unknown_size();
    }
  }
  nodes_.add_owner(source, std::move(types));
  return true;
}

ir::Type Importer::carried_type(const pb::GraphProto& body, std::size_t input, ir::Type type) {
  if (!may_be_tensor(body.input(static_cast<int>(input)))) return unknown_type();
  if (lessons_.varying.contains({&body, input, CarriedAxis::any_axis})) return unknown_type(type.element);
  for (std::size_t axis = 0; axis < type.rank(); ++axis) {
    if (lessons_.varying.contains({&body, input, axis})) type.shape[axis] = state_.unknown_size();
  }
  return type;
}

/// A carried value is taken to keep its shape, which holds by induction if the body then gives that shape back.
void Importer::compare_carried(const pb::GraphProto& body, ScopeId scope, std::size_t input, std::size_t output) {
  const ir::Type& before = state_.graph[scope_at(scope).inputs[input]].type;
  const ir::Type& after = state_.graph[scope_at(scope).outputs[output]].type;
  const auto note = [&](std::size_t axis) {
    if (!lessons_.varying.contains({&body, input, axis})) lessons_.found_varying.insert({&body, input, axis});
  };
  if (before.ranked && (!after.ranked || before.rank() != after.rank())) return note(CarriedAxis::any_axis);
  for (std::size_t axis = 0; axis < before.rank(); ++axis) {
    if (before.shape[axis] != after.shape[axis]) note(axis);
  }
}

bool Importer::add_loop(Source& source) {
  constexpr std::size_t first_carried = 2;
  const pb::NodeProto& node = *source.node;
  const pb::GraphProto* body = subgraph_of(node, "body");
  if (body == nullptr || source.inputs.size() < first_carried || body->input_size() != node.input_size() ||
      body->output_size() != node.output_size() + 1 || body->output_size() + 1 < body->input_size() ||
      !std::ranges::all_of(std::span(source.inputs).subspan(first_carried), &ValueId::valid)) {
    return false;
  }
  Types inputs{counter_type(body->input(0), ir::ElementType::i64),
               carried_type(*body, 1, counter_type(body->input(1), ir::ElementType::boolean))};
  for (std::size_t i = first_carried; i < source.inputs.size(); ++i) {
    inputs.push_back(carried_type(*body, i, state_.graph[source.inputs[i]].type));
  }
  const ScopeId scope = add_scope(source, "body", *body, inputs);
  const NodeContext context(state_, node, source.inputs);
  scope_at(scope).repeats = true;
  scope_at(scope).runs_at_least_once = lets_loop_start(context, 0) && lets_loop_start(context, 1);
  for (std::size_t i = 1; i < inputs.size(); ++i) compare_carried(*body, scope, i, i - 1);

  Types types(inputs.begin() + first_carried, inputs.end());
  const ir::Size iterations = state_.unknown_size();
  while (std::ssize(types) < node.output_size()) {
    ir::Type& type = types.emplace_back(result_type(scope, types.size() + 1));
    // Without an iteration, a run-time takes the shape from its own inference.
    if (!scope_at(scope).runs_at_least_once || type.rank() == ir::max_rank) type = unknown_type(type.element);
    if (type.ranked) type.shape.insert(type.shape.begin(), iterations);
  }
  nodes_.add_owner(source, std::move(types));
  return true;
}

bool Importer::add_scan(Source& source) try {
  const pb::NodeProto& node = *source.node;
  NodeContext context(state_, node, source.inputs);
  const pb::GraphProto* body = subgraph_of(node, "body");
  const std::int64_t scanned = context.integer("num_scan_inputs").value_or(0);
  if (context.opset() < 9 || body == nullptr || scanned < 1 || scanned > node.input_size() ||
      body->input_size() != node.input_size() || body->output_size() != node.output_size() ||
      node.output_size() < node.input_size() - scanned) {
    return false;
  }
  const auto carried = static_cast<std::size_t>(node.input_size() - scanned);
  Integers input_axes = context.integers("scan_input_axes").value_or(Integers());
  Integers output_axes = context.integers("scan_output_axes").value_or(Integers());
  input_axes.resize(source.inputs.size() - carried);
  output_axes.resize(context.output_count() - carried);
  Types inputs;
  ir::Size iterations = state_.unknown_size();
  for (std::size_t i = 0; i < source.inputs.size(); ++i) {
    ir::Type& type = inputs.emplace_back(context.type_of(context.input(i)));
    if (i < carried) type = carried_type(*body, i, type);
    if (i < carried || !type.ranked) continue;
    const std::size_t axis = axis_of(context, input_axes[i - carried], type.rank());
    iterations = common_size(context, iterations, type.shape[axis]);
    type.shape.erase(type.shape.begin() + static_cast<std::ptrdiff_t>(axis));
  }
  const ScopeId scope = add_scope(source, "body", *body, inputs);
  scope_at(scope).repeats = true;
  scope_at(scope).runs_at_least_once = ir::provably_at_most(1, iterations, context.ranges());
  for (std::size_t i = 0; i < carried; ++i) compare_carried(*body, scope, i, i);

  Types types(inputs.begin(), inputs.begin() + static_cast<std::ptrdiff_t>(carried));
  for (std::int64_t axis : output_axes) {
    ir::Type& type = types.emplace_back(result_type(scope, types.size()));
    axis += axis < 0 ? std::ssize(type.shape) + 1 : 0;
    if (axis < 0 || axis > std::ssize(type.shape) || type.rank() == ir::max_rank) type = unknown_type(type.element);
    if (type.ranked) type.shape.insert(type.shape.begin() + axis, iterations);
  }
  nodes_.add_owner(source, std::move(types));
  return true;
} catch (const Unknown&) {
  return false;
} catch (const InvalidNode&) {
  return false;
}

bool Importer::add_control_flow(Source& source) {
  const std::string& op = source.node->op_type();
  return op == "If" ? add_if(source) : op == "Loop" ? add_loop(source) : add_scan(source);
}

}  // namespace tautomer::onnx
