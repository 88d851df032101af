// An iteration runs in waves. In each, every lane searches on for a fixed amount of work and sifts what it finds,
// which only reads the e-graph; then the matches that are left are applied, lane by lane. The lanes depend on the
// e-graph's size alone, so threads change nothing but the speed, and no list of matches ever outgrows a wave.
#include "tautomer/egraph/runner.hpp"

#include <algorithm>
#include <optional>

#include "applier.hpp"
#include "match_filter.hpp"
#include "matcher.hpp"
#include "schedule.hpp"
#include "store.hpp"
#include "tautomer/support/parallel.hpp"

namespace tautomer::egraph {
namespace {

constexpr std::size_t max_lanes = 16;
constexpr std::size_t rows_per_lane = 2048;
/// In the matcher's units of work. A batch's cache lines fit the first-level cache.
constexpr std::size_t work_per_batch = 512;
constexpr std::size_t work_per_wave = 6 * work_per_batch;
/// Flattening this many ids takes about as long as applying one match.
constexpr std::size_t ids_per_application = 64;
/// A table of this many rows still fits the second-level cache.
constexpr std::size_t cached_rows = 16384;
constexpr std::size_t runs_ahead = 4;
constexpr std::size_t callbacks_per_clock_reading = 16;

/// Aligned so that threads share no cache line.
struct alignas(64) Lane {
  Matcher matcher;
  MatchFilter filter;
  Batch found;
  Batch kept;
  std::size_t matches = 0;

  void advance(std::size_t budget) {
    kept.clear();
    matches = 0;
    for (std::size_t spent = 0; spent < budget && !matcher.done();) {
      found.clear();
      spent += matcher.advance(found, std::min(work_per_batch, budget - spent));
      matches += found.matches();
      filter.filter(found, kept);
    }
  }
};

class Runner {
 public:
  Runner(EGraph& graph, const Program& program, const RunOptions& options)
      : graph_(graph),
        store_(Store::of(graph)),
        program_(program),
        options_(options),
        schedule_(program, options),
        search_(program, store_.index(), store_.sets()),
        applier_(graph, program, options.context),
        workers_(options.threads) {
    report_.applications.resize(program.rules.size());
  }

  RunReport run() {
    store_.rebuild(graph_, workers_);
    std::optional<StopReason> stop;
    for (;;) {
      const std::uint64_t changes_before = store_.changes();
      const bool reached = options_.until && options_.until(graph_);
      store_.rebuild(graph_, workers_);
      if (stop == StopReason::saturated && store_.changes() != changes_before) stop.reset();
      if (reached) stop = StopReason::goal;
      if (!stop && report_.iterations.size() >= options_.limits.iterations) stop = StopReason::iteration_limit;
      if (stop) break;
      stop = iterate();
    }
    report_.stop = *stop;
    return std::move(report_);
  }

 private:
  std::optional<StopReason> iterate() {
    if (const auto stop = any_limit()) return stop;
    const std::uint64_t changes_before = store_.changes();
    report_.iterations.emplace_back();
    schedule_.begin_iteration();
    search_.prepare(schedule_.catching_up() ? ClassOrder::oldest_first : ClassOrder::youngest_first);
    store_.age();
    const std::optional<StopReason> stop = run_waves();
    store_.rebuild(graph_, workers_);
    report_.iterations.back().nodes = graph_.node_count();
    report_.iterations.back().classes = graph_.class_count();
    if (stop || store_.changes() != changes_before || schedule_.wake_all()) return stop;
    return StopReason::saturated;
  }

  std::span<Lane> start_lanes() {
    const std::size_t count = std::clamp<std::size_t>(graph_.node_count() / rows_per_lane, 1, max_lanes);
    while (lanes_.size() < count) lanes_.push_back({Matcher(search_), MatchFilter(program_, store_)});
    for (std::uint32_t lane = 0; lane < count; ++lane) {
      lanes_[lane].matcher.start(lane, static_cast<std::uint32_t>(count));
    }
    return {lanes_.data(), count};
  }

  std::optional<StopReason> run_waves() {
    const std::span<Lane> lanes = start_lanes();
    applied_since_flatten_ = applied_since_repair_ = 0;
    for (;;) {
      search_.demand(schedule_.demands());
      const std::size_t budget = std::min(work_per_wave - 1, (options_.limits.matches - matches_) / lanes.size()) + 1;
      workers_.for_each(lanes.size(), [&](std::size_t lane) { lanes[lane].advance(budget); });
      for (Lane& lane : lanes) {
        matches_ += lane.matches;
        report_.iterations.back().matches += lane.matches;
        if (const auto stop = apply(lane.kept)) return stop;
      }
      if (std::ranges::all_of(lanes, [](const Lane& lane) { return lane.matcher.done(); })) return std::nullopt;
      if (const auto stop = any_limit()) return stop;
      tidy();
    }
  }

  /// Matches slip through the filter, and add duplicates, while the table and the union-find lag behind the merges.
  /// Each is brought up to date once the matches applied have cost about as much as doing so.
  void tidy() {
    if (store_.pending_merges() == 0) return;
    if (applied_since_repair_ * 3 > store_.table().size() * 2) {
      store_.repair(workers_);
      applied_since_flatten_ = applied_since_repair_ = 0;
    } else if (applied_since_flatten_ * ids_per_application > graph_.id_bound()) {
      store_.flatten();
      applied_since_flatten_ = 0;
    }
  }

  /// A large table misses the cache, so two cursors run ahead of the match being applied: the first prefetches, and
  /// the second builds the inner nodes of right sides.
  std::optional<StopReason> apply(Batch& batch) {
    applied_since_flatten_ += batch.matches();
    applied_since_repair_ += batch.matches();
    const std::span<const Batch::Run> runs = batch.runs();
    const std::size_t lead = store_.table().size() > cached_rows ? runs_ahead : 0;
    for (std::size_t at = 0; at < runs.size() + (2 * lead); ++at) {
      if (lead != 0 && at < runs.size()) applier_.prefetch(batch, runs[at]);
      if (lead != 0 && at >= lead && at - lead < runs.size() && will_apply(runs[at - lead])) {
        applier_.build_inner_nodes(batch, runs[at - lead]);
      }
      if (at < 2 * lead) continue;
      if (const auto stop = apply(batch, runs[at - (2 * lead)])) return stop;
    }
    return std::nullopt;
  }

  /// Whether nothing stands in the way of a run at present.
  bool will_apply(const Batch::Run& run) const {
    const std::size_t nodes = run.count * program_.actions[run.rule].builds.size();
    return schedule_.demands()[run.rule] != Demand::none && !size_limit(nodes) &&
           store_.table().size() + nodes < options_.limits.nodes;
  }

  std::optional<StopReason> apply(const Batch& batch, const Batch::Run& run) {
    const Action& action = program_.actions[run.rule];
    for (std::uint32_t match = 0; match < run.count && schedule_.demands()[run.rule] != Demand::none; ++match) {
      if (const auto stop = size_limit(action.builds.size())) return stop;
      if (action.has_callback && ++callbacks_ % callbacks_per_clock_reading == 0) {
        if (const auto stop = outside_request()) return stop;
      }
      if (!applier_.apply(batch, run, match)) continue;
      schedule_.count_application(run.rule);
      ++report_.applications[run.rule];
      ++report_.iterations.back().applications;
    }
    return std::nullopt;
  }

  /// Whether there is no room for an action that adds up to `nodes`.
  std::optional<StopReason> size_limit(std::size_t nodes) const {
    const Table& table = store_.table();
    if (table.size() >= options_.limits.nodes) return StopReason::node_limit;
    if (options_.limits.memory == unlimited) return std::nullopt;
    // The rebuild at the end has to index the rows that are new, and copy the children of wide ones.
    const std::size_t unindexed = table.size() - std::min(table.size(), store_.index().rows().size());
    const std::size_t for_index = 2 * ((unindexed * sizeof(Row)) + bytes_of(table.pool()));
    const std::size_t needed = store_.memory() + table.growth(nodes) + for_index;
    return needed > options_.limits.memory ? std::optional(StopReason::memory_limit) : std::nullopt;
  }

  std::optional<StopReason> outside_request() const {
    if (options_.stop.interrupted()) return StopReason::interrupted;
    return options_.stop.timed_out() ? std::optional(StopReason::time_limit) : std::nullopt;
  }

  std::optional<StopReason> any_limit() const {
    if (matches_ >= options_.limits.matches) return StopReason::match_limit;
    return outside_request();
  }

  EGraph& graph_;
  Store& store_;
  const Program& program_;
  const RunOptions& options_;
  Schedule schedule_;
  MatchContext search_;
  Applier applier_;
  ThreadPool workers_;
  std::vector<Lane> lanes_;
  std::size_t matches_ = 0;
  std::size_t callbacks_ = 0;
  std::size_t applied_since_flatten_ = 0;
  std::size_t applied_since_repair_ = 0;
  RunReport report_;
};

}  // namespace

std::string_view to_string(StopReason reason) {
  switch (reason) {
    case StopReason::saturated: return "saturated";
    case StopReason::iteration_limit: return "iteration-limit";
    case StopReason::node_limit: return "node-limit";
    case StopReason::memory_limit: return "memory-limit";
    case StopReason::match_limit: return "match-limit";
    case StopReason::time_limit: return "time-limit";
    case StopReason::interrupted: return "interrupted";
    case StopReason::goal: return "goal";
  }
  return {};
}

RunReport saturate(EGraph& graph, const RuleSet& rules, const RunOptions& options) {
  return Runner(graph, program_of(rules), options).run();
}

}  // namespace tautomer::egraph
