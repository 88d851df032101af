#include "passes/clean_up.hpp"

#include "passes/cse.hpp"

namespace tautomer::optimize {

bool clean_up(ir::Graph& graph, rewrite::Vocabulary& vocabulary, std::uint64_t allowance, Numerics numerics,
              Report& report) {
  const std::size_t before = report.merged + report.folded;
  report.merged += merge_redundant_nodes(graph);
  for (bool has_merged = true; has_merged; allowance = 0) {
    const Folded folded = fold_constants(graph, vocabulary, allowance, numerics);
    report.folded += folded.values;
    report.too_large_to_fold = folded.too_large;
    const std::size_t merged = folded.values > 0 ? merge_redundant_nodes(graph) : 0;
    report.merged += merged;
    has_merged = merged > 0;
  }
  return report.merged + report.folded > before;
}

}  // namespace tautomer::optimize
