#include "conjecture.hpp"

#include "generalize.hpp"
#include "naming.hpp"
#include "tautomer/prove/prove.hpp"

namespace tautomer::synth {

ConjectureResult test_conjecture(const Identity& conjecture, const KnownRules& known, const Workload& workload) {
  using Outcome = ConjectureResult::Outcome;
  constexpr std::size_t confirming_trials = 8;
  const Identity identity = normalized(conjecture);
  if (!is_applicable(identity)) {
    return {holds_on_samples(conjecture, confirming_trials) ? Outcome::abandoned : Outcome::refuted};
  }
  if (known.derive(identity, workload.redundancy)) return {Outcome::redundant};
  if (!holds_on_samples(identity, confirming_trials)) return {Outcome::refuted};

  const Identity general = generalize(identity, workload.max_ops);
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
