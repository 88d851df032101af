// An iteration runs in waves. In each, every lane searches on for a fixed amount of work and sifts what it finds,
// which only reads the e-graph; then the matches that are left are applied: those of plain rules together, and the
// others one by one. The lanes depend on the e-graph's size alone, so threads change nothing but the speed, and no list
// of matches ever outgrows a wave.
#include "tautomer/egraph/runner.hpp"

#include <algorithm>
#include <optional>

#include "applier.hpp"
#include "bulk_applier.hpp"
#include "match_filter.hpp"
#include "matcher.hpp"
#include "schedule.hpp"
#include "schedulers.hpp"
#include "store.hpp"
#include "tautomer/support/parallel.hpp"

namespace tautomer::egraph {

namespace {

constexpr std::size_t max_lanes = 16;
constexpr std::size_t blocks_per_lane = 32;
/// In the matcher's units of work. The cache lines that a batch asks for fit the second-level cache.
constexpr std::size_t work_per_batch = 1536;
constexpr std::size_t work_per_wave = 2 * work_per_batch;
/// Shortening this many paths takes a fraction of the time of applying one match.
constexpr std::size_t paths_per_application = 4;

constexpr int repairs_at_limit = 8;
constexpr std::size_t callbacks_per_clock_reading = 16;

/// Aligned so that threads share no cache line.
struct alignas(64) Lane {
  Matcher matcher;
  MatchFilter filter;
  Batch found;
  Batch kept;
  Requests requests;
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
        built_in_(make_scheduler(options, program.rules.size())),
        scheduler_(options.own_scheduler != nullptr ? *options.own_scheduler : *built_in_),
        schedule_(program, scheduler_),
        search_(program, store_.index(), store_.sets()),
        workers_(options.threads),
        applier_(graph, program, options),
        bulk_applier_(store_, workers_,
                      [this](std::uint32_t rule, std::size_t count) { count_applications(rule, count); }),
        in_bulk_(program.rules.size()) {
    report_.applications.resize(program.rules.size());
  }

  RunReport run() {
    store_.rebuild(graph_, workers_);
    std::optional<StopReason> stop;
    for (;;) {
      const std::uint64_t changes_before = store_.changes();
      const bool reached = options_.until && options_.until(graph_);
      store_.rebuild(graph_, workers_);
      const bool is_idle = stop == StopReason::saturated || stop == StopReason::scheduler;
      if (is_idle && store_.changes() != changes_before) stop.reset();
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
    const std::size_t iteration = report_.iterations.size();
    report_.iterations.emplace_back();

    schedule_.begin_iteration(iteration);
    store_.age();
    std::optional<StopReason> stop = count_matches();
    if (!stop) stop = run_waves();
    store_.rebuild(graph_, workers_);
    report_.iterations.back().nodes = graph_.node_count();
    report_.iterations.back().classes = graph_.class_count();
    if (stop || store_.changes() != changes_before) return stop;
    if (!schedule_.holds_back()) return StopReason::saturated;
    return scheduler_.can_stop(iteration) ? std::optional(StopReason::scheduler) : std::nullopt;
  }

  /// Stops the rules that have more matches than their quota.
  std::optional<StopReason> count_matches() {
    if (!schedule_.limits_matches()) return std::nullopt;
    std::vector<Demand> counted(program_.rules.size(), Demand::none);
    for (std::size_t rule = 0; rule < counted.size(); ++rule) {
      if (schedule_.demands()[rule] != Demand::none && schedule_.left(rule).matches != unlimited)
        counted[rule] = Demand::all;
    }

    search_.prepare(ClassOrder::oldest_first);
    for (const std::span<Lane> lanes = start_lanes(); !are_done(lanes);) {
      if (const auto stop = outside_request()) return stop;
      search_.demand(counted);
      workers_.for_each(lanes.size(), [&](std::size_t lane) {
        lanes[lane].found.clear();
        lanes[lane].matcher.advance(lanes[lane].found, work_per_batch);
      });
      for (const Lane& lane : lanes) {
        for (const Batch::Run& run : lane.found.runs()) {
          if (counted[run.rule] != Demand::none) schedule_.count_matches(run.rule, run.count);
          if (schedule_.demands()[run.rule] == Demand::none) counted[run.rule] = Demand::none;
        }
      }
    }
    return std::nullopt;
  }

  static bool are_done(std::span<const Lane> lanes) {
    return std::ranges::all_of(lanes, [](const Lane& lane) { return lane.matcher.done(); });
  }

  std::span<Lane> start_lanes() {
    const std::size_t count = std::clamp<std::size_t>(search_.blocks.size() / blocks_per_lane, 1, max_lanes);
    while (lanes_.size() < count) lanes_.push_back({Matcher(search_), MatchFilter(program_, store_)});
    for (std::uint32_t lane = 0; lane < count; ++lane) {
      lanes_[lane].matcher.start(lane, static_cast<std::uint32_t>(count));
    }
    return {lanes_.data(), count};
  }

  std::optional<StopReason> run_waves() {
    const bool wants_old_matches = std::ranges::find(schedule_.demands(), Demand::all) != schedule_.demands().end();
    search_.prepare(
        schedule_.may_cut_off() ? ClassOrder::oldest_first : ClassOrder::youngest_first,
        program_.height && !wants_old_matches ? store_.rows_near_fresh(*program_.height, workers_) : std::nullopt);
    store_.refresh_table(workers_);
    const std::span<Lane> lanes = start_lanes();
    const std::size_t rows_before = store_.row_count();
    applied_since_shortening_ = applied_since_repair_ = 0;
    for (;;) {
      search_.demand(schedule_.demands());
      const std::size_t budget = std::min(work_per_wave - 1, (options_.limits.matches - matches_) / lanes.size()) + 1;
      choose_for_bulk(lanes.size() * budget);
      workers_.for_each(lanes.size(), [&](std::size_t lane) {
        lanes[lane].advance(budget);
        lanes[lane].requests.draw_up(lanes[lane].kept, program_, in_bulk_);
      });
      if (const auto stop = apply(lanes)) return stop;
      if (are_done(lanes)) return std::nullopt;
      if (const auto stop = any_limit()) return stop;
      tidy();
      anticipate_growth(lanes, rows_before);
    }
  }

  /// When the table is about to grow, it grows at once to what the iteration looks like needing.
  void anticipate_growth(std::span<const Lane> lanes, std::size_t rows_before) {
    constexpr std::size_t most_growth = 4;
    const std::size_t rows = store_.row_count();
    if (rows <= rows_before || options_.limits.memory != unlimited || store_.table().has_room(rows / 4)) return;
    // Where most matches are satisfied already, the new rows are mostly duplicates, and stop coming early.
    if (report_.iterations.back().applications * 4 < report_.iterations.back().matches) return;
    std::size_t blocks_done = 0;
    for (const Lane& lane : lanes) blocks_done += lane.matcher.blocks_begun();
    const std::size_t expected = rows_before + ((rows - rows_before) * search_.blocks.size() / blocks_done);
    store_.expect(std::min({expected, most_growth * rows, options_.limits.nodes}), workers_);
  }

  /// A plain rule is applied in bulk if a wave of this much work cannot use up its quota.
  void choose_for_bulk(std::size_t work) {
    if (store_.history() != nullptr) return;
    for (const std::uint32_t rule : program_.plain_rules)
      in_bulk_[rule] = schedule_.left(rule).applications > work + (max_lanes * Batch::longest_run);
  }

  /// Matches slip through the filter, and add duplicates, while the table and the union-find lag behind the merges.
  /// Each is brought up to date once the matches applied have cost about as much as doing so.
  void tidy() {
    if (store_.pending_merges() == 0) return;
    if (applied_since_repair_ > store_.row_count()) {
      store_.repair(workers_);
      store_.shorten_paths();
      applied_since_shortening_ = applied_since_repair_ = 0;
    } else if (applied_since_shortening_ * paths_per_application > store_.recent_merges()) {
      store_.shorten_paths();
      applied_since_shortening_ = 0;
    }
  }

  std::optional<StopReason> apply(std::span<Lane> lanes) {
    std::vector<Requests*> requests;
    std::size_t nodes = 0;
    for (Lane& lane : lanes) {
      matches_ += lane.matches;
      report_.iterations.back().matches += lane.matches;
      applied_since_shortening_ += lane.kept.matches();
      applied_since_repair_ += lane.kept.matches();
      nodes += requests.emplace_back(&lane.requests)->node_count();
    }
    // Near a limit the matches go one by one, so that the run ends right at it.
    const bool has_room = store_.row_count() + nodes < options_.limits.nodes && !size_limit(nodes);
    if (has_room) bulk_applier_.apply(requests);
    for (const Lane& lane : lanes) {
      for (const Batch::Run& run : lane.kept.runs()) {
        if (has_room && in_bulk_[run.rule]) continue;
        if (const auto stop = apply(lane.kept, run)) return stop;
      }
    }
    return std::nullopt;
  }

  void count_applications(std::uint32_t rule, std::size_t count) {
    schedule_.count_applications(rule, count);
    report_.applications[rule] += count;
    report_.iterations.back().applications += count;
  }

  std::optional<StopReason> apply(const Batch& batch, const Batch::Run& run) {
    const Action& action = program_.actions[run.rule];
    for (std::uint32_t match = 0; match < run.count && schedule_.demands()[run.rule] != Demand::none; ++match) {
      if (store_.row_count() >= options_.limits.nodes) drop_duplicates();
      if (const auto stop = size_limit(action.builds.size())) return stop;
      if (action.has_callback && ++callbacks_ % callbacks_per_clock_reading == 0) {
        if (const auto stop = outside_request()) return stop;
      }
      if (applier_.apply(batch, run, match)) count_applications(run.rule, 1);
    }
    return std::nullopt;
  }

  /// Duplicates should not end a run. It goes on if a fair part of the rows were, so that this is seldom done.
  void drop_duplicates() {
    const std::size_t before = store_.row_count();
    if (is_full_) return;
    for (int repairs = 0; repairs < repairs_at_limit && store_.pending_merges() != 0; ++repairs)
      store_.repair(workers_);
    is_full_ = (before - store_.row_count()) * 32 < before;
  }

  /// Whether there is no room for an action that adds up to `nodes`.
  std::optional<StopReason> size_limit(std::size_t nodes) const {
    if (store_.row_count() >= options_.limits.nodes) return StopReason::node_limit;
    if (options_.limits.memory == unlimited) return std::nullopt;
    return store_.peak_memory(nodes) > options_.limits.memory ? std::optional(StopReason::memory_limit) : std::nullopt;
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
  std::unique_ptr<RuleScheduler> built_in_;
  RuleScheduler& scheduler_;
  Schedule schedule_;
  MatchContext search_;
  ThreadPool workers_;
  Applier applier_;
  BulkApplier bulk_applier_;
  /// By rule, for the present wave.
  std::vector<bool> in_bulk_;
  std::vector<Lane> lanes_;
  std::size_t matches_ = 0;
  std::size_t callbacks_ = 0;
  std::size_t applied_since_shortening_ = 0;
  std::size_t applied_since_repair_ = 0;
  bool is_full_ = false;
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
    case StopReason::scheduler: return "scheduler";
  }
  return {};
}

RunReport saturate(EGraph& graph, const RuleSet& rules, const RunOptions& options) {
  return Runner(graph, program_of(rules), options).run();
}

}  // namespace tautomer::egraph
