// Knuth's generalization of Dijkstra's algorithm, which goes on until each class has `count` terms. A candidate is a
// node with a rank for each child, and taking one offers those that have one rank higher (after Huang and Chiang).
#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <numeric>

#include "lists.hpp"
#include "tautomer/extract/egraph.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::extract {
namespace {

class TermRanking {
 public:
  TermRanking(const egraph::EGraph& graph, egraph::ClassId root, std::size_t count, const TermCost& cost)
      : count_(count), cost_(cost) {
    std::vector<egraph::ClassId> ids{graph.find(root)};
    boost::unordered_flat_map<egraph::ClassId, std::uint32_t> numbers{{ids[0], 0}};
    for (std::uint32_t owner = 0; owner < ids.size(); ++owner) {
      for (const egraph::Node node : graph.nodes(ids[owner])) {
        candidates_.push_back({node, owner, picks_.size()});
        for (const egraph::ClassId child : node.children) {
          const auto [entry, is_new] = numbers.try_emplace(child, static_cast<std::uint32_t>(ids.size()));
          if (is_new) ids.push_back(child);
          picks_.push_back({entry->second, 0});
        }
      }
    }
    classes_.resize(ids.size());
  }

  std::vector<RankedTerm> run() {
    for (std::uint32_t candidate = 0; candidate < candidates_.size(); ++candidate) offer(candidate);
    while (!queue_.empty() && classes_[0].terms.size() < count_) {
      const std::uint32_t next = queue_.top().second;
      queue_.pop();
      take(next);
    }
    std::vector<RankedTerm> best;
    for (const std::uint32_t term : classes_[0].terms) best.push_back({term_of(term), candidates_[term].cost});
    return best;
  }

 private:
  /// One of the terms of a class.
  struct Pick {
    std::uint32_t eclass;
    std::uint32_t rank;
  };
  struct Candidate {
    egraph::Node node;
    std::uint32_t owner;
    std::size_t first_pick;
    /// The children before this one are known to have their terms.
    std::uint32_t ready = 0;
    double cost = 0;
  };
  struct Class {
    std::vector<std::uint32_t> terms;
    /// The candidates that need its next term.
    std::vector<std::uint32_t> waiting;
  };

  std::span<Pick> picks_of(const Candidate& candidate) {
    return std::span(picks_).subspan(candidate.first_pick, candidate.node.children.size());
  }
  std::uint32_t picked(Pick pick) const { return classes_[pick.eclass].terms[pick.rank]; }

  void offer(std::uint32_t number) {
    Candidate& candidate = candidates_[number];
    const std::span<const Pick> picks = picks_of(candidate);
    for (; candidate.ready < picks.size(); ++candidate.ready) {
      Class& child = classes_[picks[candidate.ready].eclass];
      if (picks[candidate.ready].rank == child.terms.size()) return child.waiting.push_back(number);
    }
    if (classes_[candidate.owner].terms.size() == count_) return;
    costs_.clear();
    for (const Pick pick : picks) costs_.push_back(candidates_[picked(pick)].cost);
    candidate.cost =
        cost_ ? cost_(candidate.node, costs_)
              : std::min(std::accumulate(costs_.begin(), costs_.end(), 1.0), std::numeric_limits<double>::max());
    if (std::isnan(candidate.cost) || std::ranges::any_of(costs_, [&](double part) { return part > candidate.cost; }))
      throw Error(fmt::format("a term cannot cost {}, since it must cost at least as much as each of its children",
                              candidate.cost));
    if (candidate.cost != std::numeric_limits<double>::infinity()) queue_.push({candidate.cost, number});
  }

  void take(std::uint32_t number) {
    const Candidate taken = candidates_[number];
    Class& owner = classes_[taken.owner];
    if (owner.terms.size() == count_) return;
    owner.terms.push_back(number);
    for (const std::uint32_t user : std::exchange(owner.waiting, {})) offer(user);
    // Raising only the ranks from the last raised one on reaches each list of ranks once.
    for (std::size_t child = taken.node.children.size(); child-- > 0 && owner.terms.size() < count_;) {
      const std::uint32_t rank = picks_of(taken)[child].rank;
      candidates_.push_back({taken.node, taken.owner, picks_.size()});
      picks_.resize(picks_.size() + taken.node.children.size());
      std::ranges::copy(picks_of(taken), picks_of(candidates_.back()).begin());
      ++picks_of(candidates_.back())[child].rank;
      offer(static_cast<std::uint32_t>(candidates_.size() - 1));
      if (rank != 0) break;
    }
  }

  egraph::Term term_of(std::uint32_t root) {
    egraph::Term term;
    boost::unordered_flat_map<std::uint32_t, egraph::Term::Index> positions;
    std::vector<egraph::Term::Index> children;
    for (std::vector<std::uint32_t> work{root}; !work.empty();) {
      const std::uint32_t number = work.back();
      children.clear();
      for (const Pick pick : picks_of(candidates_[number])) {
        const auto known = positions.find(picked(pick));
        known == positions.end() ? work.push_back(picked(pick)) : children.push_back(known->second);
      }
      if (work.back() != number) continue;
      if (!positions.contains(number)) positions.emplace(number, term.add(candidates_[number].node.op, children));
      work.pop_back();
    }
    return term;
  }

  std::size_t count_;
  const TermCost& cost_;
  /// Numbered from the root on.
  std::vector<Class> classes_;
  std::vector<Candidate> candidates_;
  std::vector<Pick> picks_;
  MinQueue<double> queue_;
  std::vector<double> costs_;
};

}  // namespace

std::vector<RankedTerm> best_terms(const egraph::EGraph& graph, egraph::ClassId root, std::size_t count,
                                   const TermCost& cost) {
  return TermRanking(graph, root, count, cost).run();
}

}  // namespace tautomer::extract
