#include "tautomer/synth/synthesize.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "buckets.hpp"
#include "checkpoint.hpp"
#include "enumerate.hpp"
#include "judge.hpp"
#include "naming.hpp"
#include "parallel.hpp"
#include "ranks.hpp"
#include "tautomer/rewrite/rule_file.hpp"

namespace tautomer::synth {
namespace {

using Clock = std::chrono::steady_clock;
using Outcome = Judgement::Outcome;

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

/// The peak bytes of one rank, if the next level has `planned` candidates and levels go on growing by `growth`. The
/// bytes for each item are set a little above what the default workload takes at size 4.
double estimate_memory(const Bank& bank, double planned, double growth, std::size_t ranks) {
  constexpr double base = 64 << 20;
  constexpr double per_last_candidate = 104;
  constexpr double per_banked_candidate = 256;
  constexpr double per_move = 2048;
  constexpr double move_growth = 4;
  const auto levels_left = static_cast<double>(bank.workload().max_ops - bank.level_count());
  const double last = planned * std::pow(growth, levels_left);
  const double moves = static_cast<double>(bank.moves().size()) * std::pow(std::min(growth, move_growth), levels_left);
  return base + last * (per_last_candidate / static_cast<double>(ranks) + per_banked_candidate / growth) +
         moves * per_move;
}

/// Every rank runs the same steps on the same rules, and holds only its share of the level's candidates.
class Search {
 public:
  Search(std::span<const Workload> workloads, const Options& options, Cluster& cluster)
      : workloads_(workloads), options_(options), cluster_(cluster), operators_(operators_of(workloads)) {}

  Synthesis run() {
    for (const Workload& workload : workloads_) {
      Bank bank(workload);
      lemmas_.clear();
      for (std::size_t ops = 1; ops <= workload.max_ops && result_.finished; ++ops) run_level(bank, ops);
    }
    heading_ = "all workloads";
    minimize(0);
    result_.rules.assign(known_.rules().begin(), known_.rules().end());
    shorten_names(result_.rules);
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

  void run_level(Bank& bank, std::size_t ops) {
    const Workload& workload = bank.workload();
    const Clock::time_point start = Clock::now();
    heading_ = fmt::format("{}, size {}", workload.name, ops);
    signature_ = level_signature(signature_, workload, ops);
    if (!proceed("finding attributes")) return;

    const bool is_last = ops == workload.max_ops;
    std::optional<LevelResult> level = resume(is_last);
    const std::uint64_t planned = level && is_last ? 0 : plan_level(bank);
    check_memory(bank, planned);
    if (level) {
      known_.add(level->rules, workload.redundancy);
      known_.compile();
    } else {
      level = search_level(bank, planned, is_last);
      if (result_.finished && !options_.checkpoint.empty() && cluster_.rank() == 0) {
        save_level(options_.checkpoint, signature_, *level);
      }
    }
    std::ranges::copy(level->lemmas, std::back_inserter(lemmas_));
    if (result_.finished && !is_last) bank.add_level(std::move(*level->candidates));

    Level& statistics = result_.levels.emplace_back(level->statistics);
    statistics.workload = workload.name;
    statistics.ops = ops;
    statistics.rules = level->rules.size();
    statistics.seconds = seconds_since(start);
  }

  std::optional<LevelResult> resume(bool is_last) {
    if (options_.checkpoint.empty()) return std::nullopt;
    std::optional<LevelResult> level = load_level(options_.checkpoint, signature_, operators_);
    const bool is_usable = level && (is_last || level->candidates);
    return sum_over(cluster_, is_usable ? 1 : 0) == cluster_.size() ? std::move(level) : std::nullopt;
  }

  void check_memory(const Bank& bank, std::uint64_t planned) const {
    // The growth of the first levels says little about that of later ones.
    constexpr std::size_t first_telling_level = 3;
    const std::size_t ops = bank.level_count();
    if (!options_.memory_limit || planned == 0 || ops < std::min(first_telling_level, bank.workload().max_ops)) return;
    const auto before = static_cast<double>(ops == 1 ? 1 : result_.levels.back().candidates);
    const double growth = std::max(static_cast<double>(planned) / std::max(before, 1.0), 1.0);
    const double bytes = estimate_memory(bank, static_cast<double>(planned), growth, cluster_.size());
    if (bytes <= static_cast<double>(*options_.memory_limit)) return;
    throw Error(fmt::format(
        "the search of size {} would need about {:.0f} MiB{}, and the memory limit is {} MiB; search fewer operators "
        "or smaller terms, or use more ranks",
        bank.workload().max_ops, std::ldexp(bytes, -20), cluster_.size() > 1 ? " a rank" : "",
        *options_.memory_limit >> 20U));
  }

  LevelResult search_level(const Bank& bank, std::uint64_t planned, bool is_last) {
    const Clock::time_point start = Clock::now();
    std::vector<Candidate> candidates = enumerate_level(bank, planned, cluster_, [&](double done) {
      return proceed(fmt::format("{:.0f}% of {} candidates", 100 * done, planned));
    });
    LevelResult level{.statistics = {.candidates = planned, .enumeration_seconds = seconds_since(start)}};
    if (!proceed(fmt::format("sifting {} candidates", planned))) return level;
    Buckets buckets(bank, std::move(candidates), Sieve(bank, known_.rules(), lemmas_), options_.stop);
    level.statistics.classes = sum_over(cluster_, buckets.new_fingerprints());

    const std::size_t first_rule = known_.rules().size();
    for (;;) {
      const std::uint64_t open = sum_over(cluster_, buckets.conjectures().size());
      const std::string status = fmt::format("{} rules, {} classes left to explain", known_.rules().size(), open);
      if (!proceed(status) || open == 0) break;
      const std::vector<Conjecture> offered = all_gather(cluster_, choose_batch(buckets.conjectures(), open));
      settle(bank, choose_batch({offered.begin(), offered.end()}, open), buckets, level);
    }
    minimize(first_rule);
    std::ranges::copy(known_.rules().subspan(first_rule), std::back_inserter(level.rules));
    if (!is_last && result_.finished) level.candidates = all_gather(cluster_, buckets.take_candidates());
    return level;
  }

  void settle(const Bank& bank, std::span<const Conjecture> batch, Buckets& buckets, LevelResult& level) {
    const std::size_t first_rule = known_.rules().size();
    const std::size_t first_lemma = level.lemmas.size();
    const std::vector<Judgement> judgements = judge_batch(bank, batch);
    rewrite::RuleSet found;
    for (std::size_t index = 0; index < batch.size(); ++index) {
      const auto& [outcome, rules] = judgements[index];
      buckets.settle(batch[index], outcome != Outcome::refuted);
      std::ranges::copy(rules, std::back_inserter(found));
      if (outcome != Outcome::refuted && rules.empty()) level.lemmas.push_back({batch[index].left, batch[index].right});
      level.statistics.refuted += outcome == Outcome::refuted ? 1 : 0;
      level.statistics.abandoned += outcome == Outcome::abandoned ? 1 : 0;
    }
    level.statistics.conjectures += batch.size();
    known_.add(found, bank.workload().redundancy);
    parallel_invoke(
        [&] { known_.compile(); },
        [&] {
          buckets.apply(Sieve(bank, known_.rules().subspan(first_rule), std::span(level.lemmas).subspan(first_lemma)));
        });
  }

  /// Ranks take turns at the conjectures. Rules always travel as text, so that one process sees what several would.
  std::vector<Judgement> judge_batch(const Bank& bank, std::span<const Conjecture> batch) {
    const std::size_t ranks = cluster_.size();
    std::vector<std::string> texts((batch.size() + ranks - 1 - cluster_.rank()) / ranks);
    parallel_for(texts.size(), [&](std::size_t turn) {
      const Conjecture& conjecture = batch[turn * ranks + cluster_.rank()];
      const Judgement judgement = judge(bank.identity(conjecture.left, conjecture.right), known_, bank.workload());
      texts[turn] = static_cast<char>('0' + static_cast<int>(judgement.outcome));
      if (!judgement.rules.empty()) texts[turn] += rewrite::write_rules_json(judgement.rules);
    });
    std::string joined;
    for (const std::string& text : texts) joined += text + '\0';

    const std::vector<std::string> received = all_gather(cluster_, joined);
    std::vector<std::string_view> unread(received.begin(), received.end());
    std::vector<std::string_view> messages;
    for (std::size_t index = 0; index < batch.size(); ++index) {
      std::string_view& rest = unread[index % ranks];
      messages.push_back(rest.substr(0, rest.find('\0')));
      rest.remove_prefix(messages.back().size() + 1);
    }
    std::vector<Judgement> judgements(batch.size());
    parallel_for(batch.size(), [&](std::size_t index) {
      const std::string_view rules = messages[index].substr(1);
      judgements[index].outcome = static_cast<Outcome>(messages[index][0] - '0');
      if (!rules.empty()) judgements[index].rules = rewrite::parse_rules_json(rules, "new rules", operators_);
    });
    return judgements;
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
  Search search(workloads, options, options.cluster != nullptr ? *options.cluster : *alone);
  Synthesis result;
  with_threads(options.threads, [&] { result = search.run(); });
  return result;
}

}  // namespace tautomer::synth
