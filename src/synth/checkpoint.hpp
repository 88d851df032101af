#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tautomer/synth/synthesize.hpp"
#include "term_store.hpp"

namespace tautomer::synth {

/// What one level adds to a search.
struct LevelResult {
  Level statistics;
  rewrite::RuleSet rules;
  std::vector<Lemma> lemmas;
  /// Those of all ranks. A workload's last level keeps none.
  std::optional<std::vector<Candidate>> candidates;
};

/// A level's signature covers all that its result depends on but `max_ops`, which only bounds how far its rules are
/// generalized. `previous` is that of the level before, or 0.
std::uint64_t level_signature(std::uint64_t previous, const Workload& workload, std::size_t ops);

/// Files are named by signature, so searches may share a folder. Throws `Error` if it cannot be written.
void save_level(const std::string& folder, std::uint64_t signature, const LevelResult& result);

/// Empty if the level was not saved. Throws `Error` for a damaged file.
std::optional<LevelResult> load_level(const std::string& folder, std::uint64_t signature,
                                      const ir::OperatorTable& operators);

/// Throws `Error` if the folder cannot be made.
void make_checkpoint_folder(const std::string& folder);

}  // namespace tautomer::synth
