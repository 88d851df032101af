#include "fusion/recognizer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/provable.hpp"
#include "analysis/time.hpp"
#include "fusion/guesses.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::optimize {
namespace {

void guess_around(const Guessing& guessing, ValueId anchor) {
  const Neighbours& around = guessing.around;
  const bool is_root =
      around.is(anchor, {"pow"}) && std::abs(around.scalar(around.maker(anchor).operands[1]).value_or(0)) == 0.5;
  if (is_root || around.is(anchor, {"sqrt"})) guess_norm(guessing, anchor);
  if (around.is(anchor, {"softmax", "exp"})) guess_attention(guessing, anchor);
  if (around.is(anchor, {"erf", "tanh"})) guess_gelu(guessing, anchor);
  if (around.is(anchor, {"concat"})) guess_rotary_embedding(guessing, anchor);
}

}  // namespace

void add_fused_forms(const Recognized& group, std::span<const rewrite::ClassId> classes, rewrite::TensorEGraph& graph,
                     egraph::Reason reason) {
  for (const ir::Graph& form : group.spelling->forms) {
    std::map<ValueId, rewrite::ClassId> known;
    for (std::size_t i = 0; i < group.inputs.size(); ++i) known[form.inputs()[i]] = classes[group.inputs[i].index()];
    graph.engine().merge(classes[group.root.index()], graph.add(form, form.outputs().front().value, known), reason);
  }
}

bool is_fused_operator(const ir::Operation& operation) {
  return std::ranges::any_of(fused_operators, [&](const FusedOperator& op) { return operation.is(op.name); });
}

std::optional<Spelling> Recognizer::prove_claim(const FusionClaim& claim, const ir::Type& type) const {
  const target::Target& target = costs_.target();
  Spelling spelling{spellings_.size(), claim.rule};
  for (std::size_t index = 0; index < claim.form_count(); ++index) {
    try {
      ir::Graph form = claim.graph(index);
      const std::vector<NodeId> nodes = form.live_nodes();
      const NodeId fused =
          *std::ranges::find_if(nodes, [&](NodeId id) { return is_fused_operator(form[id].operation); });
      const bool can_write = target.can_write({form[fused].operation, form.types(form[fused].operands)}) &&
                             !(form[fused].operation.is("layer_norm") && target.has_one_pass_layer_norm());
      if (index > 0 && !can_write) continue;
      const bool holds =
          form[form.outputs().front().value].type == type && is_provable(claim.identity(index), SizeNaming::factors);
      if (index == 0 && !holds) return std::nullopt;
      if (index == 0) {
        spelling.fusing = target.fusing(form[fused].operation);
        spelling.fused_name = form[fused].operation.name();
      }
      if (index == 0 && target.profile() != nullptr) {
        spelling.fused_seconds = Timer(target, {form, vocabulary_}).time({&fused, 1}, costs_.typical()).total();
      }
      if (holds && can_write) spelling.forms.push_back(std::move(form));
    } catch (const Error&) {  // The form is ill-formed.
      if (index == 0) return std::nullopt;
    }
  }
  return spelling;
}

std::vector<Recognized> Recognizer::find(const GraphInfo& info) {
  const ir::Graph& graph = info.graph();
  const Neighbours around(info);
  std::vector<Recognized> found;
  std::vector<bool> is_taken(graph.node_count());
  const auto in_order = [&](std::vector<NodeId> nodes) {
    std::ranges::sort(nodes, {}, [&](NodeId node) { return around.position(node); });
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return nodes;
  };
  const auto offer = [&](const FusionClaim& claim) {
    const std::uint32_t scope = around.maker(claim.root).scope;
    if (std::ranges::any_of(claim.nodes,
                            [&](NodeId node) { return is_taken[node.index()] || graph[node].scope != scope; }))
      return false;
    const auto [entry, is_new] = spellings_.try_emplace(claim.key());
    if (is_new) entry->second = prove_claim(claim, graph[claim.root].type);
    if (!entry->second) return false;
    for (const NodeId node : claim.nodes) is_taken[node.index()] = true;
    found.push_back(
        {&*entry->second, claim.root, claim.inputs(), in_order(claim.nodes), in_order(claim.context), claim.fringe});
    return true;
  };
  const Guessing guessing{around, vocabulary_, offer};
  for (const NodeId id : info.order()) {
    if (info.inferred(id) == nullptr || is_taken[id.index()]) continue;
    const ValueId anchor = graph[id].results.front();
    if (is_float(graph[anchor].type.element)) guess_around(guessing, anchor);
  }
  return found;
}

}  // namespace tautomer::optimize
