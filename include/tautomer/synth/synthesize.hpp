#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tautomer/rewrite/rule.hpp"
#include "tautomer/support/progress.hpp"
#include "tautomer/support/stop.hpp"
#include "tautomer/synth/cluster.hpp"
#include "tautomer/synth/workload.hpp"

namespace tautomer::synth {

struct Options {
  int threads = 1;
  /// Bytes for each rank. A search that is estimated to need more throws `Error` before it gets there.
  std::optional<std::uint64_t> memory_limit;
  /// If not empty, a folder where each finished level is saved, and found again by a later search. All ranks must see
  /// the same one.
  std::string checkpoint;
  /// Null for this process alone.
  Cluster* cluster = nullptr;
  Stop stop;
  Progress progress;
};

/// The work on the terms of one workload that have one number of operators.
struct Level {
  std::string workload;
  std::size_t ops = 0;
  std::uint64_t candidates = 0;
  /// The fingerprints that no smaller term has.
  std::uint64_t classes = 0;
  /// The equalities that no single rewrite explained, and so had to be judged.
  std::uint64_t conjectures = 0;
  /// Those of them that were false.
  std::uint64_t refuted = 0;
  /// Those of them that gave no rule, for want of a proof or of a side that determines the other.
  std::uint64_t abandoned = 0;
  /// The rules that it added.
  std::uint64_t rules = 0;
  double enumeration_seconds = 0;
  double seconds = 0;
  /// Whether it came from a checkpoint.
  bool resumed = false;
};

struct Synthesis {
  /// Proved, named and directed, in the order found.
  rewrite::RuleSet rules;
  std::vector<Level> levels;
  /// False if `stop` cut it short. The rules are then true, but incomplete and not minimal.
  bool finished = true;
  /// One for each operator of a workload that no term has.
  std::vector<std::string> warnings;
};

/// Searches the workloads in order, each building on the rules of those before. A finished result depends on nothing
/// but the workloads, and is the same on every rank.
Synthesis synthesize(std::span<const Workload> workloads, const Options& options = {});

}  // namespace tautomer::synth
