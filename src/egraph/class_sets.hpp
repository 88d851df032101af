#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "buffer.hpp"
#include "tautomer/egraph/egraph.hpp"
#include "tautomer/support/union_find.hpp"

namespace tautomer::egraph {

/// The older of two merged classes keeps its id, so its rows stay unchanged.
using ClassSets = UnionFind<ClassId, BlockAllocator<ClassId>>;

/// A set of ids as bits, which stays in the cache where a `ClassSets` does not.
class Marks {
 public:
  /// Tests any value that a row's child may have, without branching. It lasts until the next `add`.
  struct View {
    const std::uint64_t* words;
    std::uint32_t last;

    bool operator()(ClassId id) const {
      return ((words[std::min(id.index() / 64, last)] >> (id.index() % 64)) & 1U) != 0;
    }
  };

  View view() const { return {words_.data(), static_cast<std::uint32_t>(words_.size() - 1)}; }
  void add(ClassId id) {
    if (id.index() / 64 + 1 >= words_.size()) words_.resize(id.index() / 64 + 2);

    words_[id.index() / 64] |= std::uint64_t{1} << (id.index() % 64);
  }
  /// The id must be in the set.
  void remove(ClassId id) { words_[id.index() / 64] &= ~(std::uint64_t{1} << (id.index() % 64)); }
  std::size_t memory() const { return bytes_of(words_); }

 private:
  /// The last is always 0.
  std::vector<std::uint64_t> words_ = {0};
};

}  // namespace tautomer::egraph
