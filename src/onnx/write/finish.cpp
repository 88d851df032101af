#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <numeric>
#include <ranges>

#include "file/document.hpp"
#include "file/order.hpp"
#include "tautomer/support/error.hpp"
#include "write/draft.hpp"

namespace tautomer::onnx {
namespace {

/// Views of the names that are settled.
using NameSet = boost::unordered_flat_set<std::string_view>;

class Namer {
 public:
  Namer(Draft& draft, const Origin& origin) : draft_(draft), origin_(origin) {}

  /// Renames the outputs' wires, or forwards them through an `Identity` where they have a name to keep.
  void fix_output_names() {
    // A wire goes to its own name first, so that writing twice gives the same.
    std::vector<Port*> outputs;
    for (Port& output : draft_.outputs) outputs.push_back(&output);
    std::ranges::stable_partition(outputs, [&](const Port* output) { return wire(output->wire).name == output->name; });
    struct Grant {
      WireId claimed;
      WireId named;
    };
    boost::unordered_flat_map<std::string_view, Grant> grants;
    for (const Port& input : draft_.inputs) grants.emplace(input.name, Grant{input.wire, input.wire});
    for (Port* output : outputs) {
      const auto [entry, is_new] = grants.try_emplace(output->name, Grant{output->wire, output->wire});
      Grant& grant = entry->second;
      if (grant.claimed != output->wire) {
        throw Error(fmt::format("an input has the name of the output {} for another value", quote(output->name)));
      }
      if (is_new && !take(output->wire, output->name)) grant.named = forward(output->wire, output->name);
      output->wire = grant.named;
    }
  }

  void settle_other_names() {
    NameSet taken(draft_.wires.size());
    std::vector<bool> is_settled(draft_.wires.size());
    forget_dropped_wires();
    const auto settle = [&](const auto& is_turn) {
      for (std::size_t i = 0; i < draft_.wires.size(); ++i) {
        if (!is_settled[i] && is_turn(draft_.wires[i])) is_settled[i] = taken.insert(draft_.wires[i].name).second;
      }
    };
    settle([](const Wire& wire) { return wire.is_fixed; });
    settle([](const Wire& wire) { return wire.is_original; });
    settle([](const Wire& wire) { return !wire.name.empty(); });
    const auto invent = [&](WireId id, std::string_view stem) {
      if (!id.valid() || is_settled[id.index()]) return;
      std::string& name = (wire(id) = {numbered(stem)}).name;
      while (is_in_model(name) || !taken.insert(name).second) name = numbered(stem);
    };
    for (const DraftWeight& weight : draft_.weights) invent(weight.wire, "constant");
    for (const DraftBody& body : draft_.bodies) {
      for (const WireId input : body.inputs) invent(input, "input");
    }
    for (const DraftNode& node : draft_.nodes) {
      for (const WireId output : node.outputs) invent(output, op_of(node));
    }
  }

  /// ONNX Runtime refuses two nodes of one name in a graph.
  void settle_node_names() {
    std::vector<NameSet> taken(origin_.scopes.size());
    for (DraftNode& node : draft_.nodes) {
      if (node.source.valid() && !node.name.empty() && !taken[node.scope.index()].insert(node.name).second)
        node.name.clear();
    }
    for (DraftNode& node : draft_.nodes) {
      if (node.source.valid()) continue;
      while (node.name.empty() || !taken[node.scope.index()].insert(node.name).second) node.name = numbered(node.op);
    }
  }

 private:
  Wire& wire(WireId id) { return draft_.wires[id.index()]; }
  std::string numbered(std::string_view stem) { return fmt::format("{}_{}", stem, ++count_); }
  const std::string& op_of(const DraftNode& node) const {
    return node.source.valid() ? origin_.sources[node.source.index()].node->op_type() : node.op;
  }
  bool is_in_model(std::string_view name) const {
    return origin_.document != nullptr && origin_.document->names.contains(name);
  }

  /// A wire that nothing makes any more must not hold on to its name.
  void forget_dropped_wires() {
    std::vector<bool> is_made(draft_.wires.size());
    const auto note = [&](WireId id) {
      if (id.valid()) is_made[id.index()] = true;
    };
    std::ranges::for_each(draft_.inputs, note, &Port::wire);
    std::ranges::for_each(draft_.weights, note, &DraftWeight::wire);
    for (const DraftBody& body : draft_.bodies) std::ranges::for_each(body.inputs, note);
    for (const DraftNode& node : draft_.nodes) std::ranges::for_each(node.outputs, note);
    for (std::size_t i = 0; i < is_made.size(); ++i) {
      if (!is_made[i]) draft_.wires[i] = {};
    }
  }

  bool take(WireId id, std::string_view name) {
    Wire& claimed = wire(id);
    const bool is_own = claimed.is_original && claimed.name == name;
    if (claimed.is_fixed) return false;
    draft_.changed |= !is_own;
    claimed = {std::string(name), is_own, true};
    return true;
  }

  WireId forward(WireId input, std::string_view name) {
    draft_.changed = true;
    const WireId output = draft_.add_node("Identity", {input});
    wire(output) = {std::string(name), false, true};
    return output;
  }

  Draft& draft_;
  const Origin& origin_;
  std::size_t count_ = 0;
};

/// Quantization annotations name initializers that no node need read.
void keep_annotated_weights(Draft& draft, const Origin& origin) {
  std::vector<bool> is_kept(origin.sources.size());
  for (const DraftWeight& weight : draft.weights) {
    if (weight.source.valid()) is_kept[weight.source.index()] = true;
  }
  for (const pb::TensorAnnotation& annotation : origin.document->graph->quantization_annotation()) {
    for (const pb::StringStringEntryProto& parameter : annotation.quant_parameter_tensor_names()) {
      const auto value = origin.value_named.find(parameter.value());
      const SourceId id = value == origin.value_named.end() ? SourceId() : origin.source(value->second);
      if (!id.valid() || is_kept[id.index()] || origin.sources[id.index()].node != nullptr) continue;
      is_kept[id.index()] = true;
      draft.weights.push_back({draft.add_wire({parameter.value(), true}), id, {}, main_scope});
    }
  }
}

bool lacks_or_adds_anything(const Draft& draft, const Origin& origin) {
  const auto is_same = [](const Port& port, const pb::ValueInfoProto& output) { return port.name == output.name(); };
  const auto stored = std::ranges::count_if(origin.sources, [](const Source& source) {
    return source.role != Source::Role::captures && source.role != Source::Role::enters &&
           source.role != Source::Role::calls;
  });
  return origin.specialized || std::ssize(draft.nodes) + std::ssize(draft.weights) != stored ||
         !std::ranges::equal(draft.outputs, origin.document->graph->output(), is_same);
}

}  // namespace

/// Copies keep their order as far as they can, and a new node comes just before the first that needs it.
bool order_nodes(Draft& draft) {
  constexpr std::size_t none = -1;
  std::vector<std::size_t> producers(draft.wires.size(), none);
  for (std::size_t i = 0; i < draft.nodes.size(); ++i) {
    for (const WireId output : draft.nodes[i].outputs) {
      if (output.valid()) producers[output.index()] = i;
    }
  }
  std::vector<std::vector<std::size_t>> needs(draft.nodes.size());
  for (std::size_t i = 0; i < draft.nodes.size(); ++i) {
    for (const auto* wires : {&draft.nodes[i].inputs, &draft.nodes[i].captures}) {
      for (const WireId input : *wires) {
        if (input.valid() && producers[input.index()] != none) needs[i].push_back(producers[input.index()]);
      }
    }
  }
  std::vector<std::size_t> roots(draft.nodes.size());
  std::iota(roots.begin(), roots.end(), 0);
  std::ranges::sort(roots, {}, [&](std::size_t i) { return std::pair(draft.nodes[i].source, i); });
  const TopologicalOrder order = needed_first(roots, needs);
  if (order.has_cycle) return false;
  std::vector<DraftNode> sorted;
  sorted.reserve(draft.nodes.size());
  for (const std::size_t i : order.items) sorted.push_back(std::move(draft.nodes[i]));
  draft.nodes = std::move(sorted);
  return true;
}

void drop_unused(Draft& draft) {
  std::vector<bool> is_read(draft.wires.size());
  const auto is_needed = [&](WireId wire) {
    return wire.valid() && (is_read[wire.index()] || draft.wires[wire.index()].is_fixed);
  };
  for (const DraftNode& node : std::views::reverse(draft.nodes)) {
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    for (const auto* wires : {&node.inputs, &node.captures}) {
      for (const WireId input : *wires) {
        if (input.valid()) is_read[input.index()] = true;
      }
    }
  }
  std::erase_if(draft.nodes, [&](const DraftNode& node) { return std::ranges::none_of(node.outputs, is_needed); });
  std::erase_if(draft.weights, [&](const DraftWeight& weight) { return !is_needed(weight.wire); });
}

void finish(Draft& draft, const Origin& origin) {
  Namer namer(draft, origin);
  namer.fix_output_names();
  order_nodes(draft);
  const std::size_t read_weights = draft.weights.size();
  if (origin.document != nullptr) keep_annotated_weights(draft, origin);
  draft.changed |= origin.document == nullptr || lacks_or_adds_anything(draft, origin);
  draft.weights.resize(read_weights);
  share_equal_constants(draft, origin);
  if (draft.changed) part_pads_from_pools(draft, origin);
  place_in_scopes(draft, origin);
  if (!draft.changed) return;

  restore_calls(draft, origin);
  drop_unused(draft);
  if (origin.document != nullptr) keep_annotated_weights(draft, origin);
  std::ranges::sort(draft.weights, {}, [](const DraftWeight& weight) { return std::pair(weight.source, weight.wire); });
  for (DraftNode& node : draft.nodes) {
    if (node.source.valid()) node.name = origin.sources[node.source.index()].node->name();
  }
  namer.settle_other_names();
  namer.settle_node_names();
}

}  // namespace tautomer::onnx
