#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "batch.hpp"
#include "program.hpp"
#include "store.hpp"

namespace tautomer::egraph {

/// Drops the matches whose right sides are in their classes already, which is nearly all of them in a dense e-graph.
/// It only reads the e-graph, so threads can share this work, and it looks up a whole batch at a time, so that the
/// cache misses overlap.
class MatchFilter {
 public:
  MatchFilter(const Program& program, const Store& store) : program_(&program), store_(&store) {}

  /// Appends to `kept` the matches that may change something, with the classes of those of their nodes that exist.
  void filter(Batch& batch, Batch& kept);

 private:
  /// For each slot of a run, a bit for each match: whether the class is known.
  using Known = std::uint64_t*;
  /// A run, and the builds that are still to be looked up.
  struct Progress {
    const Batch::Run* run;
    std::span<const Build> builds;
    Known known;
  };

  const Bucket** locate(Batch& batch, const Batch::Run& run, const Build& build, Known known, const Bucket** homes);
  const Bucket** resolve(Batch& batch, const Batch::Run& run, const Build& build, Known known, const Bucket** homes);
  void keep_open(const Batch& batch, const Batch::Run& run, Batch& kept);
  Node gather(const Batch& batch, const Batch::Run& run, const Build& build, int match);

  const Program* program_;
  const Store* store_;
  std::vector<std::uint64_t> known_;
  std::vector<Progress> unfinished_;
  std::vector<const Bucket*> homes_;
  std::vector<ClassId> children_;
};

}  // namespace tautomer::egraph
