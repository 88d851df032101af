#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "term_store.hpp"

namespace tautomer::synth {

/// Names a term, which need not have been enumerated: by its class if the store has it, else by a hash.
using TermKey = std::uint64_t;
TermKey key_of(ClassId id);
TermKey key_of(const Node& node);

/// An equality that was tested but gave no rule. The rewriter uses it all the same, so that its instances are not
/// tested.
struct Lemma {
  Node left;
  Node right;
};

/// Rules compiled for one question: which terms are one rewrite at the root away from a candidate? It adds nothing to
/// the store and does no symbolic arithmetic, so it explains most equalities far faster than a saturation.
/// An equality that it misses is tested later, so it may be incomplete.
class RootRewriter {
 public:
  using Visitor = std::function<bool(TermKey)>;

  RootRewriter(const TermStore& store, std::span<const rewrite::Rule> rules, std::span<const Lemma> lemmas);
  RootRewriter(const RootRewriter&) = delete;
  RootRewriter& operator=(const RootRewriter&) = delete;
  ~RootRewriter();

  /// Passes the keys of those terms to `visit`, until that returns true. Any thread may call it.
  void visit_neighbours(const Node& node, const Visitor& visit) const;

 private:
  struct Pattern;
  class Matcher;

  std::vector<Pattern> patterns_of(const rewrite::Identity& identity) const;
  void add_patterns(const rewrite::Instance& instance, bool any_shapes, std::vector<Pattern>& patterns) const;

  const TermStore& store_;
  /// The heads of the roots, mixed with the ranks of their operands unless any will do.
  boost::unordered_flat_set<std::uint64_t> roots_;
  /// By that and the heads of the operands.
  boost::unordered_flat_map<std::uint64_t, std::vector<std::uint32_t>> index_;
  std::vector<Pattern> patterns_;
};

}  // namespace tautomer::synth
