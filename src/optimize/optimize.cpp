#include "tautomer/optimize/optimize.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>

#include "check.hpp"
#include "fold.hpp"
#include "search.hpp"
#include "tautomer/support/tasks.hpp"

namespace tautomer::optimize {
namespace {

/// The ways in which the graph is divided, in turn. Linear regions are taken whole, so that long products are ordered
/// at once; the short runs at the end find what lies across their borders.
constexpr std::array cuts{
    Cut{.at_nonlinear = true, .around_patterns = true, .most_nodes = 1024},
    Cut{.at_nonlinear = true, .around_patterns = false, .most_nodes = 1024},
    Cut{.at_nonlinear = false, .around_patterns = true, .most_nodes = 24},
};

/// The e-nodes that the rules may add to one region, and to all different regions of one cut together.
constexpr std::size_t region_budget = 1500;
constexpr std::size_t smallest_region_budget = 24;
constexpr std::size_t cut_budget = 48'000;
/// With less, the runs across borders would find only what the linear regions have found.
constexpr std::size_t least_budget_across_borders = 128;

/// Every rewrite makes the graph cheaper, so the search ends by itself. This bounds it on a graph that yields slowly.
constexpr int most_rounds = 200;

/// Halves as the regions double, so that a large graph takes time in proportion to its size.
std::size_t budget_for(std::size_t regions) {
  std::size_t budget = region_budget;
  while (budget > smallest_region_budget && budget * regions > cut_budget) budget /= 2;
  return budget;
}

std::optional<Work> countable_work(const ir::Graph& graph, rewrite::Vocabulary& vocabulary) {
  try {
    const Survey survey(graph, vocabulary);
    return survey.work(survey.order());
  } catch (const Error&) {
    return std::nullopt;
  }
}

class Pipeline {
 public:
  Pipeline(ir::Graph& graph, const Rules& rules, const Options& options)
      : graph_(graph),
        rules_(rules),
        options_(options),
        ranges_(implied_ranges(graph)),
        vocabulary_(ranges_),
        costs_(ranges_, options) {}

  Report run() {
    report_.before = countable_work(graph_, vocabulary_);
    const std::uint64_t most_constant_bytes = constant_bytes(Survey(graph_, vocabulary_)) + options_.growth_allowance;
    for (int round = 0; round < most_rounds && !options_.stop.requested(); ++round) {
      // A fold that grows the model waits, since it would hide the factors of a product from the rules.
      tidy(0);
      declined_.clear();
      const Survey survey(graph_, vocabulary_);
      if (rewrite_regions(survey)) continue;
      const std::uint64_t held = constant_bytes(survey);
      if (report_.too_large_to_fold == 0 || !tidy(most_constant_bytes - std::min(held, most_constant_bytes))) break;
    }
    report_.finished = !options_.stop.requested();
    for (auto& entry : declined_) report_.declined.push_back(std::move(entry.second));
    report_.after = countable_work(graph_, vocabulary_);
    return std::move(report_);
  }

 private:
  /// Merges and folds until neither finds more. Returns whether anything changed.
  bool tidy(std::uint64_t allowance) {
    const std::size_t before = report_.merged + report_.folded;
    report_.merged += merge_redundant_nodes(graph_);
    for (bool has_merged = true; has_merged; allowance = 0) {
      const Folded folded = fold_constants(graph_, vocabulary_, allowance, options_.numerics);
      report_.folded += folded.values;
      report_.too_large_to_fold = folded.too_large;
      const std::size_t merged = folded.values > 0 ? merge_redundant_nodes(graph_) : 0;
      report_.merged += merged;
      has_merged = merged > 0;
    }
    return report_.merged + report_.folded > before;
  }

  /// Makes the changes of the next cut that yields any, and returns whether there was one.
  bool rewrite_regions(const Survey& survey) {
    const FusablePatterns patterns(survey);
    Excerpter excerpter(survey, patterns, vocabulary_, constants_, options_.numerics);
    std::vector<ir::Replacement> replacements;
    std::vector<Region> previous;
    for (std::size_t tried = 0; tried < cuts.size(); ++tried) {
      const Cut& cut = cuts[turn_++ % cuts.size()];
      std::vector<Region> regions = find_regions(survey, patterns, cut);
      if (regions == previous) continue;
      for (const Placement& placement : search_regions(regions, cut, excerpter)) {
        carry_out(findings_.at(placement.signature), placement, replacements);
      }
      if (!replacements.empty()) break;
      previous = std::move(regions);
    }
    graph_.replace(replacements);
    return !replacements.empty();
  }

  /// Searches each region that is unlike any seen so far.
  std::vector<Placement> search_regions(const std::vector<Region>& regions, const Cut& cut, Excerpter& excerpter) {
    std::vector<Placement> placements;
    std::set<std::u32string_view> distinct;
    for (const Region& region : regions) placements.push_back(excerpter.place(region));
    for (const Placement& placement : placements) distinct.insert(placement.signature);
    const std::size_t budget = budget_for(distinct.size());
    if (!cut.at_nonlinear && budget < least_budget_across_borders) return {};

    std::vector<std::pair<Excerpt, Findings*>> searches;
    for (Placement& placement : placements) {
      placement.signature += static_cast<char32_t>(budget);
      const auto [entry, is_new] = findings_.try_emplace(placement.signature);
      if (is_new) searches.emplace_back(excerpter.excerpt(placement, ranges_), &entry->second);
    }
    if (options_.progress && !searches.empty()) {
      options_.progress(
          fmt::format("{} rewrites so far; searching {} regions", report_.applied.size(), searches.size()));
    }
    run_tasks(searches.size(), options_.threads, [&](std::size_t index) {
      if (options_.stop.requested()) return;
      try {
        *searches[index].second = search(searches[index].first, rules_, costs_, budget, options_);
      } catch (const Error&) {
        return;  // A cost does not fit in 64 bits, so nothing can be proved cheaper.
      }
    });
    return placements;
  }

  void carry_out(const Findings& findings, const Placement& placement, std::vector<ir::Replacement>& replacements) {
    std::vector<ir::Replacement> made;
    std::vector<ValueId> outer = placement.values;
    for (const Change& change : findings.changes) {
      std::vector<NodeId> removed;
      for (const NodeId node : change.removed) {
        const ValueId result = findings.graph[node].results.front();
        if (result.index() < placement.values.size()) removed.push_back(graph_[outer[result.index()]].producer);
      }
      Rewrite rewrite{{}, change.before, change.after, change.rules, change.trace};
      for (const ValueId origin : change.origins) {
        rewrite.value_names.push_back(origin.valid() ? graph_[placement.values[origin.index()]].name : "");
      }
      for (const NodeId node : removed) {
        if (std::string name = display_name(graph_, node); !name.empty()) rewrite.nodes.push_back(std::move(name));
      }
      if (change.declined) {
        const bool by_sizes = change.declined == Declined::Cause::sizes;
        declined_.try_emplace(removed,
                              Declined{std::move(rewrite), *change.declined,
                                       by_sizes ? costs_.cheaper_when(change.before, change.after) : ir::Condition()});
        continue;
      }
      std::vector<ir::Replacement> with_this = made;
      with_this.insert(with_this.end(), change.replacements.begin(), change.replacements.end());
      if (!nodes_after(findings.graph, with_this)) continue;
      const CheckResult& checked = check(findings, change, placement);
      if (checked.verdict == CheckResult::Verdict::differs) {
        declined_.try_emplace(removed, Declined{std::move(rewrite), Declined::Cause::check, {}, checked.detail});
        continue;
      }
      if (checked.verdict == CheckResult::Verdict::untested) {
        report_.warnings.push_back(fmt::format("a rewrite at {} rests on its proof alone, since {}",
                                               quote(rewrite.nodes.empty() ? "" : rewrite.nodes.back()),
                                               checked.detail));
      }
      made = std::move(with_this);
      for (const auto& [old_value, new_value] : change.replacements) {
        replacements.push_back({outer[old_value.index()], copy_in(findings.graph, new_value, outer)});
      }
      report_.applied.push_back(std::move(rewrite));
    }
  }

  /// Results are kept: equal regions share a change, and one that fails comes up again in each round.
  const CheckResult& check(const Findings& findings, const Change& change, const Placement& placement) {
    eval::Bindings weights;
    std::vector<ValueId> constants;
    for (const ValueId input : findings.graph.inputs()) {
      const ValueId value = placement.values[input.index()];
      constants.push_back(graph_[value].data ? value : ValueId());
      if (graph_[value].data) weights.emplace(input, *graph_[value].data);
    }
    const auto [entry, is_new] = checks_.try_emplace({&change, std::move(constants)});
    if (!is_new) return entry->second;
    return entry->second = check_replacements(findings.graph, change.replacements, weights);
  }

  /// The graph's value for one of an excerpt's, whose new nodes are added as needed. `outer` remembers them.
  ValueId copy_in(const ir::Graph& local, ValueId root, std::vector<ValueId>& outer) {
    outer.resize(local.value_count());
    const auto outer_of = [&](ValueId value) {
      if (!outer[value.index()].valid()) outer[value.index()] = graph_.add_constant({}, *local[value].data);
      return outer[value.index()];
    };
    for (const NodeId id : local.nodes_for(std::span(&root, 1))) {
      const ir::Node& node = local[id];
      if (outer[node.results.front().index()].valid()) continue;
      std::vector<ValueId> operands;
      for (const ValueId operand : node.operands) operands.push_back(outer_of(operand));
      outer[node.results.front().index()] = graph_.add(node.operation, std::move(operands));
    }
    return outer_of(root);
  }

  ir::Graph& graph_;
  const Rules& rules_;
  const Options& options_;
  ir::Ranges ranges_;
  rewrite::Vocabulary vocabulary_;
  CostModel costs_;
  ConstantFacts constants_;
  /// The cuts take turns, so that one that yields slowly does not hold up the others.
  std::size_t turn_ = 0;
  std::unordered_map<std::u32string, Findings> findings_;
  /// By the change, and the constant that each of its inputs is, if any.
  std::map<std::pair<const Change*, std::vector<ValueId>>, CheckResult> checks_;
  /// Of the current round, by the nodes that would go.
  std::map<std::vector<NodeId>, Declined> declined_;
  Report report_;
};

}  // namespace

Report optimize(ir::Graph& graph, const Rules& rules, const Options& options) {
  return Pipeline(graph, rules, options).run();
}

}  // namespace tautomer::optimize
