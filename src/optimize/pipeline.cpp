#include <algorithm>
#include <array>
#include <utility>

#include "analysis/numerics.hpp"
#include "passes/clean_up.hpp"
#include "search/apply.hpp"
#include "search/forgone.hpp"
#include "search/verifier.hpp"
#include "tautomer/optimize/optimize.hpp"
#include "tautomer/target/portable.hpp"

namespace tautomer::optimize {
namespace {

/// The ways in which the graph is divided, in turn. Linear regions are taken whole, so that long products are ordered
/// at once; the short runs at the end find what lies across their borders.
constexpr std::array partitionings{
    Partitioning{.at_nonlinear = true, .around_fusions = true, .most_nodes = 1024},
    Partitioning{.at_nonlinear = true, .around_fusions = false, .most_nodes = 1024},
    Partitioning{.at_nonlinear = false, .around_fusions = true, .most_nodes = 24},
};

/// With fewer e-nodes, the runs across borders would find only what the linear regions have found.
constexpr std::size_t least_budget_across_borders = 128;

/// Every rewrite makes the graph cheaper, so the search ends by itself. This bounds it on a graph that yields slowly.
constexpr int most_rounds = 200;

class Pipeline {
 public:
  Pipeline(ir::Graph& graph, const Rules& rules, const target::Target& target, const Options& options)
      : graph_(graph),
        options_(options),
        vocabulary_(implied_ranges(graph)),
        costs_(target, vocabulary_.ranges(), options.assumed),
        numerics_(constants_, options.numerics),
        threads_(options.threads),
        searches_(rules, costs_, options, vocabulary_, threads_, report_),
        verifier_(graph, constants_, threads_, options.stop),
        log_(graph, costs_, report_) {}

  Report run() {
    report_.before = total_work();
    const std::uint64_t most_constant_bytes = constant_bytes(analyse()) + options_.growth_allowance;
    bool has_settled = false;
    for (int round = 0; round < most_rounds && !has_settled && !options_.stop.requested(); ++round) {
      // A fold that grows the model waits, since it would hide the factors of a product from the rules.
      clean_up(graph_, {vocabulary_, numerics_, options_.stop}, 0, report_);
      has_settled = !rewrite_regions() && !fold_up_to(most_constant_bytes) && !retry_without_learned_guards();
    }
    if (has_settled) explain_guards();
    report_.finished &= has_settled && !options_.stop.requested();
    log_.finish();
    report_.after = total_work();
    return std::move(report_);
  }

 private:
  GraphInfo analyse() { return {graph_, vocabulary_}; }

  std::optional<Work> total_work() try {
    const GraphInfo info = analyse();
    return count_work(info, info.order());
  } catch (const Overflow&) {
    return std::nullopt;
  }

  /// Makes the changes of the next partitioning that yields any. Returns whether another round may find more.
  bool rewrite_regions() {
    const GraphInfo info = analyse();
    FusedGroups fusions(info, costs_);
    GraphFacts facts{info, fusions, constants_, numerics_.guards(info)};
    log_.forget_declined(false);
    std::vector<Region> previous;
    for (std::size_t tried = 0; tried < partitionings.size(); ++tried) {
      const Partitioning& how = partitionings[turn_++ % partitionings.size()];
      std::vector<Region> regions = partition_graph(info, fusions, facts.guards, how);
      if (regions == previous) continue;
      const std::vector<SearchedRegion> searched =
          searches_.search(regions, facts, how.at_nonlinear ? 0 : least_budget_across_borders);
      const Applied applied = apply_changes(graph_, searched, verifier_.verify(searched), log_);
      bool has_tightened = false;
      for (const std::vector<NodeId>& nodes : applied.failed) has_tightened |= numerics_.tighten(graph_, nodes);
      graph_.replace(applied.replacements);
      if (has_tightened || !applied.replacements.empty()) return true;
      previous = std::move(regions);
    }
    return false;
  }

  /// A second run would start without the guards that failed checks added, so this one must end that way too.
  bool retry_without_learned_guards() {
    const std::size_t rewrites = report_.applied.size();
    if (std::exchange(rewrites_at_last_retry_, rewrites) == rewrites || !numerics_.relax()) return false;
    log_.forget_declined(true);
    return true;
  }

  void explain_guards() {
    const GraphInfo info = analyse();
    FusedGroups fusions(info, costs_);
    log_forgone_changes({info, fusions, constants_, numerics_.guards(info)}, partitionings.front(), searches_, log_);
  }

  /// Makes the folds that waited, and returns whether there were any.
  bool fold_up_to(std::uint64_t most_constant_bytes) {
    if (report_.too_large_to_fold == 0) return false;
    const std::uint64_t held = std::min(constant_bytes(analyse()), most_constant_bytes);
    return clean_up(graph_, {vocabulary_, numerics_, options_.stop}, most_constant_bytes - held, report_);
  }

  ir::Graph& graph_;
  const Options& options_;
  Report report_;
  rewrite::Vocabulary vocabulary_;
  CostModel costs_;
  ConstantFacts constants_;
  NumericsAnalysis numerics_;
  ThreadPool threads_;
  SearchCache searches_;
  Verifier verifier_;
  ChangeLog log_;
  std::size_t rewrites_at_last_retry_ = 0;
  /// The partitionings take turns, so that one that yields slowly does not hold up the others.
  std::size_t turn_ = 0;
};

}  // namespace

Report optimize(ir::Graph& graph, const Rules& rules, const Options& options) {
  const target::Portable portable(options.op_cost);
  return Pipeline(graph, rules, options.target != nullptr ? *options.target : portable, options).run();
}

}  // namespace tautomer::optimize
