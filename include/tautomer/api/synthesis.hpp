#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tautomer/support/json.hpp"
#include "tautomer/synth/synthesize.hpp"

// What the front ends of synthesis share. An `Error` names the option of `tautomer synth` that is at fault.
namespace tautomer::api {

/// What to search: a recipe, or else the default workload with these changes.
struct SearchSpace {
  std::optional<std::int64_t> max_ops;
  std::optional<std::int64_t> max_rank;
  /// Each may name several operators, separated by commas.
  std::vector<std::string> ops;
  std::string shapes;
  /// A path.
  std::string recipe;
  bool general = false;
};

std::vector<synth::Workload> workloads_of(const SearchSpace& space);

/// One line, without its end.
std::string summary(const synth::Synthesis& result);
std::vector<std::string> warnings(const synth::Synthesis& result);
/// The `tautomer-synth-report` format.
Json report_json(const synth::Synthesis& result);

}  // namespace tautomer::api
