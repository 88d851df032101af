#include "proposer.hpp"

#include <algorithm>

#include "tautomer/codegen/source.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/tune/tune.hpp"

namespace tautomer::tune {
namespace {

/// After this many repeats in a row, the space is taken to be exhausted.
constexpr int most_repeats = 100;
constexpr std::size_t most_parents = 4;
/// The guesses of further sketches take turns with mutations.
constexpr std::size_t sketches_first = 8;

}  // namespace

Proposer::Proposer(schedule::Schedule start, const std::vector<std::string>& rules, const codegen::Machine& machine)
    : start_(std::move(start)), machine_(machine), sketches_(sketches_of(start_, rules, parameters_for(machine)).all) {
  // On a GPU the later sketches combine more reductions across threads, which mostly pays.
  if (machine.is_gpu()) std::ranges::reverse(sketches_);
}

/// A decision that stays keeps its value, or the nearest one that is left.
schedule::Schedule Proposer::mutated(const schedule::Schedule& parent, bool changes_all) {
  const std::vector<schedule::Decision>& old = parent.decisions();
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < old.size(); ++at) {
    if (old[at].candidates.size() > 1) open.push_back(at);
  }
  std::vector<bool> changes(old.size(), changes_all);
  for (bool goes_on = !open.empty(); goes_on; goes_on = random_.below(3) == 0)
    changes[open[random_.below(open.size())]] = true;
  schedule::Schedule child = start_;
  child.replay(parent.trace(), [&](std::size_t number, const schedule::Decision& guess) {
    const std::size_t kept = schedule::nearest(guess.candidates, old[number].candidates[old[number].chosen]);
    if (!changes[number]) return kept;
    if (changes_all || random_.below(3) == 0) return static_cast<std::size_t>(random_.below(guess.candidates.size()));
    const std::int64_t step = random_.between(1, 2) * (random_.below(2) == 0 ? -1 : 1);
    return static_cast<std::size_t>(
        std::clamp<std::int64_t>(static_cast<std::int64_t>(kept) + step, 0, std::ssize(guess.candidates) - 1));
  });
  return child;
}

std::optional<Candidate> Proposer::next(const std::vector<Candidate>& ranked) {
  for (int repeats = 0; repeats < most_repeats; ++repeats) {
    const bool guesses = guessed_ < sketches_.size() && (guessed_ < sketches_first || random_.below(4) == 0);
    const schedule::Schedule& sketch = sketches_[guesses ? guessed_++ : random_.below(sketches_.size())];
    const std::size_t parents = std::min(ranked.size(), most_parents);
    try {
      Candidate candidate{guesses ? sketch
                          : parents == 0 || random_.below(8) == 0
                              ? mutated(sketch, random_.below(2) == 0)
                              : mutated(ranked[random_.below(1 + random_.below(parents))].schedule, false)};
      candidate.source = codegen::device_source(finish(candidate.schedule, parameters_for(machine_)), machine_);
      candidate.number = seen_.size();
      if (seen_.insert(digest_of(candidate.source)).second) return candidate;
    } catch (const Error&) {
      // Some decisions make a later edit illegal, but the guesses never do.
      if (guesses) throw;
    }
  }
  return std::nullopt;
}

}  // namespace tautomer::tune
