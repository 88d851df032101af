#pragma once

#include <cstdint>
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
  void locate(Batch& batch, const Batch::Run& run, const Build& build, const Row** homes);
  void resolve(Batch& batch, const Batch::Run& run, const Build& build, const Row* const* homes);
  void keep_open(const Batch& batch, const Batch::Run& run, Batch& kept);
  bool gather(const Batch& batch, const Batch::Run& run, const Build& build, std::uint32_t match);

  const Program* program_;
  const Store* store_;
  std::vector<const Row*> homes_;
  std::vector<ClassId> children_;
};

}  // namespace tautomer::egraph
