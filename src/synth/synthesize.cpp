#include "tautomer/synth/synthesize.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "buckets.hpp"
#include "checkpoint.hpp"
#include "conjecture.hpp"
#include "enumerate.hpp"
#include "exchange.hpp"
#include "identities.hpp"
#include "memory_estimate.hpp"
#include "naming.hpp"
#include "ranks.hpp"
#include "several_outputs.hpp"
#include "tautomer/support/parallel.hpp"

namespace tautomer::synth {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

ir::OperatorTable operators_of(std::span<const Workload> workloads) {
  ir::OperatorTable table = ir::builtin_operators();
  for (const Workload& workload : workloads) {
    for (const ir::Operator* op : workload.operators) {
      if (table.find(op->name) != op) table.add(*op);
    }
  }
  return table;
}

/// Every rank runs the same steps on the same rules, and holds only its share of the level's candidates.
class Synthesizer {
 public:
  Synthesizer(std::span<const Workload> workloads, const Options& options, Cluster& cluster)
      : workloads_(workloads), options_(options), cluster_(cluster), operators_(operators_of(workloads)) {}

  Synthesis run() {
    for (const Workload& workload : workloads_) {
      TermStore store(workload);
      lemmas_.clear();
      for (std::size_t ops = 1; ops <= workload.max_ops && result_.finished; ++ops) run_level(store, ops);
      if (result_.finished && workload.outputs > 1) join_outputs(store);
    }
    heading_ = "all workloads";
    minimize(0);
    result_.rules.assign(known_.rules().begin(), known_.rules().end());
    assign_names(result_.rules);
    return std::move(result_);
  }

 private:
  /// Shows the status, and says whether to go on. All ranks stop together.
  bool proceed(const std::string& status) {
    if (options_.progress) options_.progress(heading_ + ": " + status);
    if (result_.finished && sum_over(cluster_, options_.stop.requested() ? 1 : 0) != 0) result_.finished = false;
    return result_.finished;
  }

  void minimize(std::size_t first_rule) {
    known_.minimize(first_rule, [&] { return proceed(fmt::format("minimizing {} rules", known_.rules().size())); });
  }

  void run_level(TermStore& store, std::size_t ops) {
    const Workload& workload = store.workload();
    const Clock::time_point start = Clock::now();
    heading_ = fmt::format("{}, size {}", workload.name, ops);
    signature_ = level_signature(signature_, workload, ops);
    if (!proceed("finding attributes")) return;

    // Rules of several outputs are read from the store, which then needs every level.
    const bool is_last = ops == workload.max_ops && workload.outputs == 1;
    std::optional<LevelResult> level = resume(is_last);
    const std::uint64_t planned = level && is_last ? 0 : plan_level(store);
    check_memory(store, planned);
    if (ops == workload.max_ops && !(level && is_last)) warn_of_unused_operators(store);
    if (level) {
      known_.add(level->rules, workload.redundancy);
      known_.compile();
    } else {
      level = search_level(store, planned, is_last);
      if (result_.finished && !options_.checkpoint.empty() && cluster_.rank() == 0) {
        save_level(options_.checkpoint, signature_, *level);
      }
    }
    std::ranges::copy(level->lemmas, std::back_inserter(lemmas_));
    if (result_.finished && !is_last) store.add_level(std::move(*level->candidates));

    Level& statistics = result_.levels.emplace_back(level->statistics);
    statistics.workload = workload.name;
    statistics.ops = ops;
    statistics.rules = level->rules.size();
    statistics.seconds = seconds_since(start);
  }

  void warn_of_unused_operators(const TermStore& store) {
    const Workload& workload = store.workload();
    for (const ir::Operator* op : workload.operators) {
      if (store.grammar().has_production(*op)) continue;
      result_.warnings.push_back(fmt::format("{}: no term has {}, since it fits no operands that can be made of {}",
                                             workload.name, op->name, to_string(workload.variables)));
    }
  }

  /// There are few such rules, so every rank finds them all.
  void join_outputs(const TermStore& store) {
    const std::size_t first_rule = known_.rules().size();
    for (const Identity& identity : joint_identities(store)) {
      if (!proceed("joining outputs")) break;
      known_.add(test_conjecture(identity, known_, store.workload()).rules, store.workload().redundancy);
      known_.compile();
    }
    minimize(first_rule);
    result_.levels.back().rules += known_.rules().size() - first_rule;
  }

  std::optional<LevelResult> resume(bool is_last) {
    if (options_.checkpoint.empty()) return std::nullopt;
    std::optional<LevelResult> level = load_level(options_.checkpoint, signature_, operators_);
    const bool is_usable = level && (is_last || level->candidates);
    return sum_over(cluster_, is_usable ? 1 : 0) == cluster_.size() ? std::move(level) : std::nullopt;
  }

  void check_memory(const TermStore& store, std::uint64_t planned) const {
    // The growth of the first levels says little about that of later ones.
    constexpr std::size_t first_telling_level = 3;
    const std::size_t ops = store.level_count();
    if (!options_.memory_limit || planned == 0 || ops < std::min(first_telling_level, store.workload().max_ops)) return;
    const auto before = static_cast<double>(ops == 1 ? 1 : result_.levels.back().candidates);
    const double growth = std::max(static_cast<double>(planned) / std::max(before, 1.0), 1.0);
    const double bytes = estimate_memory(store, static_cast<double>(planned), growth, cluster_.size());
    if (bytes <= static_cast<double>(*options_.memory_limit)) return;
    throw Error(fmt::format(
        "the search of size {} would need about {:.0f} MiB{}, and the memory limit is {} MiB; search fewer operators "
        "or smaller terms, or use more ranks",
        store.workload().max_ops, std::ldexp(bytes, -20), cluster_.size() > 1 ? " a rank" : "",
        *options_.memory_limit >> 20U));
  }

  LevelResult search_level(const TermStore& store, std::uint64_t planned, bool is_last) {
    const Clock::time_point start = Clock::now();
    std::vector<Candidate> candidates = enumerate_level(store, planned, cluster_, options_.stop, [&](double done) {
      return proceed(fmt::format("{:.0f}% of {} candidates", 100 * done, planned));
    });
    LevelResult level{.statistics = {.candidates = planned, .enumeration_seconds = seconds_since(start)}};
    if (!proceed(fmt::format("explaining {} candidates", planned))) return level;
    Buckets buckets(store, std::move(candidates), sieve_rules(store, 0, lemmas_),
                    static_cast<std::size_t>(std::max(options_.threads, 1)), options_.stop);
    level.statistics.classes = sum_over(cluster_, buckets.new_fingerprints());

    const std::size_t first_rule = known_.rules().size();
    for (;;) {
      const std::uint64_t open = sum_over(cluster_, buckets.conjectures().size());
      const std::string status = fmt::format("{} rules, {} classes left to explain", known_.rules().size(), open);
      if (!proceed(status) || open == 0) break;
      const std::vector<Conjecture> offered = all_gather(cluster_, choose_batch(buckets.conjectures(), open));
      settle(store, choose_batch({offered.begin(), offered.end()}, open), buckets, level);
    }
    minimize(first_rule);
    std::ranges::copy(known_.rules().subspan(first_rule), std::back_inserter(level.rules));
    if (!is_last && result_.finished) level.candidates = all_gather(cluster_, buckets.take_candidates());
    return level;
  }

  void settle(const TermStore& store, std::span<const Conjecture> batch, Buckets& buckets, LevelResult& level) {
    const std::size_t first_rule = known_.rules().size();
    const std::size_t first_lemma = level.lemmas.size();
    const std::vector<ConjectureResult> results =
        test_across_ranks(cluster_, operators_, batch.size(), [&](std::size_t index) {
          return test_conjecture(store.identity(batch[index].left, batch[index].right), known_, store.workload());
        });
    rewrite::RuleSet found;
    for (std::size_t index = 0; index < batch.size(); ++index) {
      const auto& [outcome, rules] = results[index];
      buckets.settle(batch[index], outcome != ConjectureResult::Outcome::refuted);
      std::ranges::copy(rules, std::back_inserter(found));
      if (outcome != ConjectureResult::Outcome::refuted && rules.empty())
        level.lemmas.push_back({batch[index].left, batch[index].right});
      level.statistics.refuted += outcome == ConjectureResult::Outcome::refuted ? 1 : 0;
      level.statistics.abandoned += outcome == ConjectureResult::Outcome::abandoned ? 1 : 0;
    }
    level.statistics.conjectures += batch.size();
    known_.add(found, store.workload().redundancy);
    parallel_for(2, [&](std::size_t task) {
      task == 0 ? known_.compile()
                : buckets.apply(sieve_rules(store, first_rule, std::span(level.lemmas).subspan(first_lemma)));
    });
  }

  rewrite::TensorRules sieve_rules(const TermStore& store, std::size_t first_rule,
                                   std::span<const Lemma> lemmas) const {
    const std::span prepared = known_.prepared().subspan(first_rule);
    rewrite::PreparedRules rules(prepared.begin(), prepared.end());
    for (const auto& [left, right] : lemmas)
      rules.push_back(rewrite::prepare(with_declared_sizes(normalized(store.identity(left, right)))));
    return rewrite::TensorRules(std::move(rules));
  }

  std::span<const Workload> workloads_;
  const Options& options_;
  Cluster& cluster_;
  ir::OperatorTable operators_;
  KnownRules known_;
  /// Of the finished levels of the current workload.
  std::vector<Lemma> lemmas_;
  Synthesis result_;
  std::uint64_t signature_ = 0;
  std::string heading_;
};

}  // namespace

Synthesis synthesize(std::span<const Workload> workloads, const Options& options) {
  std::ranges::for_each(workloads, check_workload);
  if (!options.checkpoint.empty()) make_checkpoint_folder(options.checkpoint);
  const std::unique_ptr<Cluster> alone = single_process();
  Synthesizer search(workloads, options, options.cluster != nullptr ? *options.cluster : *alone);
  Synthesis result;
  ThreadPool(options.threads).run([&] { result = search.run(); });
  return result;
}

}  // namespace tautomer::synth
