#include "write/draft.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "file/document.hpp"
#include "tautomer/ir/index_map.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/target/onnx_forms.hpp"
#include "tautomer/target/onnxruntime_bugs.hpp"
#include "write/encode.hpp"

namespace tautomer::onnx {
namespace {

using ir::ValueId;
using ir::ValueKind;

/// What to do with the model's own shape arithmetic.
enum class Arithmetic : std::uint8_t { copy, renew };

bool divides_by_size(const ir::Size& size) {
  return std::ranges::any_of(size.monomials(), [](const ir::Monomial& term) {
    return std::ranges::any_of(term.symbols, [](const ir::Symbol& symbol) {
      if (symbol.kind() == ir::Symbol::Kind::named) return false;
      return (symbol.kind() == ir::Symbol::Kind::floor_div && !symbol.right().is_constant()) ||
             divides_by_size(symbol.left()) || divides_by_size(symbol.right());
    });
  });
}

Mobility mobility_of_steps(const ir::Application& applied, const ir::Ranges& ranges) {
  const ir::Definition& definition = applied.definition;
  using namespace ir::primitive;
  const auto may_be_below = [&](std::int64_t least, const ir::Shape& shape) {
    return std::ranges::any_of(shape, [&](const ir::Size& size) { return !ir::provably_at_most(least, size, ranges); });
  };
  const auto is_total = [&](const ir::Step& step) {
    if (may_be_below(0, step.type.shape)) return false;
    // Some kernels refuse to fold nothing.
    if (step.is_one_of<Reduce>() && !applied.operation.is("sum") &&
        may_be_below(1, ir::index_map(definition.steps(), step).folded))
      return false;
    const auto* sizes = std::get_if<Sizes>(&step.primitive);
    if (std::ranges::any_of(sizes != nullptr ? sizes->values : step.type.shape, divides_by_size)) return false;
    return step.is_one_of<Operand, Number, Sizes, Map, Cast, Reduce, Contract, Permute, Broadcast, Concat,
                          Positions>() ||
           ir::constant_extents(step.type.shape);
  };
  if (may_fail_on_values(definition)) return Mobility::if_reached;
  if (std::ranges::all_of(definition.steps(), is_total)) return Mobility::free;
  return definition.operand_count() == 0 ? Mobility::if_reached : Mobility::if_constant;
}

/// Drafts values on demand. The graph says what is live, but a copied node also needs the inputs that became
/// attributes, and a size needs a tensor to measure.
class Drafter {
 public:
  Drafter(const ir::Graph& graph, const Origin& origin, Arithmetic arithmetic)
      : graph_(graph),
        origin_(origin),
        arithmetic_(arithmetic),
        sizes_(draft_, origin, graph.ranges),
        wires_(graph.value_count()),
        uses_(graph.value_count()),
        is_open_(graph.value_count()),
        is_copyable_(origin.sources.size()) {}

  Draft run() {
    count_uses();
    draft_.bodies.resize(origin_.scopes.size());
    for (const ValueId input : graph_.inputs()) add_input(input);
    for (std::size_t i = 0; i < origin_.sources.size(); ++i) visit(SourceId(i));
    for (const ir::Output& output : graph_.outputs()) {
      const ValueId value = graph_.resolve(output.value);
      require(value);
      const auto read = origin_.value_named.find(output.name);
      const bool same_type = read != origin_.value_named.end() && graph_[read->second].type == graph_[value].type;
      draft_.outputs.push_back({output.name, wires_[value.index()], graph_[value].type, same_type});
    }
    for (const Call& call : origin_.calls) {
      const Source& source = source_at(call.source);
      DraftCall& wires = draft_.calls.emplace_back();
      for (const ValueId input : source.inputs) wires.inputs.push_back(wire_of(input));
      for (const ValueId output : source.outputs) wires.outputs.push_back(wire_of(output));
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
    if (source.role == Source::Role::calls) return;
    for (const ValueId value : source.outputs) {
      if (!value.valid() || graph_[value].kind != ValueKind::result) continue;
      if (is_made_by(value, "sizes")) {
        const bool can_copy =
            source.role == Source::Role::measures ? offer_measured(source) : has_copied_inputs(source);
        is_copyable_[id.index()] = can_copy && arithmetic_ == Arithmetic::copy;
      } else if (is_live(value)) {
        require(value);
      }
    }
  }

  bool has_copied_inputs(const Source& source) const {
    return std::ranges::all_of(source.inputs, [&](ValueId input) {
      return !input.valid() || !is_made_by(outermost(input), "sizes") || stands(outermost(input));
    });
  }

  /// Returns whether measuring the node's input keeps nothing alive that would otherwise be dead. New sizes are
  /// measured there too, since another reader could keep a run-time from fusing a value away.
  bool offer_measured(const Source& source) {
    const ValueId measured = graph_.resolve(source.inputs.front());
    const ValueId origin = outermost(measured);
    if (is_live(origin) || is_drafted(origin) || role_of(origin) == Source::Role::enters) {
      require(measured);
      sizes_.offer(wire_of(measured), graph_[measured].type.shape);
      return true;
    }
    return std::ranges::any_of(graph_[origin].type.shape, [&](const ir::Size& size) {
      return size.as_symbol() != nullptr && first_to_have(size.as_symbol()->name()) == origin;
    });
  }

  Source::Role role_of(ValueId value) const {
    return origin_.source(value).valid() ? source_at(origin_.source(value)).role : Source::Role::computes;
  }

  /// What a captured value is in the scope that makes it.
  ValueId outermost(ValueId value) const {
    value = graph_.resolve(value);
    return role_of(value) == Source::Role::captures ? outermost(source_at(origin_.source(value)).inputs.front())
                                                    : value;
  }

  /// Invalid for a size of an input.
  ValueId first_to_have(const std::string& size_name) const {
    const auto found = origin_.fresh_sizes.find(size_name);
    return found == origin_.fresh_sizes.end() ? ValueId() : graph_.resolve(found->second);
  }

  /// What a product with a vector finds above its left operand, as far as a transpose can move.
  struct Upstream {
    bool has_transpose = false;
    bool has_changed = false;
  };

  /// Finds nothing for any other node.
  Upstream upstream_of(ValueId value) const {
    Upstream found;
    if (!is_made_by(value, "matmul")) return found;
    const ir::Node& product = graph_[graph_[value].producer];
    if (!target::misreads_transpose(product.operation, graph_.types(product.operands))) return found;
    const auto reads_another = [&](ValueId made) {
      return !origin_.source(made).valid() ||
             std::ranges::any_of(source_at(origin_.source(made)).inputs, [&](ValueId input) {
               return input.valid() && !graph_[graph_.resolve(input)].data && graph_.resolve(input) != input;
             });
    };
    found.has_changed = reads_another(value);
    std::set<ValueId> seen;
    for (std::vector<ValueId> pending{product.operands.front()}; !pending.empty();) {
      const ValueId above = graph_.resolve(pending.back());
      pending.pop_back();
      if (graph_[above].kind != ValueKind::result || !seen.insert(above).second) continue;
      const ir::Node& node = graph_[graph_[above].producer];
      if (target::stops_transposes(node.operation)) continue;
      found.has_transpose |= node.operation.is("transpose");
      found.has_changed |= !node.is_link && reads_another(above);
      pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    }
    return found;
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

  /// Whether the source computes sizes that the same operator can do without.
  bool has_simpler_sizes(ValueId value, const Source& source) const {
    if (source.node == nullptr || graph_[value].kind != ValueKind::result || !source.links.empty() ||
        source.outputs.size() != 1)
      return false;
    const ir::Node& node = graph_[graph_[value].producer];
    const auto is_computed = [&](ValueId input) {
      return input.valid() && is_made_by(outermost(input), "sizes") &&
             std::ranges::count(node.operands, graph_.resolve(input)) == 0;
    };
    if (node.kept || std::ranges::none_of(source.inputs, is_computed) ||
        target::onnx_name(node.operation) != source.node->op_type())
      return false;
    const std::vector<ir::Type> types = graph_.types(node.operands);
    const target::OnnxNode request{node.operation, types, origin_.opset, graph_.ranges};
    return target::support_of(request) == target::Support::full &&
           (!node.operation.is("reshape") || target::size_node_count(request) == 0);
  }

  Mobility mobility_of(ValueId value, std::span<const ValueId> links = {}) const {
    if (graph_[value].kind != ValueKind::result) return Mobility::fixed;
    const ir::Node& node = graph_[graph_[value].producer];
    const Scope& scope = origin_.scopes[node.scope];
    if (!scope.repeats || node.kept || node.operation.is("identity")) return Mobility::fixed;
    if (node.operation.is_opaque()) {
      return node.operation.text("signature").empty() || node.operation.text("label") == "Identity"
                 ? Mobility::fixed
                 : Mobility::if_reached;
    }
    const auto of = [&](ValueId part) {
      return mobility_of_steps(graph_.application(graph_[part].producer), graph_.ranges);
    };
    Mobility least = of(value);
    for (const ValueId link : links) least = std::min(least, of(link));
    return least;
  }

  /// Whether the value is written by copying its source.
  bool stands(ValueId value) const {
    const SourceId id = origin_.source(value);
    if (!id.valid()) return false;
    if (is_made_by(value, "sizes")) return is_copyable_[id.index()];
    const Source& source = source_at(id);
    if (source.role == Source::Role::computes && is_made_by(value, "identity") && !graph_[graph_[value].producer].kept)
      return false;
    const auto is_intact = [&](ValueId link) { return graph_.resolve(link) == link && uses_[link.index()] <= 1; };
    if (!std::ranges::all_of(source.links, is_intact)) return false;
    if (arithmetic_ == Arithmetic::renew && has_simpler_sizes(value, source)) return false;
    const Upstream upstream = upstream_of(value);
    return !upstream.has_transpose || !upstream.has_changed;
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
      for (const ScopeId body : source.bodies) {
        std::ranges::for_each(origin_.scopes[body.index()].inputs, need);
        std::ranges::for_each(origin_.scopes[body.index()].outputs, need);
      }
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
      if (!is_drafted(value)) stands(value) ? copy(origin_.source(value), value) : write_new(value);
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

  WireId wire_of(ValueId value) const { return value.valid() ? wires_[graph_.resolve(value).index()] : WireId(); }

  WireId wire_for(ValueId value) {
    draft_.changed |= value.valid() && graph_.resolve(value) != value;
    return wire_of(value);
  }

  void copy_bodies(const Source& source, DraftNode& owner) {
    for (const ScopeId id : source.bodies) {
      DraftBody& body = draft_.bodies[id.index()];
      for (const ValueId input : origin_.scopes[id.index()].inputs) body.inputs.push_back(wire_of(input));
      for (const ValueId output : origin_.scopes[id.index()].outputs) {
        owner.captures.push_back(wire_for(output));
        body.output_types.push_back(graph_[output].type);
      }
    }
  }

  /// `wanted` is one of the source's outputs.
  void copy(SourceId id, ValueId wanted) {
    const Source& source = source_at(id);
    if (source.role == Source::Role::captures) {
      wires_[wanted.index()] = wire_for(source.inputs.front());
      return;
    }
    const std::string_view op = source.node != nullptr ? source.node->op_type() : std::string_view();
    DraftNode node{.source = id, .scope = source.scope, .mobility = mobility_of(wanted, source.links)};
    for (const ValueId input : source.inputs) node.inputs.push_back(wire_for(input));
    for (const Capture& capture : source.captures) node.captures.push_back(wire_for(capture.value));
    copy_bodies(source, node);
    for (std::size_t i = 0; i < source.outputs.size(); ++i) {
      const std::string_view name = source.output_names[i];
      node.outputs.push_back(name.empty() ? WireId() : draft_.add_wire({std::string(name), true}));
      if (source.outputs[i].valid() && !is_drafted(source.outputs[i]))
        set_wire(source.outputs[i], node.outputs.back(), op);
    }
    if (graph_[wanted].data) draft_.constants.push_back({node.outputs.front(), *graph_[wanted].data, id});
    if (source.node != nullptr) {
      draft_.nodes.push_back(std::move(node));
    } else if (source.role != Source::Role::enters) {
      draft_.weights.push_back({node.outputs.front(), id, {}, source.scope});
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
    const std::size_t first_added = draft_.nodes.size();
    const WireId wire = upstream_of(value).has_transpose && !target::needs_einsum(request)
                            ? encode_through_column(request, std::move(inputs), draft_)
                            : encode(request, std::move(inputs), draft_, sizes_);
    if (node.operation.is("sizes")) return wire;
    for (DraftNode& added : std::span(draft_.nodes).subspan(first_added)) {
      if (origin_.scopes[node.scope].repeats) added.mobility = mobility_of(value);
    }
    draft_.nodes.back().name = node.name;
    draft_.nodes.back().scope = ScopeId(node.scope);
    return wire;
  }

  void write_dispatch(const ir::Node& node) {
    std::vector<WireId> results;
    for (const ValueId operand : std::span(node.operands).subspan(1)) results.push_back(wire_for(operand));
    const std::vector<WireId> wires = encode_conditional(wire_for(node.operands.front()), std::move(results),
                                                         {graph_.types(node.results), true}, draft_);
    for (std::size_t i = 0; i < wires.size(); ++i) {
      draft_.wires[wires[i].index()].name = graph_[node.results[i]].name;
      set_wire(node.results[i], wires[i], "If");
    }
  }

  void write_kernel(const ir::Node& node) {
    std::vector<WireId> inputs;
    for (const ValueId operand : node.operands) inputs.push_back(wire_for(operand));
    const ValueId result = node.results.front();
    const WireId wire = draft_.add_node(node.operation.text("signature"), std::move(inputs));
    draft_.nodes.back().domain = ir::kernel_domain;
    draft_.nodes.back().scope = ScopeId(node.scope);
    draft_.wires[wire.index()].name = graph_[result].name;
    draft_.misinferred.emplace_back(wire, graph_[result].type);
    set_wire(result, wire, "");
  }

  void write_new(ValueId value) {
    draft_.changed = true;
    if (graph_[value].kind == ValueKind::result) {
      const ir::Node& node = graph_[graph_[value].producer];
      if (node.operation.is_opaque() && node.operation.text("label") == ir::dispatch_label) return write_dispatch(node);
      if (node.operation.is_opaque() && node.operation.text("label") == ir::kernel_label) return write_kernel(node);
    }
    const WireId wire = graph_[value].data ? draft_.add_weight(*graph_[value].data) : encode_node(value);
    if (std::string& name = draft_.wires[wire.index()].name; name.empty()) name = graph_[value].name;
    set_wire(value, wire, graph_[value].data ? "" : target::onnx_name(graph_[graph_[value].producer].operation));
  }

  const ir::Graph& graph_;
  const Origin& origin_;
  Arithmetic arithmetic_;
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

bool is_constant_node(const DraftNode& node, const Origin& origin) {
  return node.source.valid() && origin.sources[node.source.index()].node->op_type() == "Constant";
}

Draft draft_graph(const ir::Graph& graph, const Origin& origin) {
  Draft copied = Drafter(graph, origin, Arithmetic::copy).run();
  const auto measures = [&](const DraftNode& node) {
    return node.source.valid() && origin.sources[node.source.index()].role == Source::Role::measures;
  };
  if (std::ranges::none_of(copied.nodes, measures)) return copied;
  Draft renewed = Drafter(graph, origin, Arithmetic::renew).run();
  const auto operators = [&](const Draft& draft) {
    return std::ranges::count_if(draft.nodes, [&](const DraftNode& node) { return !is_constant_node(node, origin); });
  };
  return std::move(operators(renewed) < operators(copied) ? renewed : copied);
}

}  // namespace tautomer::onnx
