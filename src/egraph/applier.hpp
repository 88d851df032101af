#pragma once

#include <cstdint>
#include <vector>

#include "batch.hpp"
#include "program.hpp"
#include "store.hpp"
#include "tautomer/egraph/runner.hpp"

namespace tautomer::egraph {

/// Carries out the actions of matches, one at a time.
class Applier {
 public:
  Applier(EGraph& graph, const Program& program, const RunOptions& options)
      : graph_(graph), store_(Store::of(graph)), program_(program), options_(options) {}

  /// Says whether the e-graph changed.
  bool apply(const Batch& batch, const Batch::Run& run, std::uint32_t match);

 private:
  void conclude(const Action& action);
  void conclude_with_history(const Action& action);
  ClassId name_left_side(const Action& action);
  void subsume_left_side(const Action& action);

  EGraph& graph_;
  Store& store_;
  const Program& program_;
  const RunOptions& options_;
  std::vector<ClassId> slots_;
  std::vector<ClassId> children_;
  std::vector<TermId> terms_;
};

}  // namespace tautomer::egraph
