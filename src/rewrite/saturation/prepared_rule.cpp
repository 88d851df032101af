#include "prepared_rule.hpp"

#include <algorithm>

#include "rule_traits.hpp"

namespace tautomer::rewrite {
namespace {

/// Counts through all lists of ranks up to `highest`; false after the last.
bool next_ranks(std::vector<std::size_t>& ranks, const std::vector<std::size_t>& highest) {
  for (std::size_t star = 0; star < ranks.size(); ++star) {
    if (ranks[star]++ < highest[star]) return true;
    ranks[star] = 0;
  }
  return false;
}

bool ranks_fit(const Skeleton& skeleton, std::span<const std::uint32_t> ranks,
               std::span<const std::size_t> star_ranks) {
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const std::optional<Skeleton::Rank>& declared = skeleton.ranks[i];
    if (!declared) continue;
    std::size_t rank = declared->fixed;
    for (const std::size_t star : declared->stars) rank += star_ranks[star];
    if (rank != ranks[i]) return false;
  }
  return true;
}

}  // namespace

PreparedRule::PreparedRule(Identity identity, Usage usage)
    : identity_(std::move(identity)),
      usage_(usage),
      star_count_(starred_names(identity_.shapes).size()),
      skeletons_{skeleton_of(identity_, false), usage.is_one_way ? std::nullopt : skeleton_of(identity_, true)} {}

bool PreparedRule::is_pointwise() const {
  const std::scoped_lock lock(mutex_);
  try {
    if (!pointwise_)
      pointwise_ = rewrite::is_pointwise(instantiate(identity_, std::vector<std::size_t>(star_count_, 1)));
  } catch (const Error&) {
    pointwise_ = false;
  }
  return *pointwise_;
}

Risk PreparedRule::risk(bool reversed) const {
  const std::scoped_lock lock(mutex_);
  std::optional<Risk>& risk = risks_[reversed ? 1 : 0];
  if (!risk) risk = risk_of(reversed ? rewrite::reversed(identity_) : identity_);
  return *risk;
}

const DirectedRule* PreparedRule::directed(const RuleChoice& choice) const {
  const bool pointwise = is_pointwise();
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = instances_.try_emplace(choice);
  if (!is_new) return entry->second.get();
  try {
    auto made = std::make_unique<const DirectedRule>(identity_, choice, *skeleton(choice.reversed), pointwise);
    if (made->is_usable()) entry->second = std::move(made);
  } catch (const Error&) {
    return nullptr;
  }
  return entry->second.get();
}

std::vector<const DirectedRule*> PreparedRule::at_ranks(bool reversed, std::span<const std::uint32_t> ranks) const {
  std::vector<const DirectedRule*> found;
  const auto add = [&](const std::vector<std::size_t>& star_ranks) {
    if (const DirectedRule* rule = directed({reversed, star_ranks})) found.push_back(rule);
  };
  if (is_pointwise()) {
    add(std::vector<std::size_t>(star_count_, 1));
    return found;
  }
  std::vector<std::size_t> highest(star_count_);
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const std::optional<Skeleton::Rank>& declared = skeleton(reversed)->ranks[i];
    if (!declared) continue;
    if (ranks[i] < declared->fixed) return found;
    for (const std::size_t star : declared->stars) highest[star] = ranks[i] - declared->fixed;
  }
  std::vector<std::size_t> star_ranks(star_count_);
  do {
    if (ranks_fit(*skeleton(reversed), ranks, star_ranks)) add(star_ranks);
  } while (next_ranks(star_ranks, highest));
  return found;
}

std::optional<RewritePlan> PreparedRule::plan(const DirectedRule& rule, RuleUse use, const MatchFacts& match,
                                              Vocabulary& vocabulary) const try {
  const DirectedRule* exact = &rule;
  if (rule.has_permutations()) {
    const std::optional<RuleChoice> choice = rule.choice_at(match, vocabulary);
    exact = choice ? directed(*choice) : nullptr;
  }
  std::optional<RewritePlan> plan = exact != nullptr ? exact->plan(use, match, vocabulary) : std::nullopt;
  if (!plan || !vocabulary.rounds || usage_.is_chosen || plan->needs == Laws::exact) return plan;
  if (risk(use.reversed) == Risk::absorption) plan->constants = exact->dropped_variables();
  return risk(use.reversed) == Risk::range ? std::nullopt : plan;
} catch (const Error&) {
  return std::nullopt;  // The rule has nothing to offer at such sizes.
}

bool PreparedRule::can_match() const {
  for (const bool reversed : {false, true}) {
    for (const std::size_t rank : {1, 0, 2}) {
      if (skeleton(reversed) && directed({reversed, std::vector(star_count_, rank)}) != nullptr) return true;
    }
  }
  return false;
}

bool can_match(const PreparedRule& rule) { return rule.can_match(); }

std::shared_ptr<const PreparedRule> prepare(const Identity& identity, Usage usage) {
  return std::make_shared<const PreparedRule>(identity, usage);
}

}  // namespace tautomer::rewrite
