#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tautomer/codegen/device.hpp"
#include "tautomer/schedule/sketches.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::tune {

struct Candidate {
  schedule::Schedule schedule;
  std::string source;
  std::size_t number = 0;
  double seconds = 0;
};

/// Makes candidates whose source is new.
class Proposer {
 public:
  Proposer(schedule::Schedule start, const std::vector<std::string>& rules, const codegen::Machine& machine);

  /// `ranked` are those measured so far, the fastest first. Nothing if no new one can be found.
  std::optional<Candidate> next(const std::vector<Candidate>& ranked);

 private:
  schedule::Schedule mutated(const schedule::Schedule& parent, bool changes_all);

  schedule::Schedule start_;
  codegen::Machine machine_;
  std::vector<schedule::Schedule> sketches_;
  std::size_t guessed_ = 0;
  std::set<std::string> seen_;
  Random random_{1};
};

}  // namespace tautomer::tune
