#pragma once

#include <cstdint>
#include <vector>

#include "batch.hpp"
#include "program.hpp"
#include "store.hpp"

namespace tautomer::egraph {

/// Carries out the actions of matches, one at a time.
class Applier {
 public:
  Applier(EGraph& graph, const Program& program, void* context)
      : graph_(graph), store_(Store::of(graph)), program_(program), context_(context) {}

  /// Asks for the cache lines of the nodes that these matches lack.
  void prefetch(const Batch& batch, const Batch::Run& run) const;
  /// Adds the nodes below the root of a right side ahead of `apply`, if the rule is unconditional, and asks for the
  /// root's cache line, which depends on their ids.
  void build_inner_nodes(Batch& batch, const Batch::Run& run);
  /// Says whether the e-graph changed.
  bool apply(const Batch& batch, const Batch::Run& run, std::uint32_t match);

 private:
  void conclude(const Action& action);
  void conclude_with_history(const Action& action);
  ClassId name_left_side(const Action& action);

  EGraph& graph_;
  Store& store_;
  const Program& program_;
  void* context_;
  std::vector<ClassId> slots_;
  std::vector<ClassId> children_;
  std::vector<TermId> terms_;
};

}  // namespace tautomer::egraph
