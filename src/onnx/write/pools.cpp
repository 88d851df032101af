#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "write/draft.hpp"

namespace tautomer::onnx {
namespace {

/// ONNX Runtime merges a `Pad` into a pool across these.
bool is_no_barrier(std::string_view op) { return op == "Cast" || op == "Identity" || op == "Dropout"; }

/// The nodes of the model that was read, by name. Importing evaluates some, so the sources do not have them all.
class Original {
 public:
  explicit Original(const Origin& origin) {
    for (const Scope& scope : origin.scopes) {
      if (scope.graph == nullptr) continue;
      for (const pb::TensorProto& initializer : scope.graph->initializer()) weights_.insert(initializer.name());
      for (const pb::ValueInfoProto& input : scope.graph->input()) weights_.erase(input.name());
      for (const pb::ValueInfoProto& output : scope.graph->output()) readers_.insert(output.name());
      for (const pb::NodeProto& node : scope.graph->node()) {
        for (const std::string& output : node.output()) makers_.emplace(output, &node);
        readers_.insert(node.input().begin(), node.input().end());
      }
    }
  }

  /// Whether ONNX Runtime merges a `Pad` into `pool` there too.
  bool is_merged(const pb::NodeProto& pool) const {
    const pb::NodeProto* above = &pool;
    do {
      const auto maker = makers_.find(above->input(0));
      if (maker == makers_.end() || maker->second->input().empty() || readers_.count(maker->first) != 1) return false;
      above = maker->second;
    } while (is_no_barrier(above->op_type()));
    return above->op_type() == "Pad" && come_of_weights({above->input().begin() + 1, above->input().end()});
  }

 private:
  bool come_of_weights(std::vector<std::string_view> names) const {
    for (std::set<std::string_view> seen; !names.empty();) {
      const std::string_view name = names.back();
      names.pop_back();
      if (name.empty() || weights_.contains(name) || !seen.insert(name).second) continue;
      const auto maker = makers_.find(name);
      if (maker == makers_.end() || std::ranges::any_of(maker->second->attribute(), &pb::AttributeProto::has_g))
        return false;
      names.insert(names.end(), maker->second->input().begin(), maker->second->input().end());
    }
    return true;
  }

  std::set<std::string_view> weights_;
  std::map<std::string_view, const pb::NodeProto*> makers_;
  /// Each name, once for each time that it is read.
  std::multiset<std::string_view> readers_;
};

class PaddedPools {
 public:
  PaddedPools(const Draft& draft, const Origin& origin)
      : origin_(origin), makers_(draft.wires.size()), readers_(draft.wires.size()) {
    for (const DraftNode& node : draft.nodes) {
      for (const WireId output : node.outputs) {
        if (output.valid()) makers_[output.index()] = &node;
      }
      for (const WireId input : node.inputs) {
        if (input.valid()) ++readers_[input.index()];
      }
    }
    for (const DraftConstant& constant : draft.constants) constants_.emplace(constant.wire, &constant.data);
  }

  /// Whether `node` is a pool into which ONNX Runtime would merge a `Pad`.
  bool is_merged(const DraftNode& node) const {
    if (op_of(node) != "MaxPool" && op_of(node) != "AveragePool") return false;
    const DraftNode* above = &node;
    WireId read;
    do {
      read = above->inputs.empty() ? WireId() : above->inputs.front();
      above = read.valid() ? makers_[read.index()] : nullptr;
    } while (above != nullptr && is_no_barrier(op_of(*above)));
    return above != nullptr && op_of(*above) == "Pad" && !above->inputs.empty() && readers_[read.index()] == 1 &&
           adds_constant_zeros(*above);
  }

 private:
  std::string_view op_of(const DraftNode& node) const {
    return node.source.valid() ? origin_.sources[node.source.index()].node->op_type() : node.op;
  }

  bool adds_constant_zeros(const DraftNode& pad) const {
    const auto is_constant = [&](WireId input) { return !input.valid() || constants_.contains(input); };
    if (!std::ranges::all_of(std::span(pad.inputs).subspan(1), is_constant)) return false;
    if (pad.inputs.size() > 2 && pad.inputs[2].valid() &&
        constants_.at(pad.inputs[2])->bytes().find_first_not_of('\0') != std::string_view::npos)
      return false;
    if (pad.source.valid()) {
      return std::ranges::none_of(
          origin_.sources[pad.source.index()].node->attribute(), [](const pb::AttributeProto& one) {
            return (one.name() == "mode" && one.s() != "constant") || (one.name() == "value" && one.f() != 0);
          });
    }
    return std::ranges::none_of(pad.attributes, [](const DraftAttribute& one) {
      const auto* mode = std::get_if<std::string>(&one.second);
      const auto* value = std::get_if<float>(&one.second);
      return (mode != nullptr && *mode != "constant") || (value != nullptr && *value != 0);
    });
  }

  const Origin& origin_;
  std::vector<const DraftNode*> makers_;
  std::vector<std::size_t> readers_;
  std::map<WireId, const ir::Tensor*> constants_;
};

}  // namespace

void part_pads_from_pools(Draft& draft, const Origin& origin) {
  const PaddedPools padded(draft, origin);
  std::vector<std::size_t> pools;
  for (std::size_t at = 0; at < draft.nodes.size(); ++at) {
    if (padded.is_merged(draft.nodes[at])) pools.push_back(at);
  }
  if (pools.empty()) return;
  const Original original(origin);
  for (const std::size_t at : pools) {
    const SourceId source = draft.nodes[at].source;
    if (source.valid() && original.is_merged(*origin.sources[source.index()].node)) continue;
    // Of the operators that only copy, this one takes every type in every opset, and ONNX Runtime leaves it.
    const WireId copy = draft.add_node("Concat", {draft.nodes[at].inputs.front()}, {{"axis", std::int64_t{0}}});
    draft.nodes[at].inputs.front() = copy;
  }
  order_nodes(draft);
}

}  // namespace tautomer::onnx
