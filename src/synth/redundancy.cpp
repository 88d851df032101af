#include "redundancy.hpp"

#include <oneapi/tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <set>

#include "equivalence_search.hpp"
#include "identities.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/support/parallel.hpp"

namespace tautomer::synth {

struct KnownRules::State {
  rewrite::RuleSet rules;
  std::vector<std::shared_ptr<const rewrite::PreparedRule>> prepared;
  std::vector<Redundancy> redundancies;
  std::set<std::string> names;
  rewrite::TensorRules compiled{rules};
  std::size_t compiled_count = 0;
  /// For real numbers, and for floating-point ones.
  mutable tbb::enumerable_thread_specific<rewrite::Vocabulary> vocabularies{ir::Ranges{.default_low = 1}};
  mutable tbb::enumerable_thread_specific<rewrite::Vocabulary> rounding_vocabularies{ir::Ranges{.default_low = 1}};

  /// One question: whether the sides meet if those given are rewritten.
  struct Query {
    std::vector<ir::ValueId> sides;
    /// Whether the rules are held back as in an optimizer, to which these variables are constants.
    bool rounds = false;
    std::vector<std::string> constants;
  };

  bool connect(const Identity& identity, const rewrite::Instance& instance, const Query& query, std::size_t depth,
               const std::vector<bool>& left_out) const {
    constexpr std::size_t nodes_per_round = 1000;
    rewrite::Vocabulary& vocabulary = (query.rounds ? rounding_vocabularies : vocabularies).local();
    vocabulary.rounds = query.rounds;
    EquivalenceSearch search(instance, identity.given, vocabulary, false, query.constants);
    for (const ir::ValueId side : query.sides) search.add(side);
    const egraph::RunOptions options{
        .limits = {.iterations = depth, .nodes = nodes_per_round * depth, .matches = 20 * nodes_per_round * depth},
        .scheduler = egraph::Scheduler::simple};
    if (rewrite::has_several_outputs(identity)) compiled.join_outputs(search.graph(), options, left_out);
    search.run(compiled, options, left_out);
    search.add(instance.lhs());
    search.add(instance.rhs());
    return search.has_met();
  }

  /// Whether one side leads to the other on its own, in an optimizer too if that may take this step.
  bool leads_on(const Identity& identity, const rewrite::Instance& instance, bool reversed, std::size_t depth,
                const std::vector<bool>& left_out) const {
    const ir::Term& from = reversed ? identity.rhs : identity.lhs;
    const ir::Term& to = reversed ? identity.lhs : identity.rhs;
    // Nobody needs to get from one operator to several: such a step would fire everywhere.
    if (!has_all_variables(identity, from) || (operator_count(from) <= 1 && operator_count(from) < operator_count(to)))
      return true;
    Query query{{reversed ? instance.rhs() : instance.lhs()}};
    const rewrite::Risk risk = rewrite::risk_of({identity.shapes, from, to, identity.when, identity.given});
    query.rounds = risk == rewrite::Risk::absorption;
    if (query.rounds)
      std::ranges::set_difference(ir::variables_of(from), ir::variables_of(to), std::back_inserter(query.constants));
    return connect(identity, instance, query, depth, left_out);
  }

  bool derive(const Identity& identity, std::size_t star_rank, Redundancy redundancy,
              const std::vector<bool>& left_out) const {
    const rewrite::Instance instance = instance_at(identity, star_rank);
    // Rules of one output do connect the sides of one with several, but only by going from the whole to its parts.
    const bool each_way = redundancy.each_way || rewrite::has_several_outputs(identity);
    return connect(identity, instance, {{instance.lhs(), instance.rhs()}}, redundancy.depth, left_out) &&
           (!each_way || (leads_on(identity, instance, false, redundancy.depth, left_out) &&
                          leads_on(identity, instance, true, redundancy.depth, left_out)));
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
    compiled_count = prepared.size();
  }
};

KnownRules::KnownRules() : state_(std::make_unique<State>()) {}
KnownRules::~KnownRules() = default;

std::span<const rewrite::Rule> KnownRules::rules() const { return state_->rules; }

std::span<const std::shared_ptr<const rewrite::PreparedRule>> KnownRules::prepared() const { return state_->prepared; }

void KnownRules::add(std::span<const rewrite::Rule> rules, Redundancy redundancy) {
  State& state = *state_;
  for (const rewrite::Rule& rule : rules) {
    if (!state.names.insert(rule.name).second) continue;
    state.rules.push_back(rule);
    state.prepared.push_back(rewrite::prepare(rule.identity, rewrite::Usage::of(rule)));
  }
  state.redundancies.resize(state.rules.size(), redundancy);
}

void KnownRules::compile() {
  State& state = *state_;
  if (std::exchange(state.compiled_count, state.prepared.size()) != state.prepared.size())
    state.compiled = state.compiled.extended(state.prepared);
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
