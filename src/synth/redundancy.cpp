#include "redundancy.hpp"

#include <oneapi/tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <set>

#include "equivalence_search.hpp"
#include "identities.hpp"
#include "tautomer/support/parallel.hpp"

namespace tautomer::synth {

struct KnownRules::State {
  rewrite::RuleSet rules;
  std::vector<std::shared_ptr<const rewrite::PreparedRule>> prepared;
  std::vector<Redundancy> redundancies;
  std::set<std::string> names;
  rewrite::TensorRules compiled{rules};
  mutable tbb::enumerable_thread_specific<rewrite::Vocabulary> vocabularies{ir::Ranges{.default_low = 1}};

  /// Rewrites from the sides given, and then looks for the other one.
  bool connect(const rewrite::Instance& instance, std::span<const ir::ValueId> sides, std::size_t depth,
               const std::vector<bool>& left_out) const {
    constexpr std::size_t nodes_per_round = 1000;
    EquivalenceSearch search(instance, vocabularies.local(), false);
    for (const ir::ValueId side : sides) search.add(side);
    const egraph::Limits limits{
        .iterations = depth, .nodes = nodes_per_round * depth, .matches = 20 * nodes_per_round * depth};
    search.run(compiled, {.limits = limits, .scheduler = egraph::Scheduler::simple}, left_out);
    search.add(instance.lhs());
    search.add(instance.rhs());
    return search.has_met();
  }

  bool derive(const Identity& identity, std::size_t star_rank, Redundancy redundancy,
              const std::vector<bool>& left_out) const {
    const rewrite::Instance instance = instance_at(identity, star_rank);
    const std::array sides = {instance.lhs(), instance.rhs()};
    if (!redundancy.each_way) return connect(instance, sides, redundancy.depth, left_out);
    // Nobody needs to get from one operator to several: such a step would fire everywhere.
    const auto leads_on = [&](const ir::Term& from, const ir::Term& to, const ir::ValueId& side) {
      const bool is_needed =
          has_all_variables(identity, from) && (operator_count(from) > 1 || operator_count(from) >= operator_count(to));
      return !is_needed || connect(instance, {&side, 1}, redundancy.depth, left_out);
    };
    return leads_on(identity.lhs, identity.rhs, sides[0]) && leads_on(identity.rhs, identity.lhs, sides[1]) &&
           connect(instance, sides, redundancy.depth, left_out);
  }

  /// Whether the rules that are not left out derive this one, with leading axes and without.
  bool is_redundant(std::size_t rule, std::vector<bool> left_out) const {
    const Identity& identity = rules[rule].identity;
    left_out[rule] = true;
    return (!has_star(identity) || derive(identity, 2, redundancies[rule], left_out)) &&
           derive(identity, 0, redundancies[rule], left_out);
  }

  void drop(const std::vector<bool>& dropped) {
    const auto keep_rest = [&](auto& list) {
      std::remove_reference_t<decltype(list)> kept;
      for (std::size_t rule = 0; rule < list.size(); ++rule) {
        if (!dropped[rule]) kept.push_back(std::move(list[rule]));
      }
      list = std::move(kept);
    };
    for (std::size_t rule = 0; rule < rules.size(); ++rule) {
      if (dropped[rule]) names.erase(rules[rule].name);
    }
    keep_rest(rules);
    keep_rest(prepared);
    keep_rest(redundancies);
    compiled = rewrite::TensorRules(prepared);
  }
};

KnownRules::KnownRules() : state_(std::make_unique<State>()) {}
KnownRules::~KnownRules() = default;

std::span<const rewrite::Rule> KnownRules::rules() const { return state_->rules; }

void KnownRules::add(std::span<const rewrite::Rule> rules, Redundancy redundancy) {
  State& state = *state_;
  for (const rewrite::Rule& rule : rules) {
    if (state.names.insert(rule.name).second) state.rules.push_back(rule);
  }
  state.redundancies.resize(state.rules.size(), redundancy);
}

void KnownRules::compile() {
  State& state = *state_;
  if (state.prepared.size() == state.rules.size()) return;
  for (const rewrite::Rule& rule : rules().subspan(state.prepared.size())) {
    state.prepared.push_back(rewrite::prepare(rule.identity));
  }
  state.compiled = rewrite::TensorRules(state.prepared);
}

bool KnownRules::derive(const Identity& identity, Redundancy redundancy) const {
  return state_->derive(identity, 0, redundancy, {});
}

void KnownRules::minimize(std::size_t first, const std::function<bool()>& proceed) {
  constexpr std::size_t wave_size = 256;
  State& state = *state_;
  std::vector<bool> dropped(state.rules.size());
  for (std::size_t end = state.rules.size(); end > first && proceed();) {
    // Each rule of a wave is tried against all that remain, which clears most rules for good.
    const std::size_t start = end - std::min(wave_size, end - first);
    std::vector<char> suspect(end - start);
    parallel_for(suspect.size(),
                 [&](std::size_t index) { suspect[index] = state.is_redundant(start + index, dropped); });
    std::vector<std::size_t> suspects;
    for (std::size_t rule = end; rule-- > start;) {
      if (suspect[rule - start] != 0) suspects.push_back(rule);
    }
    // Suspects may derive each other. Each is tried without those before it, and is kept only if they did all go.
    while (!suspects.empty()) {
      constexpr std::size_t most_at_once = 8;
      std::vector<char> redundant(std::min(most_at_once, suspects.size()));
      parallel_for(redundant.size(), [&](std::size_t index) {
        std::vector<bool> left_out = dropped;
        for (std::size_t earlier = 0; earlier < index; ++earlier) left_out[suspects[earlier]] = true;
        redundant[index] = state.is_redundant(suspects[index], std::move(left_out));
      });
      std::vector<std::size_t> undecided;
      bool kept_one = false;
      for (std::size_t index = 0; index < suspects.size(); ++index) {
        if (index < redundant.size() && redundant[index] != 0) {
          dropped[suspects[index]] = true;
        } else if (index >= redundant.size() || std::exchange(kept_one, true)) {
          undecided.push_back(suspects[index]);
        }
      }
      suspects = std::move(undecided);
    }
    end = start;
  }
  if (std::ranges::count(dropped, true) != 0) state.drop(dropped);
}

}  // namespace tautomer::synth
