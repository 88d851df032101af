#include "several_outputs.hpp"

#include <algorithm>
#include <map>

#include "identities.hpp"
#include "tautomer/ir/attribute_variables.hpp"

namespace tautomer::synth {
namespace {

struct PartOfTerm {
  ir::Term alone;
  ir::Term from_whole;
  std::vector<std::string> variables;
};

/// By the class of the whole.
std::map<ClassId, std::vector<PartOfTerm>> parts_in(const TermStore& store) {
  std::map<ClassId, std::vector<PartOfTerm>> parts;
  for (std::size_t level = 1; level + 1 < store.level_count(); ++level) {
    for (const ClassId id : store.level(level)) {
      const ir::Term alone = store.term(store[id].best);
      const std::vector<std::string> variables = ir::variables_of(alone);
      for (const Node& node : store.nodes(id)) {
        if (node.children().size() != 1 || !store[node.operands[0]].has_subject) continue;
        ir::Term from_whole = store.term(node);
        if (ir::variables_of(from_whole).size() > variables.size())
          parts[node.operands[0]].push_back({alone, std::move(from_whole), variables});
      }
    }
  }
  return parts;
}

}  // namespace

std::vector<Identity> joint_identities(const TermStore& store) {
  std::vector<Identity> found;
  for (const auto& [whole, parts] : parts_in(store)) {
    const std::vector<std::string> all = ir::variables_of(parts.front().from_whole);
    for (auto a = parts.begin(); a != parts.end(); ++a) {
      for (auto b = a + 1; b != parts.end(); ++b) {
        std::vector<std::string> both;
        std::ranges::set_union(a->variables, b->variables, std::back_inserter(both));
        if (both != all || both.size() == a->variables.size() + b->variables.size()) continue;
        Identity identity{store.workload().variables, as_outputs(std::array{a->alone, b->alone}),
                          as_outputs(std::array{a->from_whole, b->from_whole})};
        // The whole must take the place of work: a part that is cut out of a plain join saves none.
        const std::size_t operators = operator_count(identity.lhs) + operator_count(identity.rhs);
        const bool shares_work = operator_count(identity.rhs) <= operator_count(identity.lhs) + 2;
        if (shares_work && operators <= store.workload().max_rule_ops.value_or(operators))
          found.push_back(std::move(identity));
      }
    }
  }
  std::ranges::stable_sort(found, {},
                           [](const Identity& one) { return operator_count(one.lhs) + operator_count(one.rhs); });
  return found;
}

}  // namespace tautomer::synth
