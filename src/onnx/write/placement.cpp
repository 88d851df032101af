#include <algorithm>
#include <ranges>

#include "file/document.hpp"
#include "write/draft.hpp"

namespace tautomer::onnx {
namespace {

class ScopePlacer {
 public:
  ScopePlacer(Draft& draft, const Origin& origin) : draft_(draft), origin_(origin) {}

  /// Moves each node and weight out to where all of its users see it.
  void place_around_users() {
    std::vector<ScopeId> needed_in(draft_.wires.size());
    const auto need = [&](WireId wire, ScopeId scope) {
      if (wire.valid()) needed_in[wire.index()] = common(needed_in[wire.index()], scope);
    };
    const auto around = [&](ScopeId scope, std::span<const WireId> wires) {
      for (const WireId wire : wires) scope = common(scope, wire.valid() ? needed_in[wire.index()] : ScopeId());
      return scope.valid() ? scope : main_scope;
    };
    for (const Port& output : draft_.outputs) need(output.wire, main_scope);
    for (DraftNode& node : std::views::reverse(draft_.nodes)) {
      node.scope = around(node.scope, node.outputs);
      for (const WireId input : node.inputs) need(input, node.scope);
      for (std::size_t i = 0; i < node.captures.size(); ++i) need(node.captures[i], scope_of_capture(node, i));
    }
    // Before IR version 4 an initializer must be an input too, which only the main graph can arrange.
    const bool lists_weights = origin_.document != nullptr && origin_.document->lists_initializers_as_inputs();
    for (DraftWeight& weight : draft_.weights) {
      const bool must_be_outermost =
          draft_.wires[weight.wire.index()].is_fixed || (lists_weights && !weight.source.valid());
      weight.scope = must_be_outermost ? main_scope : around(weight.scope, std::span(&weight.wire, 1));
    }
  }

  void hoist_out_of_loops() {
    // Invalid for what follows from constants alone.
    std::vector<ScopeId> made_in(draft_.wires.size());
    for (const Port& input : draft_.inputs) made_in[input.wire.index()] = main_scope;
    for (std::size_t id = 0; id < draft_.bodies.size(); ++id) {
      for (const WireId input : draft_.bodies[id].inputs) made_in[input.index()] = ScopeId(id);
    }
    for (DraftNode& node : draft_.nodes) {
      if (is_constant_node(node, origin_)) continue;
      std::optional<std::size_t> deepest;
      for (const WireId input : node.inputs) {
        const ScopeId from = input.valid() ? made_in[input.index()] : ScopeId();
        if (from.valid()) deepest = std::max(deepest.value_or(0), scope(from).depth);
      }
      const auto can_leave = [&](const Scope& loop) {
        const bool is_safe = (node.mobility == Mobility::free && (!loop.constrains_sizes || !deepest)) ||
                             loop.runs_at_least_once || (node.mobility == Mobility::if_constant && !deepest);
        return loop.repeats && node.mobility != Mobility::fixed && is_safe && loop.depth > deepest.value_or(0);
      };
      for (; can_leave(scope(node.scope)); draft_.changed = true) node.scope = scope(node.scope).parent;
      const bool is_constant = !deepest && node.mobility != Mobility::fixed && !scope(node.scope).parent.valid();
      for (const WireId output : node.outputs) {
        if (output.valid() && !is_constant) made_in[output.index()] = node.scope;
      }
    }
  }

  /// A subgraph must make each of its outputs itself. ONNX Runtime gives wrong values for one that is a body's input.
  void forward_outputs() {
    std::vector<ScopeId> made_in(draft_.wires.size());
    for (const DraftWeight& weight : draft_.weights) made_in[weight.wire.index()] = weight.scope;
    for (std::size_t at = 0, count = draft_.nodes.size(); at < count; ++at) {
      for (const WireId output : draft_.nodes[at].outputs) {
        if (output.valid()) made_in[output.index()] = draft_.nodes[at].scope;
      }
      if (bodies_of(draft_.nodes[at]).empty()) continue;
      for (std::size_t i = 0; i < draft_.nodes[at].captures.size(); ++i) {
        const ScopeId body = scope_of_capture(draft_.nodes[at], i);
        const WireId wire = draft_.nodes[at].captures[i];
        if (made_in[wire.index()] == body) {
          made_in[wire.index()] = {};  // It serves as one output only.
          continue;
        }
        const WireId forwarded = draft_.add_node("Identity", {wire});
        draft_.nodes.back().scope = body;
        draft_.nodes[at].captures[i] = forwarded;
      }
    }
    order_nodes(draft_);
  }

 private:
  const Scope& scope(ScopeId id) const { return origin_.scopes[id.index()]; }

  std::span<const ScopeId> bodies_of(const DraftNode& node) const {
    return node.source.valid() ? std::span(origin_.sources[node.source.index()].bodies) : std::span<const ScopeId>();
  }

  ScopeId scope_of_capture(const DraftNode& node, std::size_t index) const {
    for (const ScopeId body : bodies_of(node)) {
      if (index < scope(body).outputs.size()) return body;
      index -= scope(body).outputs.size();
    }
    return node.scope;
  }

  /// The innermost scope around both, of which an invalid one is none.
  ScopeId common(ScopeId a, ScopeId b) const {
    if (!a.valid() || !b.valid()) return a.valid() ? a : b;
    while (a != b) {
      ScopeId& deeper = scope(a).depth >= scope(b).depth ? a : b;
      deeper = scope(deeper).parent;
    }
    return a;
  }

  Draft& draft_;
  const Origin& origin_;
};

}  // namespace

void place_in_scopes(Draft& draft, const Origin& origin) {
  ScopePlacer placer(draft, origin);
  placer.place_around_users();
  if (origin.scopes.size() == 1) return;
  placer.hoist_out_of_loops();
  placer.place_around_users();
  if (draft.changed) placer.forward_outputs();
}

}  // namespace tautomer::onnx
