#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "sieve.hpp"
#include "tautomer/support/stop.hpp"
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
  /// `candidates` are ordered as `enumerate_level` returns them, and `rules` are those so far. Buckets are left out
  /// once `stop` is requested. The result does not depend on `shares`, the number of sieves that can work at once.
  Buckets(const TermStore& store, std::vector<Candidate> candidates, const rewrite::TensorRules& rules,
          std::size_t shares, const Stop& stop);

  std::uint64_t new_fingerprints() const { return new_fingerprints_; }
  /// The best conjecture of each open bucket.
  const std::set<Conjecture>& conjectures() const { return conjectures_; }

  /// Joins the groups that `rules` connect.
  void apply(const rewrite::TensorRules& rules);
  /// Joins the two groups of a conjecture that holds, and splits one off if it does not. Ignores other ranks'.
  void settle(const Conjecture& conjecture, bool holds);

  std::vector<Candidate> take_candidates() { return std::move(candidates_); }

 private:
  struct Open {
    Bucket bucket;
    std::optional<Conjecture> conjecture;
  };
  /// A run of `open_`, in an e-graph.
  struct Share {
    explicit Share(const TermStore& store) : translation(store) {}

    Translation translation;
    std::optional<Sieve> sieve;
    std::size_t first = 0;
  };

  /// The open ones among the buckets that start within these candidates.
  std::vector<Open> sift(std::size_t first, std::size_t last, const rewrite::TensorRules& rules,
                         Translation& translation, std::uint64_t& fresh);
  /// Drops the closed buckets, and shares out the others.
  void load_sieves();
  void replace_conjecture(Share& share, std::size_t position, const std::optional<Conjecture>& conjecture);

  const TermStore& store_;
  std::vector<Candidate> candidates_;
  /// In the order of their fingerprints.
  std::vector<Open> open_;
  std::vector<std::unique_ptr<Share>> shares_;
  std::set<Conjecture> conjectures_;
  std::uint64_t new_fingerprints_ = 0;
};

}  // namespace tautomer::synth
