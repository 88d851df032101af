#include "conjecture.hpp"

#include "generalize.hpp"
#include "naming.hpp"
#include "tautomer/prove/prove.hpp"

namespace tautomer::synth {
namespace {

using Relation = ir::ValueCondition::Relation;

Identity unconditional(Identity identity) {
  identity.given.clear();
  return identity;
}

/// With all that the samples showed of its variables: their given signs, and that none was 0.
Identity as_sampled(Identity identity) {
  for (const ir::Declaration& variable : identity.shapes) {
    const bool is_real = variable.is_tensor() && is_float(variable.element);
    if (is_real && rewrite::given_signs(identity.given, variable.name) == ir::Signs())
      identity.given.push_back({variable.name, Relation::not_equal, 0.0});
  }
  return identity;
}

/// Drops or weakens each condition of a proved identity, as far as it stays proved.
Identity with_needed_conditions(Identity identity) {
  for (std::size_t at = identity.given.size(); at-- > 0;) {
    const Relation relation = identity.given[at].relation;
    std::vector<Identity> weaker{identity};
    weaker.back().given.erase(weaker.back().given.begin() + static_cast<std::ptrdiff_t>(at));
    if (relation == Relation::greater || relation == Relation::less) {
      weaker.emplace_back(identity).given[at].relation = Relation::not_equal;
      weaker.emplace_back(identity).given[at].relation =
          relation == Relation::less ? Relation::at_most : Relation::at_least;
    }
    const auto proved = std::ranges::find_if(weaker, prove::holds_for_all_sizes);
    if (proved != weaker.end()) identity = std::move(*proved);
  }
  return identity;
}

/// The rules for a proved identity, in all the notation of the formats' version 2.
rewrite::RuleSet general_rules(const Identity& identity) {
  std::vector<Identity> forms;
  if (std::optional<Identity> permuted = for_any_permutation(identity)) {
    forms = {std::move(*permuted)};
  } else {
    forms = widen(identity, true);
    if (forms.empty()) forms = {identity};
    for (Identity& form : forms) form = for_any_axis(form);
  }
  rewrite::RuleSet rules;
  for (Identity& form : forms)
    rules.push_back(make_rule(for_any_offset(for_any_attribute(std::move(form))), rewrite::Proof::all_sizes));
  return rules;
}

ConjectureResult test_in_general(const Identity& sampled, const Identity& general, const KnownRules& known,
                                 const Workload& workload) {
  using Outcome = ConjectureResult::Outcome;
  for (const Identity* form : {&general, &sampled}) {
    if (prove::holds_for_all_sizes(unconditional(*form))) return {Outcome::novel, general_rules(unconditional(*form))};
    if (!prove::holds_for_all_sizes(as_sampled(*form))) continue;
    const Identity conditional = with_needed_conditions(as_sampled(*form));
    if (known.derive(conditional, workload.redundancy)) return {Outcome::redundant};
    return {Outcome::novel, general_rules(conditional)};
  }
  return {prove::refute(as_sampled(sampled)) ? Outcome::refuted : Outcome::abandoned};
}

}  // namespace

ConjectureResult test_conjecture(const Identity& conjecture, const KnownRules& known, const Workload& workload) {
  using Outcome = ConjectureResult::Outcome;
  constexpr std::size_t confirming_trials = 8;
  const Identity identity = workload.general ? with_declared_sizes(normalized(conjecture)) : normalized(conjecture);
  if (!is_applicable(identity)) {
    return {holds_on_samples(conjecture, confirming_trials) ? Outcome::abandoned : Outcome::refuted};
  }
  if (known.derive(unconditional(identity), workload.redundancy)) return {Outcome::redundant};
  if (!holds_on_samples(identity, confirming_trials)) return {Outcome::refuted};

  const Identity general = generalize(identity, workload.max_ops + workload.outputs - 1);
  if (workload.general) return test_in_general(identity, general, known, workload);
  ConjectureResult tested{Outcome::novel};
  for (const Identity& wide : widen(general)) tested.rules.push_back(make_rule(wide, rewrite::Proof::all_sizes));
  if (!tested.rules.empty()) return tested;

  // What the normal form cannot prove costs the solver seconds, for a rule that would hold at bounded sizes only.
  const prove::Verdict verdict = prove::prove(general, {.use_solver = false});
  if (verdict.outcome == prove::Outcome::proved) return {Outcome::novel, {make_rule(general, *verdict.proof)}};
  if (verdict.outcome == prove::Outcome::undecided) return {Outcome::abandoned};
  // The samples may have let a generalization go too far.
  if (general != identity && prove::holds_for_all_sizes(identity)) {
    return {Outcome::novel, {make_rule(identity, rewrite::Proof::all_sizes)}};
  }
  return {Outcome::refuted};
}

}  // namespace tautomer::synth
