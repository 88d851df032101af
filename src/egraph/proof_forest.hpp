#pragma once

#include <cstdint>
#include <vector>

#include "history.hpp"

namespace tautomer::egraph {

/// Replays a history through a congruence closure that remembers why it joined each pair of terms (after Nieuwenhuis
/// and Oliveras). Equal terms end up in one tree, whose edges are recorded merges and congruences. The subterms that
/// a congruence relies on are joined by older edges, so expanding edges into their reasons comes to an end.
class ProofForest {
 public:
  using Index = Term::Index;

  struct Edge {
    Index from;
    Index to;
    /// If so, the terms have one operator and pairwise equal children, and the fields below mean nothing.
    bool congruence;
    bool forward;
    Reason reason;
  };

  explicit ProofForest(const History& history);

  /// The edges between two equal terms.
  std::vector<Edge> path(Index from, Index to) const;

 private:
  void join(Edge edge, const Term& terms, std::vector<Edge>& pending);
  void make_root(Index term);
  void enter(Index term, const Term& terms, std::vector<Edge>& pending);
  void measure_depths();

  /// For each term, the edge to its parent in the tree. A root's leads to itself.
  std::vector<Edge> up_;
  std::vector<std::uint32_t> depths_;

  // The closure, needed only while replaying. Each class is a ring of terms, and the smaller joins the larger.
  std::vector<Index> class_of_;
  std::vector<Index> next_member_;
  std::vector<std::size_t> weights_;
  std::vector<std::vector<Index>> users_;
  Table signatures_;
  std::vector<ClassId> children_;
};

}  // namespace tautomer::egraph
