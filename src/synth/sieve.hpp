#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <vector>

#include "tautomer/rewrite/tensor_rules.hpp"
#include "term_store.hpp"

namespace tautomer::synth {

/// The candidates of one fingerprint.
struct Bucket {
  std::span<Candidate> members;
  /// The class of smaller terms that has this fingerprint, if any.
  ClassId home;
};

/// A vocabulary for the e-graphs of one thread or one sieve, with its numbers for the store's productions.
class Translation {
 public:
  explicit Translation(const TermStore& store) : store_(store), operations_(store.grammar().size()) {}

  rewrite::OperationId operation(ProductionId production);
  /// The store's class for an operation on its classes; invalid if it has none.
  ClassId lookup(rewrite::OperationId operation, std::span<const ClassId> operands);

  rewrite::Vocabulary vocabulary{ir::Ranges{.default_low = 1}};

 private:
  const TermStore& store_;
  std::vector<rewrite::OperationId> operations_;
  boost::unordered_flat_map<std::pair<rewrite::OperationId, OperandTypes>, ProductionId> productions_;
};

/// An e-graph of some buckets, above the smallest terms of the classes that they are made of. Candidates merge in it
/// where one rewrite by a known rule connects them, or takes both to one term. That explains most equalities far faster
/// than a saturation, and one that it misses is tested later.
///
/// Right sides are looked up and never added, so a bucket's groups do not depend on which others share its sieve.
class Sieve {
 public:
  /// Starts from the members' groups. All arguments must outlive it.
  Sieve(const TermStore& store, Translation& translation, std::vector<Bucket> buckets);

  /// Returns the positions of the buckets whose groups have changed, and updates those.
  std::vector<std::size_t> apply(const rewrite::TensorRules& rules);
  /// For two members, or `home_group`, that were found equal in another way.
  void merge(std::size_t bucket, std::uint32_t a, std::uint32_t b);
  /// Nothing is matched in it any more.
  void close(std::size_t bucket) { states_[bucket].groups = 1; }
  /// Whether one group is left.
  bool is_closed(std::size_t bucket) const { return states_[bucket].groups == 1; }

 private:
  struct State {
    /// Where its members start in `ids_`.
    std::size_t first = 0;
    std::size_t groups = 0;
    /// A member that is known to be in the home class. That class has parents here, so it stays apart itself.
    ClassId at_home;
    bool has_changed = false;
  };
  /// What an id of the e-graph stands for: a class of the store, or a member of a bucket.
  struct Origin {
    ClassId stored;
    std::uint32_t bucket = std::numeric_limits<std::uint32_t>::max();
    std::uint32_t member = 0;
  };

  ClassId import(ClassId stored);
  ClassId add(const Node& node);
  Origin& origin(ClassId id);
  void visit(const rewrite::RewritePlan& plan, const egraph::Match& match);
  /// An invalid `b` is the home class.
  void join(std::size_t bucket, ClassId a, ClassId b);
  void write_groups(std::size_t bucket);

  const TermStore& store_;
  Translation& translation_;
  std::vector<Bucket> buckets_;
  rewrite::TensorEGraph graph_;
  std::vector<State> states_;
  std::vector<ClassId> ids_;
  std::vector<Origin> origins_;
  boost::unordered_flat_map<ClassId, ClassId> imported_;
  /// By a hash of the bucket and a term: the member that is that term, and one that was rewritten to it.
  boost::unordered_flat_map<std::uint64_t, ClassId> members_;
  boost::unordered_flat_map<std::uint64_t, ClassId> rewritten_;
};

}  // namespace tautomer::synth
