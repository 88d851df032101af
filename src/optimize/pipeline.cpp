#include <algorithm>
#include <array>
#include <utility>

#include "analysis/numerics.hpp"
#include "passes/clean_up.hpp"
#include "passes/keep.hpp"
#include "report/advice.hpp"
#include "report/ledger.hpp"
#include "report/outlook.hpp"
#include "rules/compiled.hpp"
#include "search/apply.hpp"
#include "search/forgone.hpp"
#include "search/verifier.hpp"
#include "tautomer/optimize/optimize.hpp"
#include "tautomer/target/targets.hpp"

namespace tautomer::optimize {
namespace {

constexpr Partitioning linear_regions{.at_nonlinear = true, .members = Members::all, .most_nodes = 1024};
constexpr Partitioning attention_blocks{.at_nonlinear = false, .members = Members::attending, .most_nodes = 48};
constexpr Partitioning short_runs{.at_nonlinear = false, .members = Members::unfused, .most_nodes = 24};

/// The ways in which the graph is divided, in turn. Linear regions are taken whole, so that long products are ordered
/// at once; the short runs at the end find what lies across their borders.
constexpr std::array partitionings{Partitioning{.at_nonlinear = true, .members = Members::unfused, .most_nodes = 1024},
                                   attention_blocks, linear_regions, short_runs};

/// With fewer e-nodes, the runs across borders would find only what the linear regions have found.
constexpr std::size_t least_budget_across_borders = 128;

/// Every rewrite makes the graph cheaper, so the search ends by itself. This bounds it on a graph that yields slowly.
constexpr int most_rounds = 200;

class Pipeline {
 public:
  Pipeline(ir::Graph& graph, const Rules& rules, const target::Target& target, const Options& options)
      : graph_(graph),
        rules_(rules),
        options_(options),
        vocabulary_(implied_ranges(graph)),
        costs_(target, vocabulary_.ranges(), options.dispatch ? ir::SizeValues() : options.assumed),
        recognizer_(vocabulary_, costs_),
        numerics_(constants_, options.numerics),
        threads_(options.threads),
        searches_(rules, costs_, options, vocabulary_, threads_, report_),
        verifier_(graph, constants_, threads_, options.stop),
        log_(graph, costs_, report_),
        ledger_(analyse(), report_) {}

  Report run() {
    report_.warnings = rules_.compiled().warnings;
    report_.example = example_sizes(graph_, vocabulary_.ranges(), options_.assumed);
    const std::optional<Outlook> before = measure(analyse(), report_.before);
    if (costs_.target().leaves_attention_to_tools()) keep_attention_scales(graph_, vocabulary_);
    if (costs_.target().merges_pads_into_pools()) keep_pads_from_pools(graph_, vocabulary_);
    const std::uint64_t most_constant_bytes = constant_bytes(analyse()) + options_.growth_allowance;
    bool has_settled = false;
    for (int round = 0; round < most_rounds && !has_settled && !options_.stop.requested(); ++round) {
      // A fold that grows the model waits, since it would hide the factors of a product from the rules.
      clean(0);
      has_settled = !rewrite_regions() && !fold_up_to(most_constant_bytes) && !retry_without_learned_guards();
    }
    if (has_settled) explain_guards();
    if (has_settled && options_.dispatch) dispatch(most_constant_bytes);
    report_.finished &= has_settled && !options_.stop.requested();
    finish_report(before);
    return std::move(report_);
  }

 private:
  GraphInfo analyse() { return {graph_, vocabulary_}; }

  std::optional<Outlook> measure(const GraphInfo& info, std::optional<Work>& work) try {
    work = count_work(info, info.order());
    return outlook_of(info, *work, costs_, recognizer_, report_.example);
  } catch (const Overflow&) {
    return std::nullopt;
  }

  void finish_report(const std::optional<Outlook>& before) {
    log_.finish(rules_.compiled().texts);
    const GraphInfo info = analyse();
    count_unmodelled(info, report_);
    const std::optional<Outlook> after = measure(info, report_.after);
    report_.advice = advise(report_, vocabulary_.ranges());
    if (!before || !after) return;
    report_.seconds_before = before->seconds;
    report_.seconds_after = after->seconds;
    report_.example_seconds_before = before->example_seconds;
    report_.example_seconds_after = after->example_seconds;
    report_.regrets = regrets_between(*before, *after, costs_);
  }

  /// Constants may grow by `allowance` bytes. Returns whether anything changed.
  bool clean(std::uint64_t allowance) {
    const bool has_changed = clean_up(graph_, {vocabulary_, numerics_, options_.stop}, allowance, report_);
    if (has_changed) ledger_.record_clean_up(analyse());
    return has_changed;
  }

  /// Makes the changes of the next partitioning that yields any. Fusing comes last, since it hides nodes from the
  /// rules. Returns whether another round may find more.
  bool rewrite_regions() {
    const GraphInfo info = analyse();
    FusedGroups fusions(info, costs_, recognizer_);
    GraphFacts facts{info, fusions, constants_, numerics_.guards(info)};
    log_.forget_declined(false);
    std::vector<Region> previous;
    for (std::size_t tried = 0; tried < partitionings.size(); ++tried) {
      const Partitioning& how = partitionings[turn_++ % partitionings.size()];
      std::vector<Region> regions = partition_graph(info, fusions, facts.guards, how);
      if (regions == previous) continue;
      if (apply(search(regions, facts, how), Making::accepted)) return true;
      previous = std::move(regions);
    }
    return apply(searches_.search(fusable_groups(facts), facts), Making::accepted);
  }

  std::vector<SearchedRegion> search(const std::vector<Region>& regions, GraphFacts& facts, const Partitioning& how) {
    return searches_.search(regions, facts, how.at_nonlinear ? 0 : least_budget_across_borders);
  }

  /// Returns whether the graph or its guards have changed.
  bool apply(const std::vector<SearchedRegion>& searched, Making making) {
    const Applied applied = apply_changes(graph_, searched, verifier_.verify(searched, making), making, log_);
    bool has_tightened = false;
    for (const std::vector<NodeId>& nodes : applied.failed) has_tightened |= numerics_.tighten(graph_, nodes);
    graph_.replace(applied.replacements);
    if (applied.replacements.empty()) return has_tightened;
    if (making == Making::accepted) {
      ledger_.record_rewrites(analyse(), applied.removed);
    } else {
      ledger_.record_dispatch(analyse());
    }
    return true;
  }

  /// A fused kernel rounds in its own way, so none makes a value whose bits matter.
  std::vector<const Recognized*> fusable_groups(const GraphFacts& facts) const {
    std::vector<const Recognized*> groups;
    for (const Recognized& group : facts.fusions.all()) {
      const Guard& guard = facts.guards[group.root.index()];
      const Laws laws = stricter(guard.laws, rewrite::laws_of(graph_[group.root].type.element));
      if (laws == Laws::real && !guard.is_exact() && !group.spelling->forms.empty() &&
          rules_.compiled().fusions.contains(group.spelling->rule)) {
        groups.push_back(&group);
      }
    }
    return groups;
  }

  /// Puts the forms that are cheaper at some sizes under conditionals. Those of subgraphs are left out, since a second
  /// run would find each branch there again.
  void dispatch(std::uint64_t most_constant_bytes) {
    const std::size_t first_added = graph_.node_count();
    for (const Partitioning& how : {attention_blocks, linear_regions, short_runs}) {
      const GraphInfo info = analyse();
      FusedGroups fusions(info, costs_, recognizer_);
      GraphFacts facts{info, fusions, constants_, numerics_.guards(info)};
      std::vector<Region> regions = partition_graph(info, fusions, facts.guards, how);
      std::erase_if(regions, [&](const Region& region) {
        return std::ranges::any_of(region,
                                   [&](NodeId id) { return graph_[id].scope != 0 || id.index() >= first_added; });
      });
      apply(search(regions, facts, how), Making::dispatched);
    }
    clean(0);
    fold_up_to(most_constant_bytes);
    log_.forget_outdated();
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
    FusedGroups fusions(info, costs_, recognizer_);
    log_forgone_changes({info, fusions, constants_, numerics_.guards(info)}, partitionings.front(), searches_, log_);
  }

  /// Makes the folds that waited, and returns whether there were any.
  bool fold_up_to(std::uint64_t most_constant_bytes) {
    if (report_.too_large_to_fold == 0) return false;
    const std::uint64_t held = std::min(constant_bytes(analyse()), most_constant_bytes);
    return clean(most_constant_bytes - held);
  }

  ir::Graph& graph_;
  const Rules& rules_;
  const Options& options_;
  Report report_;
  rewrite::Vocabulary vocabulary_;
  CostModel costs_;
  Recognizer recognizer_;
  ConstantFacts constants_;
  NumericsAnalysis numerics_;
  ThreadPool threads_;
  SearchCache searches_;
  Verifier verifier_;
  ChangeLog log_;
  Ledger ledger_;
  std::size_t rewrites_at_last_retry_ = 0;
  /// The partitionings take turns, so that one that yields slowly does not hold up the others.
  std::size_t turn_ = 0;
};

}  // namespace

std::int64_t count_nodes(const ir::Graph& graph) {
  return std::ranges::count_if(graph.live_nodes(), [&](NodeId id) { return graph[id].charged; });
}

Report optimize(ir::Graph& graph, const Rules& rules, const Options& options) {
  const target::Portable portable(options.op_cost);
  return Pipeline(graph, rules, options.target != nullptr ? *options.target : portable, options).run();
}

}  // namespace tautomer::optimize
