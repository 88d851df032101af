#include "tautomer/tune/tune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "proposer.hpp"
#include "tautomer/codegen/source.hpp"
#include "tautomer/loop/text.hpp"
#include "tautomer/support/parallel.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/tune/reference.hpp"

namespace tautomer::tune {
namespace {

/// A candidate is timed for this long, and one that seems to be among the best for longer.
constexpr double glance_seconds = 0.02;
constexpr double close_look_seconds = 0.1;
constexpr double close_share = 1.1;
/// Less than this is no gain that would justify searching on.
constexpr double least_gain = 1.02;
constexpr std::size_t finalists = 3;
/// With no success among this many, the cause is not the schedule.
constexpr std::size_t most_early_failures = 4;
/// A candidate is given up after this many seconds and so many times the best. A GPU's driver compiles within them.
constexpr double spare_seconds = 2;
constexpr double gpu_spare_seconds = 30;
constexpr double first_seconds = 600;
constexpr double slowest_multiple = 20;

ir::SizeValues by_graph_names(const loop::Lowered& lowered, const ir::SizeValues& sizes) {
  ir::SizeValues named;
  for (std::size_t at = 0; at < lowered.sizes.size(); ++at)
    named[lowered.sizes[at]] = sizes.at(lowered.program.sizes[at]);
  return named;
}

/// One search for one program.
class Search {
 public:
  Search(const Options& options, codegen::Stopwatch& stopwatch)
      : options_(options), stopwatch_(stopwatch), pool_(options.builders) {}

  void set_cases(const ir::Graph& graph, const loop::Lowered& lowered, const ir::SizeValues& typical) {
    std::vector<codegen::Case> cases;
    const auto add = [&](const ir::SizeValues& sizes) {
      const Reference& reference = references_.emplace_back(graph, by_graph_names(lowered, sizes));
      cases.push_back({{}, reference.operands(), reference.outputs()});
      for (const std::string& name : lowered.program.sizes) cases.back().sizes.push_back(sizes.at(name));
    };
    add(typical);
    for (const std::int64_t base : {1, 11}) {
      ir::SizeValues small;
      for (std::size_t at = 0; at < lowered.sizes.size(); ++at) {
        const ir::Range range = graph.ranges.of(lowered.sizes[at]);
        const std::int64_t size =
            base == 1 ? std::max<std::int64_t>(range.low, 1) : (range.low + base + (2 * (std::ssize(small) % 3))) | 1;
        small[lowered.program.sizes[at]] = std::min(size, range.high.value_or(size));
      }
      const auto is_met = [&](const ir::Size& need) { return ir::evaluate(need, small) >= 0; };
      try {
        if (small != typical && std::ranges::all_of(lowered.program.requirements, is_met)) add(small);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the graph need not be defined at these.
      }
    }
    stopwatch_.set_cases(std::move(cases));
  }

  /// Returns the fastest.
  const Candidate& run(Proposer& proposer, std::size_t patience) {
    const auto goes_on = [&] {
      return ranked_.empty() ? result.candidates < most_early_failures : idle_ < patience && !options_.stop.requested();
    };
    while (goes_on()) {
      std::vector<Candidate> batch;
      while (batch.size() <
             std::clamp<std::size_t>(ranked_.empty() ? patience : patience - idle_, 1, pool_.threads())) {
        std::optional<Candidate> next = proposer.next(ranked_);
        if (!next) break;
        batch.push_back(std::move(*next));
      }
      if (batch.empty()) break;
      try_all(std::move(batch));
    }
    if (ranked_.empty()) throw Error(result.failures.front());
    if (ranked_.size() > 1 && !options_.stop.interrupted()) time_finalists_again();
    return ranked_.front();
  }

  Tuned result;

 private:
  void try_all(std::vector<Candidate> batch) {
    std::vector<std::string> failures(batch.size());
    const auto start = std::chrono::steady_clock::now();
    pool_.for_each(batch.size(), [&](std::size_t at) {
      try {
        const loop::Program program = finish(batch[at].schedule, parameters_for(options_.machine));
        stopwatch_.build(batch[at].number, codegen::host_source({&program, 1}, options_.machine),
                         ranked_.empty() ? first_seconds : compiling_seconds_);
      } catch (const Error& error) {
        failures[at] = error.what();
      }
    });
    if (ranked_.empty())
      compiling_seconds_ =
          spare_seconds + (5 * std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    for (std::size_t at = 0; at < batch.size(); ++at) {
      ++result.candidates;
      ++idle_;
      if (failures[at].empty()) failures[at] = measure(std::move(batch[at]));
      if (!failures[at].empty()) result.failures.push_back(failures[at]);
    }
    if (options_.progress && !ranked_.empty())
      options_.progress(fmt::format("tuning: {} candidates, the best takes {:.4g} ms", result.candidates,
                                    1e3 * ranked_.front().seconds));
  }

  double time(const Candidate& candidate, double seconds) const {
    const double spare = options_.machine.is_gpu() ? gpu_spare_seconds : spare_seconds;
    return stopwatch_.time(candidate.number, seconds,
                           ranked_.empty() ? first_seconds : spare + (slowest_multiple * ranked_.front().seconds));
  }

  /// Returns why it fails, if it does. Only one that may win is checked, since that can take longer than timing it.
  std::string measure(Candidate candidate) try {
    candidate.seconds = time(candidate, glance_seconds);
    if (!ranked_.empty() && candidate.seconds > close_share * ranked_.front().seconds) return {};
    for (std::size_t at = 0; at < references_.size(); ++at) {
      const std::string how = references_[at].difference(stopwatch_.outputs(at));
      if (!how.empty()) return "the generated code is wrong: " + how;
    }
    if (!ranked_.empty() && !options_.machine.is_gpu())
      candidate.seconds = std::min(candidate.seconds, time(candidate, close_look_seconds));
    if (ranked_.empty() || least_gain * candidate.seconds < ranked_.front().seconds) idle_ = 0;
    const auto place = std::ranges::upper_bound(ranked_, candidate.seconds, {}, &Candidate::seconds);
    ranked_.insert(place, std::move(candidate));
    return {};
  } catch (const Error& error) {
    return error.what();
  }

  /// The machine's speed drifts, so the last word goes to times that were taken side by side.
  void time_finalists_again() {
    ranked_.erase(ranked_.begin() + static_cast<std::ptrdiff_t>(std::min(ranked_.size(), finalists)), ranked_.end());
    std::vector<double> least(ranked_.size(), first_seconds);
    for (std::size_t turn = 0; turn < 2 * least.size(); ++turn) {
      try {
        least[turn % least.size()] =
            std::min(least[turn % least.size()], time(ranked_[turn % least.size()], glance_seconds));
      } catch (const Error& error) {
        result.failures.emplace_back(error.what());
        return;
      }
    }
    for (std::size_t at = 0; at < least.size(); ++at) ranked_[at].seconds = least[at];
    std::ranges::stable_sort(ranked_, {}, &Candidate::seconds);
  }

  const Options& options_;
  codegen::Stopwatch& stopwatch_;
  ThreadPool pool_;
  std::vector<Reference> references_;
  std::vector<Candidate> ranked_;
  /// The candidates since the last gain.
  std::size_t idle_ = 0;
  /// What the compiler is allowed, by how long it took for the first candidates.
  double compiling_seconds_ = 0;
};

}  // namespace

schedule::Parameters parameters_for(const codegen::Machine& machine) {
  schedule::Parameters parameters{.gpu = machine.is_gpu(), .lanes = machine.lanes()};
  // Many GPUs of AMD and Intel have no larger groups.
  if (machine.device == codegen::Device::opencl) parameters.sure_threads = 256;
  return parameters;
}

ir::SizeValues typical_sizes(const ir::Graph& graph, const loop::Lowered& lowered, const ir::SizeValues& given) {
  constexpr std::int64_t usual = 64;
  ir::SizeValues sizes;
  for (std::size_t at = 0; at < lowered.sizes.size(); ++at) {
    const ir::Range range = graph.ranges.of(lowered.sizes[at]);
    const auto found = given.find(lowered.sizes[at]);
    sizes[lowered.program.sizes[at]] =
        found != given.end() ? found->second : std::max(range.low, std::min(usual, range.high.value_or(usual)));
  }
  return sizes;
}

Tuned Tuner::tune(const ir::Graph& graph, const loop::Lowered& lowered, const ir::SizeValues& typical,
                  std::size_t patience) {
  const codegen::Machine& machine = options_.machine;
  const std::vector<std::string> rules =
      options_.rules.empty() ? schedule::default_rules(machine.is_gpu()) : options_.rules;
  std::string task = fmt::format("{}{} {} {} {}", to_string(lowered.program),
                                 codegen::device_names.at(static_cast<std::size_t>(machine.device)), machine.lanes(),
                                 machine.is_gpu() ? 0 : options_.threads, fmt::join(rules, " "));
  for (const auto& [name, size] : typical) task += fmt::format(" {}={}", name, size);
  const std::string key = digest_of(task);

  schedule::Schedule chosen(lowered.program, typical);
  Tuned result;
  if (!records_.contains(key)) {
    Proposer proposer(chosen, rules, machine);
    if (!stopwatch_) stopwatch_ = std::make_unique<codegen::Stopwatch>(machine, options_.threads);
    Search search(options_, *stopwatch_);
    search.set_cases(graph, lowered, typical);
    const Candidate& best = search.run(proposer, patience);
    records_[key] = {without_unused_queries(best.schedule.trace()), best.seconds};
    result = std::move(search.result);
  }
  at_place("the tuning record " + key, [&] { chosen.replay(records_.at(key).trace); });
  result.program = finish(chosen, parameters_for(machine));
  result.seconds = records_.at(key).seconds;
  return result;
}

}  // namespace tautomer::tune
