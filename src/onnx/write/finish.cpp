#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cassert>
#include <numeric>

#include "file/document.hpp"
#include "file/order.hpp"
#include "tautomer/support/error.hpp"
#include "write/draft.hpp"

namespace tautomer::onnx {
namespace {

/// Views of the names that are settled.
using NameSet = boost::unordered_flat_set<std::string_view>;

/// An output or a subgraph that wants to find `*wire` under `name`.
struct NameClaim {
  std::string_view name;
  WireId* wire;
};

class Namer {
 public:
  Namer(Draft& draft, const Origin& origin) : draft_(draft), origin_(origin) {}

  /// Renames the claimed wires, or forwards them through an `Identity` where they have a name to keep.
  void fix_claimed_names() {
    // A wire goes to its own name first, so that writing twice gives the same.
    std::vector<NameClaim> claims;
    std::vector<NameClaim> of_other_names;
    const auto add = [&](const NameClaim& claim) {
      (wire(*claim.wire).name == claim.name ? claims : of_other_names).push_back(claim);
    };
    for (Port& output : draft_.outputs) add({output.name, &output.wire});
    for (DraftNode& node : draft_.nodes) {
      for (std::size_t i = 0; i < node.captures.size(); ++i) {
        add({origin_.sources[node.source.index()].captures[i].name, &node.captures[i]});
      }
    }
    claims.insert(claims.end(), of_other_names.begin(), of_other_names.end());
    struct Grant {
      WireId claimed;
      WireId named;
    };
    boost::unordered_flat_map<std::string_view, Grant> grants;
    for (const Port& input : draft_.inputs) grants.emplace(input.name, Grant{input.wire, input.wire});
    std::vector<DraftNode> forwards;
    for (const auto& [name, claimed] : claims) {
      const auto [entry, is_new] = grants.try_emplace(name, Grant{*claimed, *claimed});
      Grant& grant = entry->second;
      if (grant.claimed != *claimed) {
        throw Error(fmt::format("an input or a subgraph has the name of the output {} for another value", quote(name)));
      }
      if (is_new && !take(*claimed, name)) grant.named = forwards.emplace_back(forward(*claimed, name)).outputs[0];
      *claimed = grant.named;
    }
    std::ranges::move(forwards, std::back_inserter(draft_.nodes));
  }

  void settle_other_names() {
    NameSet taken(draft_.wires.size());
    std::vector<bool> is_settled(draft_.wires.size());
    const auto settle = [&](const auto& is_turn) {
      for (std::size_t i = 0; i < draft_.wires.size(); ++i) {
        if (!is_settled[i] && is_turn(draft_.wires[i])) is_settled[i] = taken.insert(draft_.wires[i].name).second;
      }
    };
    settle([](const Wire& wire) { return wire.is_fixed; });
    settle([&](const Wire& wire) { return wire.is_original && !is_shared_with_subgraph(wire.name); });
    settle([&](const Wire& wire) { return !wire.name.empty() && !is_shared_with_subgraph(wire.name); });
    const auto invent = [&](WireId id, std::string_view stem) {
      if (!id.valid() || is_settled[id.index()]) return;
      std::string& name = (wire(id) = {numbered(stem)}).name;
      while (is_in_model(name) || !taken.insert(name).second) name = numbered(stem);
    };
    for (const DraftWeight& weight : draft_.weights) invent(weight.wire, "constant");
    for (const DraftNode& node : draft_.nodes) {
      for (const WireId output : node.outputs) invent(output, op_of(node));
    }
  }

  /// ONNX Runtime refuses two nodes of one name.
  void settle_node_names() {
    NameSet taken(draft_.nodes.size());
    for (DraftNode& node : draft_.nodes) {
      if (node.source.valid() && !node.name.empty() && !taken.insert(node.name).second) node.name.clear();
    }
    for (DraftNode& node : draft_.nodes) {
      if (node.source.valid()) continue;
      while (node.name.empty() || !taken.insert(node.name).second) node.name = numbered(node.op);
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

  /// A subgraph may define a name that the main graph defines only later, and rewriting may reverse that order.
  bool is_shared_with_subgraph(std::string_view name) const {
    if (origin_.document == nullptr || !origin_.document->has_subgraphs) return false;
    const auto use = origin_.document->names.find(name);
    return use != origin_.document->names.end() && use->second.defined_in_subgraph && use->second.definitions > 1;
  }

  bool take(WireId id, std::string_view name) {
    Wire& claimed = wire(id);
    const bool is_own = claimed.is_original && claimed.name == name;
    if (claimed.is_fixed || (!is_own && is_shared_with_subgraph(name))) return false;
    draft_.changed |= !is_own;
    claimed = {std::string(name), is_own, true};
    return true;
  }

  DraftNode forward(WireId input, std::string_view name) {
    draft_.changed = true;
    return {{}, "Identity", {}, {input}, {draft_.add_wire({std::string(name), false, true})}};
  }

  Draft& draft_;
  const Origin& origin_;
  std::size_t count_ = 0;
};

/// Copies keep their order as far as they can, and a new node comes just before the first that needs it.
void order_nodes(Draft& draft) {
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
  assert(!order.has_cycle);
  std::vector<DraftNode> sorted;
  sorted.reserve(draft.nodes.size());
  for (const std::size_t i : order.items) sorted.push_back(std::move(draft.nodes[i]));
  draft.nodes = std::move(sorted);
}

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
      draft.weights.push_back({draft.add_wire({parameter.value(), true}), id});
    }
  }
}

bool lacks_or_adds_anything(const Draft& draft, const Origin& origin) {
  const auto is_same = [](const Port& port, const pb::ValueInfoProto& output) { return port.name == output.name(); };
  return origin.specialized || draft.nodes.size() + draft.weights.size() != origin.sources.size() ||
         !std::ranges::equal(draft.outputs, origin.document->graph->output(), is_same);
}

}  // namespace

void finish(Draft& draft, const Origin& origin) {
  for (DraftNode& node : draft.nodes) {
    if (node.source.valid()) node.name = origin.sources[node.source.index()].node->name();
  }
  Namer namer(draft, origin);
  namer.fix_claimed_names();
  if (origin.document != nullptr) keep_annotated_weights(draft, origin);
  draft.changed |= origin.document == nullptr || lacks_or_adds_anything(draft, origin);
  order_nodes(draft);
  std::ranges::sort(draft.weights, {}, [](const DraftWeight& weight) { return std::pair(weight.source, weight.wire); });
  if (!draft.changed) return;
  namer.settle_other_names();
  namer.settle_node_names();
}

}  // namespace tautomer::onnx
