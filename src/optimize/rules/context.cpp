#include "rules/context.hpp"

#include <algorithm>

namespace tautomer::optimize {
namespace {

std::vector<ir::Type> types_of(const rewrite::TensorEGraph& graph, std::span<const ClassId> ids) {
  std::vector<ir::Type> types;
  for (const ClassId id : ids) types.push_back(graph.type(id));
  return types;
}

}  // namespace

ClassId EGraphBuilder::add(const ir::Operation& operation, std::span<const ClassId> operands) const {
  if (!std::ranges::all_of(operands, &ClassId::valid)) return {};
  rewrite::Vocabulary& vocabulary = graph_.vocabulary();
  const rewrite::Inferred* inferred = graph_.infer(vocabulary.intern(operation), operands);
  if (inferred == nullptr || (vocabulary.admits && !vocabulary.admits(*inferred))) return {};
  return graph_.add(inferred->operation, operands);
}

ClassId EGraphBuilder::reshape(ClassId id, const ir::Shape& to) const {
  return !id.valid() || shape(id) == to ? id : add(ir::Operation("reshape", {{"shape", to}}), {id});
}

ClassId EGraphBuilder::broadcast(ClassId id, const ir::Shape& to) const {
  return !id.valid() || shape(id) == to ? id : add(ir::Operation("broadcast_to", {{"shape", to}}), {id});
}

ClassId EGraphBuilder::transpose(ClassId id, const ir::Axes& order) const {
  return std::ranges::is_sorted(order) ? id : add(ir::Operation("transpose", {{"perm", ir::size_list(order)}}), {id});
}

std::vector<Form> RuleContext::forms(ClassId id, std::string_view name) const {
  std::vector<Form> calls;
  for (const egraph::Node node : graph().engine().nodes(id)) {
    const rewrite::TensorNode tensor = graph().view(node);
    if (!tensor.operation.valid()) continue;
    const ir::Operation& operation = graph().vocabulary()[tensor.operation];
    if (name.empty() || operation.is(name)) calls.push_back({operation, tensor.operands});
  }
  return calls;
}

ir::Application RuleContext::application(const Form& form) const {
  return ir::apply(form.operation, types_of(graph(), form.operands));
}

bool RuleContext::is_elementwise(const Form& form) const {
  if (form.operands.empty()) return false;
  rewrite::Vocabulary& vocabulary = graph().vocabulary();
  return graph().infer(vocabulary.intern(form.operation), form.operands)->is_elementwise;
}

void RuleContext::equate(ClassId result) const {
  if (result.valid() && graph().facts(result).type == graph().facts(root).type) {
    graph().engine().merge(root, result, reason_);
  }
}

}  // namespace tautomer::optimize
