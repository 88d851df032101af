#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "table.hpp"
#include "tautomer/egraph/egraph.hpp"

namespace tautomer::egraph {

/// Names a term in a `History`. It has the type of a class id so that a `Table` can hash-cons terms.
using TermId = ClassId;

/// All that explanations record: the exact terms that were added, and the merges that joined two classes. Every
/// equality of the e-graph follows from these by congruence, which is worked out only when someone asks.
class History {
 public:
  struct Merge {
    TermId from;
    TermId to;
    Reason reason;
  };

  /// The term with this operator and these subterms.
  TermId intern(Node term) {
    const Entry* slot = table_.probe(term);
    if (!slot->empty()) return slot->eclass();
    const TermId made(terms_.add(term.op, indices(term.children)));
    table_.insert(slot, term, made);
    ids_.emplace_back();
    return made;
  }

  /// Makes `id`, the e-graph's newest, stand for `term`.
  void bind(ClassId id, TermId term) {
    ids_[term.index()] = id;
    terms_by_id_.push_back(term);
  }
  /// Invalid if the term has none.
  ClassId id_of(TermId term) const { return ids_[term.index()]; }
  TermId term_of(ClassId id) const { return terms_by_id_[id.index()]; }

  void record(ClassId from, ClassId to, Reason reason) { merges_.push_back({term_of(from), term_of(to), reason}); }

  /// Every term, at the index of its id.
  const Term& terms() const { return terms_; }
  std::span<const Merge> merges() const { return merges_; }

  std::size_t memory() const {
    constexpr std::size_t bytes_per_term = 24;  // A node and two children.
    return table_.memory() + (terms_.size() * bytes_per_term) + bytes_of(ids_, terms_by_id_, merges_);
  }

 private:
  std::span<const Term::Index> indices(std::span<const TermId> terms) {
    scratch_.clear();
    for (const TermId term : terms) scratch_.push_back(term.index());
    return scratch_;
  }

  Table table_;
  Term terms_;
  std::vector<ClassId> ids_;
  std::vector<TermId> terms_by_id_;
  std::vector<Merge> merges_;
  std::vector<Term::Index> scratch_;
};

}  // namespace tautomer::egraph
