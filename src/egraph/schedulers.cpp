#include "schedulers.hpp"

#include <algorithm>
#include <vector>

namespace tautomer::egraph {
namespace {

class SimpleScheduler : public RuleScheduler {
 public:
  Quota quota(std::size_t /*iteration*/, std::size_t /*rule*/) override { return {}; }
};

/// A rule's limit and the length of its next rest, which double whenever it exceeds the limit.
struct Standing {
  std::size_t limit;
  std::size_t rest;
  /// The first iteration after its rest.
  std::size_t back_at = 0;

  void rest_from(std::size_t iteration) {
    const auto doubled = [](std::size_t value) { return std::min(value, unlimited / 2) * 2; };
    back_at = iteration + std::min(rest, unlimited - iteration);
    limit = doubled(limit);
    rest = doubled(rest);
  }
};

constexpr Quota resting{.applications = 0};

class BackoffScheduler : public RuleScheduler {
 public:
  BackoffScheduler(const Backoff& backoff, std::size_t rules)
      : rules_(rules, {std::max<std::size_t>(backoff.applications, 1), backoff.iterations}) {}

  Quota quota(std::size_t iteration, std::size_t rule) override {
    return iteration < rules_[rule].back_at ? resting : Quota{.applications = rules_[rule].limit};
  }
  void exceeded(std::size_t iteration, std::size_t rule) override { rules_[rule].rest_from(iteration + 1); }
  bool can_stop(std::size_t /*iteration*/) override {
    for (Standing& rule : rules_) rule.back_at = 0;
    return false;
  }

 private:
  std::vector<Standing> rules_;
};

class EggScheduler : public RuleScheduler {
 public:
  EggScheduler(const Backoff& backoff, std::size_t rules) : rules_(rules, {backoff.applications, backoff.iterations}) {}

  Quota quota(std::size_t iteration, std::size_t rule) override {
    return iteration < rules_[rule].back_at ? resting : Quota{.matches = rules_[rule].limit};
  }
  void exceeded(std::size_t iteration, std::size_t rule) override { rules_[rule].rest_from(iteration); }
  /// Shortens all rests by as much as ends the first.
  bool can_stop(std::size_t iteration) override {
    std::size_t shortest = unlimited;
    for (const Standing& rule : rules_) {
      if (rule.back_at > iteration) shortest = std::min(shortest, rule.back_at - iteration);
    }
    for (Standing& rule : rules_) {
      if (rule.back_at > iteration) rule.back_at -= shortest;
    }
    return shortest == unlimited;
  }

 private:
  std::vector<Standing> rules_;
};

}  // namespace

std::optional<Scheduler> scheduler_named(std::string_view name) {
  if (name == "simple") return Scheduler::simple;
  if (name == "backoff") return Scheduler::backoff;
  return name == "egg" ? std::optional(Scheduler::egg) : std::nullopt;
}

std::unique_ptr<RuleScheduler> make_scheduler(const RunOptions& options, std::size_t rules) {
  switch (options.scheduler) {
    case Scheduler::simple: break;
    case Scheduler::backoff: return std::make_unique<BackoffScheduler>(options.backoff, rules);
    case Scheduler::egg: return std::make_unique<EggScheduler>(options.backoff, rules);
  }
  return std::make_unique<SimpleScheduler>();
}

}  // namespace tautomer::egraph
