#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bank.hpp"

namespace tautomer::synth {

/// Names a term, which need not have been enumerated: by its class if the bank has it, else by a hash.
using TermKey = std::uint64_t;
TermKey key_of(ClassId id);
TermKey key_of(const Node& node);

/// Rules compiled for one question: which terms are one rewrite at the root away from a candidate? It adds nothing to
/// the bank and does no symbolic arithmetic, so it explains most equalities a thousand times faster than a saturation.
/// An equality that it misses is judged later, so it may be incomplete.
class Sieve {
 public:
  Sieve(const Bank& bank, std::span<const rewrite::Rule> rules);
  Sieve(const Sieve&) = delete;
  Sieve& operator=(const Sieve&) = delete;
  ~Sieve();

  /// Appends the keys of those terms. Any thread may call it.
  void add_neighbours(const Node& node, std::vector<TermKey>& neighbours) const;

 private:
  struct Pattern;
  class Matcher;

  void add(const rewrite::Instance& instance, bool any_shapes);

  const Bank& bank_;
  /// By the head of the root, and the ranks of its operands unless any will do.
  boost::unordered_flat_map<std::uint64_t, std::vector<std::uint32_t>> index_;
  std::vector<Pattern> patterns_;
};

}  // namespace tautomer::synth
