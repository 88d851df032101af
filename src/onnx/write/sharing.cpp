#include <algorithm>
#include <map>
#include <set>

#include "file/document.hpp"
#include "write/draft.hpp"

namespace tautomer::onnx {
namespace {

bool came_of_call(SourceId source, const Origin& origin) {
  const auto call = std::ranges::upper_bound(origin.calls, source, {}, &Call::source);
  return source.valid() && call != origin.calls.end() && call->first <= source;
}

/// The sets of constants with equal `hash`, of those that have two members or more.
template <class Hash>
std::vector<std::vector<const DraftConstant*>> look_alikes(const std::vector<const DraftConstant*>& constants,
                                                           const Hash& hash) {
  std::map<std::size_t, std::vector<const DraftConstant*>> by_hash;
  for (const DraftConstant* constant : constants) by_hash[hash(constant->data)].push_back(constant);
  std::vector<std::vector<const DraftConstant*>> sets;
  for (auto& entry : by_hash) {
    if (entry.second.size() > 1) sets.push_back(std::move(entry.second));
  }
  return sets;
}

}  // namespace

void share_equal_constants(Draft& draft, const Origin& origin) {
  // An output needs a value of its own, that of a subgraph too.
  std::set<WireId> outputs;
  for (const DraftNode& node : draft.nodes) {
    if (node.source.valid() && !origin.sources[node.source.index()].bodies.empty())
      outputs.insert(node.captures.begin(), node.captures.end());
  }
  std::vector<const DraftConstant*> constants;
  for (const DraftConstant& constant : draft.constants) {
    if (!draft.wires[constant.wire.index()].is_fixed && !outputs.contains(constant.wire))
      constants.push_back(&constant);
  }
  // The one that stays is the first that the model has.
  std::ranges::stable_sort(constants, {}, &DraftConstant::source);
  std::vector<WireId> stand_in(draft.wires.size());
  std::size_t saved = 0;
  // Only weights that start alike are read in full.
  for (const auto& alike : look_alikes(constants, [](const ir::Tensor& data) { return hash_value(data); })) {
    for (const auto& same :
         look_alikes(alike, [](const ir::Tensor& data) { return std::hash<std::string_view>()(data.bytes()); })) {
      for (const DraftConstant* constant : std::span(same).subspan(1)) {
        if (constant->data != same.front()->data) continue;
        stand_in[constant->wire.index()] = same.front()->wire;
        saved += came_of_call(constant->source, origin) ? 0 : constant->data.bytes().size();
      }
    }
  }
  draft.changed |= saved >= least_side_file_bytes;
  if (!draft.changed) return;
  const auto redirect = [&](std::vector<WireId>& wires) {
    for (WireId& wire : wires) {
      if (wire.valid() && stand_in[wire.index()].valid()) wire = stand_in[wire.index()];
    }
  };
  for (DraftNode& node : draft.nodes) {
    redirect(node.inputs);
    redirect(node.captures);
  }
  for (DraftCall& call : draft.calls) {
    redirect(call.inputs);
    redirect(call.outputs);
  }
  order_nodes(draft);
  drop_unused(draft);
}

}  // namespace tautomer::onnx
