#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "root_rewriter.hpp"
#include "tautomer/support/stop.hpp"
#include "tautomer/support/union_find.hpp"
#include "term_store.hpp"

namespace tautomer::synth {

/// Two terms of one fingerprint that no known rule connects.
struct Conjecture {
  /// Lower is smaller and more general. The top two bytes count the operators of both sides, and the depth.
  std::uint64_t priority = 0;
  std::uint64_t fingerprint = 0;
  /// Conjectures that would probably give the same rule share it.
  std::uint64_t family = 0;
  Node left;
  Node right;
  /// Their places among the candidates of the fingerprint.
  std::uint32_t left_member = 0;
  std::uint32_t right_member = 0;

  friend auto operator<=>(const Conjecture&, const Conjecture&) = default;
};

/// The conjectures to test together, out of an ordered set, when all ranks have `open` ones in total. Choosing from
/// the union of several sets' choices gives the same as choosing from their union, so the result does not depend on the
/// number of ranks.
std::vector<Conjecture> choose_batch(const std::set<Conjecture>& conjectures, std::uint64_t open);

/// One rank's candidates of one level, in buckets by fingerprint. Within a bucket, the candidates that are known to
/// follow from each other form a group. A bucket is open until one group is left.
class Buckets {
 public:
  /// `candidates` are ordered as `enumerate_level` returns them. `rewriter` holds the rules so far. Buckets are left
  /// out once `stop` is requested.
  Buckets(const TermStore& store, std::vector<Candidate> candidates, const RootRewriter& rewriter, const Stop& stop);

  std::uint64_t new_fingerprints() const { return new_fingerprints_; }
  /// The best conjecture of each open bucket.
  const std::set<Conjecture>& conjectures() const { return conjectures_; }

  /// Joins the groups that the rules of `rewriter` connect.
  void apply(const RootRewriter& rewriter);
  /// Joins the two groups of a conjecture that holds, and splits one off if it does not. Ignores other ranks'.
  void settle(const Conjecture& conjecture, bool holds);

  std::vector<Candidate> take_candidates() { return std::move(candidates_); }

 private:
  struct Bucket {
    std::size_t first = 0;
    std::uint32_t size = 0;
    /// The class of smaller terms that has this fingerprint, if any.
    ClassId home;
    std::optional<Conjecture> conjecture;
  };

  /// A member of a group, or for the group of `home` one of its smallest terms.
  struct Term {
    Node node;
    std::uint32_t member;
    std::uint32_t group;
  };

  static std::uint32_t set_member(const Bucket& bucket, std::uint32_t member);
  std::uint32_t group_of(const Bucket& bucket, std::uint32_t member);
  bool join(const Bucket& bucket, std::uint32_t a, std::uint32_t b);
  /// Joins each member with the first other group that it can be rewritten to, which is enough for most buckets.
  /// Says whether one group is left.
  bool join_first_neighbours(const Bucket& bucket, const RootRewriter& rewriter);
  /// Tries every rewrite, and says whether any groups were joined.
  bool join_all_neighbours(const Bucket& bucket, const RootRewriter& rewriter);
  std::vector<Term> sample_terms(const Bucket& bucket, std::uint32_t split);
  std::optional<Conjecture> propose(const Bucket& bucket);
  void replace_conjecture(Bucket& bucket, const std::optional<Conjecture>& conjecture);

  const TermStore& store_;
  std::vector<Candidate> candidates_;
  /// Candidate `i` is member `i + 1`. Member 0 stands for the home class of every bucket, and is always a root.
  UnionFind<std::uint32_t> groups_;
  /// In the order of their fingerprints.
  std::vector<Bucket> open_;
  std::set<Conjecture> conjectures_;
  std::uint64_t new_fingerprints_ = 0;
};

}  // namespace tautomer::synth
