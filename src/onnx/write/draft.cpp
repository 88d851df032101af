#include "write/draft.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "file/document.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/target/onnxruntime_bugs.hpp"
#include "write/encode.hpp"

namespace tautomer::onnx {
namespace {

using ir::ValueId;
using ir::ValueKind;

/// Drafts values on demand. The graph says what is live, but a copied node also needs the inputs that became
/// attributes, and a size needs a tensor to measure.
class Drafter {
 public:
  Drafter(const ir::Graph& graph, const Origin& origin)
      : graph_(graph),
        origin_(origin),
        sizes_(draft_, origin.opset, graph.ranges),
        wires_(graph.value_count()),
        uses_(graph.value_count()),
        is_open_(graph.value_count()),
        is_copyable_(origin.sources.size()) {}

  Draft run() {
    count_uses();
    for (const ValueId input : graph_.inputs()) add_input(input);
    for (std::size_t i = 0; i < origin_.sources.size(); ++i) visit(SourceId(i));
    for (const ir::Output& output : graph_.outputs()) {
      const ValueId value = graph_.resolve(output.value);
      require(value);
      const auto read = origin_.value_named.find(output.name);
      const bool same_type = read != origin_.value_named.end() && graph_[read->second].type == graph_[value].type;
      draft_.outputs.push_back({output.name, wires_[value.index()], graph_[value].type, same_type});
    }
    return std::move(draft_);
  }

 private:
  const Source& source_at(SourceId id) const { return origin_.sources[id.index()]; }
  bool is_drafted(ValueId value) const { return wires_[value.index()].valid(); }
  bool is_live(ValueId value) const { return uses_[value.index()] > 0; }
  bool is_made_by(ValueId value, std::string_view name) const {
    return graph_[value].kind == ValueKind::result && graph_[graph_[value].producer].operation.is(name);
  }

  void count_uses() {
    for (const ir::NodeId node : graph_.live_nodes()) {
      for (const ValueId operand : graph_[node].operands) ++uses_[operand.index()];
    }
    for (const ir::Output& output : graph_.outputs()) ++uses_[graph_.resolve(output.value).index()];
  }

  void add_input(ValueId input) {
    const ir::Value& value = graph_[input];
    const bool is_original = origin_.value_named.contains(value.name);
    const WireId wire = wires_[input.index()] = draft_.add_wire({value.name, is_original, true});
    draft_.inputs.push_back({value.name, wire, value.type, is_original});
    sizes_.offer(wire, value.type.shape);
    if (const SourceId fallback = origin_.source(input); fallback.valid()) draft_.weights.push_back({wire, fallback});
  }

  /// Sources are visited in order, so that a node finds what stood before it drafted already.
  void visit(SourceId id) {
    const Source& source = source_at(id);
    for (const ValueId value : source.outputs) {
      if (!value.valid() || graph_[value].kind != ValueKind::result) continue;
      if (is_made_by(value, "sizes")) {
        is_copyable_[id.index()] = can_copy_arithmetic(source);
      } else if (is_live(value)) {
        require(value);
      }
    }
  }

  /// Shape arithmetic is copied only if that keeps nothing alive that would otherwise be dead.
  bool can_copy_arithmetic(const Source& source) {
    if (source.role != Source::Role::measures) {
      return std::ranges::all_of(source.inputs, [&](ValueId input) {
        return !input.valid() || !is_made_by(graph_.resolve(input), "sizes") || stands(graph_.resolve(input));
      });
    }
    const ValueId measured = graph_.resolve(source.inputs.front());
    if (is_live(measured)) require(measured);
    return is_drafted(measured) || std::ranges::any_of(graph_[measured].type.shape, [&](const ir::Size& size) {
             return size.as_symbol() != nullptr && first_to_have(size.as_symbol()->name()) == measured;
           });
  }

  /// Invalid for a size of an input.
  ValueId first_to_have(const std::string& size_name) const {
    const auto found = origin_.fresh_sizes.find(size_name);
    return found == origin_.fresh_sizes.end() ? ValueId() : graph_.resolve(found->second);
  }

  bool misreads_transpose(ValueId value) const {
    if (!is_made_by(value, "matmul")) return false;
    const ir::Node& node = graph_[graph_[value].producer];
    if (!target::misreads_transpose(node.operation, graph_.types(node.operands))) return false;
    ValueId left = graph_.resolve(node.operands[0]);
    while (is_made_by(left, "identity") || is_made_by(left, "cast")) {
      left = graph_.resolve(graph_[graph_[left].producer].operands.front());
    }
    return is_made_by(left, "transpose");
  }

  /// `Gather` counts from the end only since opset 11.
  bool has_negative_indices(const ir::Node& node) const {
    if (origin_.opset >= 11 || !node.operation.is("gather")) return false;
    const std::optional<ir::Tensor>& indices = graph_[node.operands[1]].data;
    for (std::size_t i = 0; indices && i < indices->element_count(); ++i) {
      if (indices->integer_at(i) < 0) return true;
    }
    return false;
  }

  /// Whether the value is written by copying its source.
  bool stands(ValueId value) const {
    const SourceId id = origin_.source(value);
    if (!id.valid()) return false;
    if (is_made_by(value, "sizes")) return is_copyable_[id.index()];
    const Source& source = source_at(id);
    const auto is_intact = [&](ValueId link) { return graph_.resolve(link) == link && uses_[link.index()] <= 1; };
    if (!std::ranges::all_of(source.links, is_intact)) return false;
    return !misreads_transpose(value) || graph_.resolve(source.inputs.front()) == source.inputs.front();
  }

  /// What must be drafted before `value` and is not. Sizes come second, since its operands may bring them.
  std::vector<ValueId> missing_for(ValueId value) const {
    std::vector<ValueId> missing;
    const auto need = [&](ValueId other) {
      if (other.valid() && !is_drafted(graph_.resolve(other))) missing.push_back(graph_.resolve(other));
    };
    if (stands(value)) {
      const Source& source = source_at(origin_.source(value));
      std::ranges::for_each(source.inputs, need);
      std::ranges::for_each(source.captures, need, &Capture::value);
    } else if (graph_[value].kind == ValueKind::result) {
      const ir::Node& node = graph_[graph_[value].producer];
      std::ranges::for_each(std::span(node.operands).first(has_negative_indices(node) ? 1 : node.operands.size()),
                            need);
      if (!missing.empty() || origin_.fresh_sizes.empty()) return missing;
      std::vector<std::string> names;
      ir::map_sizes(node.operation, [&](const ir::Size& size) {
        ir::collect_names(size, names);
        return size;
      });
      for (const std::string& name : names) need(sizes_.is_offered(name) ? ValueId() : first_to_have(name));
    }
    return missing;
  }

  void require(ValueId root) {
    for (std::vector<ValueId> pending{root}; !pending.empty();) {
      const ValueId value = pending.back();
      const std::vector<ValueId> missing = is_drafted(value) ? std::vector<ValueId>() : missing_for(value);
      is_open_[value.index()] = !missing.empty();
      if (std::ranges::any_of(missing, [&](ValueId other) { return is_open_[other.index()]; })) {
        throw Error(fmt::format("the size of {} would depend on that value", quote(graph_[value].name)));
      }
      pending.insert(pending.end(), missing.rbegin(), missing.rend());
      if (!missing.empty()) continue;
      pending.pop_back();
      if (!is_drafted(value)) stands(value) ? copy(origin_.source(value)) : write_new(value);
    }
  }

  /// `op` is the ONNX operator that makes it, if any.
  void set_wire(ValueId value, WireId wire, std::string_view op) {
    wires_[value.index()] = wire;
    const ir::Shape& shape = graph_[value].type.shape;
    if (graph_[value].type.is_modelled() && target::misinfers_shape(op, origin_.opset)) {
      draft_.misinferred.emplace_back(wire, graph_[value].type);
    }
    const auto is_new_name = [&](const ir::Size& size) {
      const ir::Symbol* symbol = size.as_symbol();
      return symbol != nullptr && symbol->kind() == ir::Symbol::Kind::named && !sizes_.is_offered(symbol->name());
    };
    if (!origin_.fresh_sizes.empty() && std::ranges::any_of(shape, is_new_name)) sizes_.offer(wire, shape);
  }

  WireId wire_for(ValueId value) {
    if (!value.valid()) return {};
    draft_.changed |= graph_.resolve(value) != value;
    return wires_[graph_.resolve(value).index()];
  }

  void copy(SourceId id) {
    const Source& source = source_at(id);
    const std::string_view op = source.node != nullptr ? source.node->op_type() : std::string_view();
    DraftNode node{id};
    for (const ValueId input : source.inputs) node.inputs.push_back(wire_for(input));
    for (const Capture& capture : source.captures) node.captures.push_back(wire_for(capture.value));
    for (std::size_t i = 0; i < source.outputs.size(); ++i) {
      const std::string_view name = source.output_names[i];
      node.outputs.push_back(name.empty() ? WireId() : draft_.add_wire({std::string(name), true}));
      if (source.outputs[i].valid() && !is_drafted(source.outputs[i]))
        set_wire(source.outputs[i], node.outputs.back(), op);
    }
    if (source.node != nullptr) {
      draft_.nodes.push_back(std::move(node));
    } else {
      draft_.weights.push_back({node.outputs.front(), id});
    }
  }

  WireId encode_node(ValueId value) {
    const ir::Node& node = graph_[graph_[value].producer];
    const std::vector<ir::Type> types = graph_.types(node.operands);
    const target::OnnxNode request{node.operation, types, origin_.opset, graph_.ranges};
    if (target::support_of(request) == target::Support::none) {
      throw Error(fmt::format("ONNX opset {} cannot express the {} that gives {}", origin_.opset, node.operation.name(),
                              to_string(graph_[value].type)));
    }
    std::vector<WireId> inputs;
    for (const ValueId operand : node.operands) inputs.push_back(wire_for(operand));
    if (has_negative_indices(node)) {
      inputs[1] =
          encode_from_front(*graph_[node.operands[1]].data, types[0].shape[node.operation.axis()], draft_, sizes_);
    }
    const WireId wire = misreads_transpose(value) && !target::needs_einsum(request)
                            ? encode_through_column(request, std::move(inputs), draft_)
                            : encode(request, std::move(inputs), draft_, sizes_);
    if (!node.operation.is("sizes")) draft_.nodes.back().name = node.name;
    return wire;
  }

  void write_new(ValueId value) {
    draft_.changed = true;
    const WireId wire = graph_[value].data ? draft_.add_weight(*graph_[value].data) : encode_node(value);
    if (std::string& name = draft_.wires[wire.index()].name; name.empty()) name = graph_[value].name;
    set_wire(value, wire, graph_[value].data ? "" : target::onnx_name(graph_[graph_[value].producer].operation));
  }

  const ir::Graph& graph_;
  const Origin& origin_;
  Draft draft_;
  SizeWires sizes_;
  // By value.
  std::vector<WireId> wires_;
  std::vector<std::uint32_t> uses_;
  std::vector<bool> is_open_;
  /// By source, for shape arithmetic.
  std::vector<bool> is_copyable_;
};

}  // namespace

Draft draft_graph(const ir::Graph& graph, const Origin& origin) { return Drafter(graph, origin).run(); }

}  // namespace tautomer::onnx
