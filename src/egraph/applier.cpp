#include "applier.hpp"

#include <algorithm>

namespace tautomer::egraph {

inline void Applier::conclude(const Action& action) {
  const ClassSets& sets = store_.sets();
  for (const Build& build : action.builds) {
    if (slots_[build.out] != missing) continue;
    const std::size_t arity = build.children.size();
    if (children_.size() < arity) children_.resize(arity);
    for (std::size_t child = 0; child < arity; ++child) children_[child] = sets.find(slots_[build.children[child]]);
    const Node node{build.op, {children_.data(), arity}};
    slots_[build.out] =
        build.target == build.out ? store_.add(node) : store_.add_to(sets.find(slots_[build.target]), node);
  }
  for (const auto& [left, right] : action.merges) {
    if (slots_[left] != slots_[right]) store_.merge(slots_[left], slots_[right]);
  }
}

void Applier::conclude_with_history(const Action& action) {
  for (const Build& build : action.builds) {
    children_.clear();
    for (const Slot slot : build.children) children_.push_back(slots_[slot]);
    slots_[build.out] = graph_.add(build.op, children_);
  }
  for (const auto& [left, right] : action.merges) graph_.merge(slots_[left], slots_[right], action.reason);
}

/// An id for the left side with the bindings put in. Its nodes are in the e-graph already, so only the history grows.
ClassId Applier::name_left_side(const Action& action) {
  History& history = *store_.history();
  terms_.resize(action.inputs + action.left_builds.size());
  for (Slot slot = 0; slot < action.inputs; ++slot) terms_[slot] = history.term_of(slots_[slot]);
  for (const Build& build : action.left_builds) {
    children_.clear();
    for (const Slot slot : build.children) children_.push_back(terms_[slot]);
    terms_[build.out] = history.intern({build.op, children_});
  }
  return store_.name_term(terms_[action.left], slots_[0]);
}

void Applier::subsume_left_side(const Action& action) {
  slots_.resize(std::max(slots_.size(), action.inputs + action.left_builds.size()));
  for (const Build& build : action.left_builds) {
    children_.clear();
    for (const Slot slot : build.children) children_.push_back(slots_[slot]);
    // A merge may hide an inner node from a lookup. Adding it again is harmless, since the rebuild finds the duplicate.
    build.out == action.left ? graph_.subsume({build.op, children_})
                             : void(slots_[build.out] = graph_.add(build.op, children_));
  }
}

bool Applier::apply(const Batch& batch, const Batch::Run& run, std::uint32_t match) {
  const Action& action = program_.actions[run.rule];
  if (slots_.size() < action.slots) slots_.resize(action.slots);
  for (Slot slot = 0; slot < action.slots; ++slot) slots_[slot] = batch.column(run, slot)[match];
  const std::uint64_t changes_before = store_.changes();
  const bool explained = store_.history() != nullptr;
  if (action.declarative && !action.has_callback && !explained) {
    conclude(action);
    return store_.changes() != changes_before;
  }

  if (explained) slots_[0] = name_left_side(action);
  const Rule& rule = program_.rules[run.rule];
  const Match found{graph_,        slots_[0],        std::span(slots_).subspan(1, action.inputs - 1),
                    action.reason, options_.context, options_.context_type,
                    rule.variables};
  if (!rule.condition || rule.condition(found)) {
    explained ? conclude_with_history(action) : conclude(action);
    if (rule.apply) rule.apply(found);
    if (rule.subsumes) subsume_left_side(action);
  }
  return store_.changes() != changes_before;
}

}  // namespace tautomer::egraph
