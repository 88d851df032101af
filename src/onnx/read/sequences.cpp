#include "read/sequences.hpp"

#include <fmt/core.h>

#include <array>

namespace tautomer::onnx {
namespace {

constexpr std::int64_t most_items = 1024;

pb::NodeProto& append_node(pb::GraphProto& graph, const char* op, std::span<const std::string> inputs) {
  pb::NodeProto& node = *graph.add_node();
  node.set_op_type(op);
  for (const std::string& input : inputs) node.add_input(input);
  return node;
}

void set_axis(pb::NodeProto& node, std::int64_t axis) {
  pb::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name("axis");
  attribute.set_type(pb::AttributeProto::INT);
  attribute.set_i(axis);
}

void append_constant(pb::GraphProto& graph, const std::string& name, const Integers& values, bool is_scalar) {
  pb::NodeProto& node = append_node(graph, "Constant", {});
  node.add_output(name);
  pb::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name("value");
  attribute.set_type(pb::AttributeProto::TENSOR);
  attribute.mutable_t()->set_data_type(pb::TensorProto::INT64);
  if (!is_scalar) attribute.mutable_t()->add_dims(std::ssize(values));
  attribute.mutable_t()->mutable_int64_data()->Add(values.begin(), values.end());
}

/// The place up to `last` that input `index` names among `count` items, or `last` if it is left out. Throws `Unknown`.
std::int64_t place_in(const NodeContext& context, std::size_t index, std::int64_t count, std::int64_t last) {
  const std::optional<Integers> given = context.has(index) ? context.numbers(index) : Integers{last};
  if (!given || given->size() != 1) throw Unknown();
  const std::int64_t place = given->front() + (given->front() < 0 ? count : 0);
  if (place < 0 || place > last) throw Unknown();
  return place;
}

}  // namespace

pb::NodeProto& Sequences::add_with_list(pb::GraphProto& graph, const char* op, const std::string& input,
                                        const char* list_name, const Integers& list) {
  pb::NodeProto& node = append_node(graph, op, std::span(&input, 1));
  if (state_.document->opset >= 13) {
    node.add_input(inliner_.derived_name(graph.name(), fmt::format("{}_{}", list_name, graph.node_size())));
    append_constant(graph, node.input(1), list, false);
  } else {
    pb::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(list_name);
    attribute.set_type(pb::AttributeProto::INTS);
    attribute.mutable_ints()->Add(list.begin(), list.end());
  }
  return node;
}

void Sequences::note_split(NodeContext& context, const pb::NodeProto& node) {
  const ir::Shape shape = context.shape(0);
  const std::size_t axis = axis_of(context, context.integer("axis").value_or(0), shape.size());
  std::optional<Integers> lengths = context.has(1) ? context.numbers(1) : Integers{1};
  if (!lengths || lengths->empty()) return;
  if (!context.has(1) || context.shape(1).empty()) {
    const std::int64_t each = lengths->front();
    const std::int64_t total = shape[axis].constant_part();
    if (!shape[axis].is_constant() || each < 1 || total / each > most_items || total == 0) return;
    lengths->assign(static_cast<std::size_t>(total / each), each);
    if (total % each != 0) lengths->push_back(total % each);
  }
  const bool drops_axis = context.integer("keepdims").value_or(1) == 0;
  // Run-times disagree on whether `keepdims` counts beside `split`.
  if (drops_axis && context.has(1)) return;
  Sequence sequence{.split = &inliner_.new_graph(), .scope = state_.scope};
  pb::GraphProto& graph = *sequence.split;
  graph.set_name(node.output(0));
  for (std::size_t i = 0; i < lengths->size(); ++i) {
    sequence.items.push_back(inliner_.derived_name(node.output(0), std::to_string(i)));
    if (!drops_axis) continue;
    const std::array inputs{node.input(0), inliner_.derived_name(sequence.items.back(), "index")};
    append_constant(graph, inputs[1], {static_cast<std::int64_t>(i)}, true);
    pb::NodeProto& pick = append_node(graph, "Gather", inputs);
    pick.add_output(sequence.items.back());
    set_axis(pick, static_cast<std::int64_t>(axis));
  }
  if (!drops_axis) {
    pb::NodeProto& split = add_with_list(graph, "Split", node.input(0), "split", *lengths);
    for (const std::string& item : sequence.items) split.add_output(item);
    set_axis(split, static_cast<std::int64_t>(axis));
  }
  known_[node.output(0)] = std::move(sequence);
}

void Sequences::note_edit(NodeContext& context, const pb::NodeProto& node, Sequence sequence) {
  std::vector<std::string>& items = sequence.items;
  const std::int64_t count = std::ssize(items);
  if (node.op_type() == "SequenceErase") {
    items.erase(items.begin() + place_in(context, 1, count, count - 1));
  } else if (context.has(1) && count < most_items) {
    items.insert(items.begin() + place_in(context, 2, count, count), node.input(1));
  } else {
    return;
  }
  known_[node.output(0)] = std::move(sequence);
}

pb::GraphProto* Sequences::read(NodeContext& context, const pb::NodeProto& node, const Sequence& sequence) {
  std::vector<std::string> items = sequence.items;
  const std::int64_t count = std::ssize(items);
  pb::GraphProto& graph = inliner_.new_graph();
  graph.set_name(node.output(0));
  if (node.op_type() == "SequenceLength") {
    append_constant(graph, node.output(0), {count}, true);
    return &graph;
  }
  if (items.empty() || (sequence.split != nullptr && sequence.scope != state_.scope)) return nullptr;
  if (node.op_type() == "SequenceAt") {
    const std::string& item = items[static_cast<std::size_t>(place_in(context, 1, count, count - 1))];
    append_node(graph, "Identity", std::span(&item, 1)).add_output(node.output(0));
  } else {
    const std::optional<std::int64_t> axis = context.integer("axis");
    if (!axis) return nullptr;
    for (std::size_t i = 0; context.integer("new_axis").value_or(0) != 0 && i < items.size(); ++i) {
      pb::NodeProto& widen = add_with_list(graph, "Unsqueeze", items[i], "axes", {*axis});
      widen.add_output(items[i] = inliner_.derived_name(node.output(0), std::to_string(i)));
    }
    pb::NodeProto& concat = append_node(graph, "Concat", items);
    concat.add_output(node.output(0));
    set_axis(concat, *axis);
  }
  if (sequence.split != nullptr) {
    graph.mutable_node()->MergeFrom(sequence.split->node());
    sequence.split->clear_node();
  }
  return &graph;
}

const pb::GraphProto* Sequences::visit(const Source& source) try {
  const pb::NodeProto& node = *source.node;
  const std::string& op = node.op_type();
  if (op.find("Sequence") == std::string::npos || node.output_size() != 1 || node.output(0).empty()) return nullptr;
  NodeContext context(state_, node, source.inputs);
  if (op == "SequenceEmpty" || op == "SequenceConstruct")
    known_[node.output(0)].items.assign(node.input().begin(), node.input().end());
  if (op == "SplitToSequence") note_split(context, node);
  const auto found = context.has(0) ? known_.find(node.input(0)) : known_.end();
  if (found == known_.end()) return nullptr;
  if (op == "SequenceInsert" || op == "SequenceErase") note_edit(context, node, found->second);
  const bool reads = op == "SequenceAt" || op == "SequenceLength" || op == "ConcatFromSequence";
  return reads ? read(context, node, found->second) : nullptr;
} catch (const Unknown&) {
  return nullptr;
} catch (const InvalidNode&) {
  return nullptr;
}

}  // namespace tautomer::onnx
