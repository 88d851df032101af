#include "proof_forest.hpp"

#include <cassert>
#include <utility>

namespace tautomer::egraph {
namespace {

ProofForest::Edge reversed(ProofForest::Edge edge) {
  return {edge.to, edge.from, edge.congruence, !edge.forward, edge.reason};
}

}  // namespace

ProofForest::ProofForest(const History& history) : users_(history.terms().size()) {
  const Term& terms = history.terms();
  std::vector<Edge> pending;
  for (Index term = 0; term < terms.size(); ++term) {
    up_.push_back({term, term, false, true, no_reason});
    class_of_.push_back(term);
    next_member_.push_back(term);
    weights_.push_back(1);
    for (const Index child : terms.children(term)) {
      users_[child].push_back(term);
      ++weights_[child];
    }
    enter(term, terms, pending);
  }
  for (const History::Merge& merge : history.merges()) {
    pending.assign(1, {merge.from.index(), merge.to.index(), false, true, merge.reason});
    for (std::size_t next = 0; next < pending.size(); ++next) join(pending[next], terms, pending);
  }
  measure_depths();
}

/// Files a term under its operator and the classes of its children, and notes a congruence if another is there.
void ProofForest::enter(Index term, const Term& terms, std::vector<Edge>& pending) {
  children_.clear();
  for (const Index child : terms.children(term)) children_.emplace_back(class_of_[child]);
  const Node signature{terms.op(term), children_};
  const Entry* slot = signatures_.probe(signature);
  if (slot->empty()) {
    signatures_.insert(slot, signature, TermId(term));
  } else if (class_of_[slot->eclass().index()] != class_of_[term]) {
    pending.push_back({term, slot->eclass().index(), true, true, no_reason});
  }
}

void ProofForest::make_root(Index term) {
  Edge down{term, term, false, true, no_reason};
  for (;;) {
    const Edge old = std::exchange(up_[down.from], down);
    if (old.to == old.from) return;
    down = reversed(old);
  }
}

void ProofForest::join(Edge edge, const Term& terms, std::vector<Edge>& pending) {
  if (weights_[class_of_[edge.from]] > weights_[class_of_[edge.to]]) edge = reversed(edge);
  const Index lost = class_of_[edge.from];
  const Index kept = class_of_[edge.to];
  if (lost == kept) return;
  make_root(edge.from);
  up_[edge.from] = edge;

  const auto for_each_member = [&](const auto& visit) {
    visit(lost);
    for (Index member = next_member_[lost]; member != lost; member = next_member_[member]) visit(member);
  };
  for_each_member([&](Index member) { class_of_[member] = kept; });
  for_each_member([&](Index member) {
    for (const Index user : users_[member]) enter(user, terms, pending);
  });
  std::swap(next_member_[kept], next_member_[lost]);
  weights_[kept] += weights_[lost];
}

void ProofForest::measure_depths() {
  depths_.assign(up_.size(), 0);
  std::vector<Index> unmeasured;
  for (Index start = 0; start < up_.size(); ++start) {
    for (Index term = start; depths_[term] == 0 && up_[term].to != term; term = up_[term].to) {
      unmeasured.push_back(term);
    }
    for (; !unmeasured.empty(); unmeasured.pop_back()) {
      depths_[unmeasured.back()] = depths_[up_[unmeasured.back()].to] + 1;
    }
  }
}

std::vector<ProofForest::Edge> ProofForest::path(Index from, Index to) const {
  assert(std::max(from, to) < up_.size() && "the term is newer than the explainer");
  assert(class_of_[from] == class_of_[to] && "only equal terms can be explained");
  std::vector<Edge> ascent;
  std::vector<Edge> descent;
  while (from != to) {
    if (depths_[from] >= depths_[to]) {
      from = ascent.emplace_back(up_[from]).to;
    } else {
      to = descent.emplace_back(reversed(up_[to])).from;
    }
  }
  ascent.insert(ascent.end(), descent.rbegin(), descent.rend());
  return ascent;
}

}  // namespace tautomer::egraph
