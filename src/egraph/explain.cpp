#include "tautomer/egraph/explain.hpp"

#include <cassert>
#include <map>
#include <set>
#include <unordered_map>

#include "proof_forest.hpp"
#include "store.hpp"

namespace tautomer::egraph {
namespace {

using Edge = ProofForest::Edge;

/// The part of `terms` under `root`, as a term of its own.
Term subterm(const Term& terms, Term::Index root) {
  std::map<Term::Index, Term::Index> copies{{root, 0}};
  for (std::vector<Term::Index> work{root}; !work.empty();) {
    const Term::Index node = work.back();
    work.pop_back();
    for (const Term::Index child : terms.children(node)) {
      if (copies.try_emplace(child).second) work.push_back(child);
    }
  }
  Term term;
  std::vector<Term::Index> children;
  for (auto& [node, copy] : copies) {
    children.clear();
    for (const Term::Index child : terms.children(node)) children.push_back(copies.at(child));
    copy = term.add(terms.op(node), children);
  }
  return term;
}

/// A chain of whole terms, hash-consed so that it can cut out a detour that returns to an earlier one.
class Chain {
 public:
  Chain(const Term& terms, Term::Index start) : source_(terms), start_(import(start)) {}

  /// Replaces the subterm at `path` with the end of `edge`.
  void rewrite(const std::vector<std::uint32_t>& path, const Edge& edge) {
    std::vector<TermId> spine{links_.empty() ? start_ : links_.back().term};
    for (const std::uint32_t position : path) {
      spine.emplace_back(pool_.terms().children(spine.back().index())[position]);
    }
    TermId term = import(edge.to);
    for (std::size_t level = path.size(); level-- > 0;) {
      const auto children = pool_.terms().children(spine[level].index());
      std::vector<TermId> changed(children.begin(), children.end());
      changed[path[level]] = term;
      term = pool_.intern({pool_.terms().op(spine[level].index()), changed});
    }
    if (term != start_ && seen_.insert(term).second) {
      links_.push_back({{edge.reason, edge.forward, path, {}}, term});
      return;
    }
    for (; !links_.empty() && links_.back().term != term; links_.pop_back()) seen_.erase(links_.back().term);
  }

  std::vector<Step> steps() && {
    std::vector<Step> steps;
    for (Link& link : links_) steps.emplace_back(std::move(link.step)).term = subterm(pool_.terms(), link.term.index());
    return steps;
  }

 private:
  struct Link {
    Step step;
    TermId term;
  };

  TermId import(Term::Index root) {
    for (std::vector<Term::Index> work{root}; !work.empty();) {
      const Term::Index node = work.back();
      std::vector<TermId> children;
      for (const Term::Index child : source_.children(node)) {
        const auto known = imported_.find(child);
        known == imported_.end() ? work.push_back(child) : children.push_back(known->second);
      }
      if (work.back() != node) continue;
      imported_.try_emplace(node, pool_.intern({source_.op(node), children}));
      work.pop_back();
    }
    return imported_.at(root);
  }

  const Term& source_;
  History pool_;
  std::unordered_map<Term::Index, TermId> imported_;
  TermId start_;
  std::vector<Link> links_;
  std::set<TermId> seen_;
};

const History& history_of(const EGraph& graph) {
  const History* history = Store::of(graph).history();
  assert(history != nullptr && "explanations were not enabled");
  return *history;
}

}  // namespace

class Explainer::Proofs {
 public:
  explicit Proofs(const History& recorded) : history(recorded), terms(recorded.terms()), forest(recorded) {}

  Term::Index term_of(ClassId id) const { return history.term_of(id).index(); }

  const History& history;
  const Term& terms;
  ProofForest forest;
};

Explainer::Explainer(const EGraph& graph) : proofs_(std::make_unique<Proofs>(history_of(graph))) {}
Explainer::Explainer(Explainer&& other) noexcept = default;
Explainer& Explainer::operator=(Explainer&& other) noexcept = default;
Explainer::~Explainer() = default;

Term Explainer::term(ClassId id) const { return subterm(proofs_->terms, proofs_->term_of(id)); }

std::optional<std::vector<Step>> Explainer::steps(ClassId from, ClassId to, std::size_t max_steps) const {
  /// Walks the edges between two subterms. A run of congruences is taken as one, child by child.
  struct Walk {
    std::vector<Edge> edges;
    std::size_t next_edge = 0;
    std::uint32_t next_child = 0;
  };
  const auto walk_between = [&](Term::Index start, Term::Index end) {
    Walk walk;
    for (const Edge& edge : proofs_->forest.path(start, end)) {
      if (edge.congruence && !walk.edges.empty() && walk.edges.back().congruence) {
        walk.edges.back().to = edge.to;
      } else {
        walk.edges.push_back(edge);
      }
    }
    return walk;
  };

  const Term& terms = proofs_->terms;
  Chain chain(terms, proofs_->term_of(from));
  std::vector<Walk> walks{walk_between(proofs_->term_of(from), proofs_->term_of(to))};
  std::vector<std::uint32_t> path;
  for (std::size_t taken = 0; !walks.empty();) {
    Walk& walk = walks.back();
    if (walk.next_edge == walk.edges.size()) {
      walks.pop_back();
      if (!path.empty()) path.pop_back();
      continue;
    }
    const Edge edge = walk.edges[walk.next_edge];
    if (edge.congruence && walk.next_child < terms.children(edge.from).size()) {
      const std::uint32_t child = path.emplace_back(walk.next_child++);
      walks.push_back(walk_between(terms.children(edge.from)[child], terms.children(edge.to)[child]));
      continue;
    }
    ++walk.next_edge;
    walk.next_child = 0;
    if (edge.congruence) continue;
    if (++taken > max_steps) return std::nullopt;
    chain.rewrite(path, edge);
  }
  return std::move(chain).steps();
}

std::vector<Reason> Explainer::reasons(ClassId from, ClassId to) const {
  const Term& terms = proofs_->terms;
  std::set<Reason> reasons;
  std::set<std::pair<Term::Index, Term::Index>> expanded;
  for (std::vector work{std::pair(proofs_->term_of(from), proofs_->term_of(to))}; !work.empty();) {
    const auto [start, end] = work.back();
    work.pop_back();
    for (const Edge& edge : proofs_->forest.path(start, end)) {
      if (!edge.congruence) {
        reasons.insert(edge.reason);
      } else if (expanded.insert(std::minmax(edge.from, edge.to)).second) {
        for (std::size_t child = 0; child < terms.children(edge.from).size(); ++child) {
          work.emplace_back(terms.children(edge.from)[child], terms.children(edge.to)[child]);
        }
      }
    }
  }
  return {reasons.begin(), reasons.end()};
}

}  // namespace tautomer::egraph
