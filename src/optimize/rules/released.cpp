#include "released.hpp"

#include <algorithm>
#include <set>

#include "tautomer/rewrite/builtin_rules.hpp"
#include "tautomer/rewrite/tensor_rules.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::optimize {
namespace {

/// Adds the rules that rewrite one side of `instance` to the other at once.
void add_single_steps(const rewrite::Instance& instance, const rewrite::TensorRules& rules,
                      std::set<std::size_t>& found) {
  rewrite::Vocabulary vocabulary(instance.graph.ranges);
  rewrite::TensorEGraph graph(vocabulary);
  std::map<ir::ValueId, egraph::ClassId> classes;
  const egraph::ClassId left = graph.add(instance.graph, instance.lhs(), classes);
  const egraph::ClassId right = graph.add(instance.graph, instance.rhs(), classes);
  const auto is_side = [&](egraph::ClassId id) { return id == left || id == right; };
  rules.visit_matches(graph, is_side, [&](const rewrite::RewritePlan& plan, const egraph::Match& match) {
    const egraph::ClassId result = build(plan, graph, match);
    if (result != match.root && is_side(result)) found.insert(plan.use.rule);
  });
}

}  // namespace

std::vector<std::string> with_current_names(std::span<const std::string> names, std::span<const rewrite::Rule> current,
                                            std::vector<std::string>& warnings) {
  const rewrite::RuleSet released = rewrite::released_rules();
  const rewrite::TensorRules rules(current);
  std::vector<std::string> result;
  for (const std::string& name : names) {
    const auto old = std::ranges::find(released, name, &rewrite::Rule::name);
    if (old == released.end()) {
      result.push_back(name);
      continue;
    }
    std::set<std::size_t> found;
    for (std::size_t rank = 0; rank <= 2; ++rank) {
      add_single_steps(instantiate(old->identity, std::vector(starred_names(old->identity.shapes).size(), rank)), rules,
                       found);
    }
    for (const std::size_t rule : found) result.push_back(current[rule].name);
    if (found.empty()) warnings.push_back(quote(name) + " skips nothing, since its step now takes several rules");
  }
  return result;
}

}  // namespace tautomer::optimize
