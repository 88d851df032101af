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
};

/// `output` is the file that the rules will go to, if any. It may not be the recipe.
std::vector<synth::Workload> workloads_of(const SearchSpace& space, const std::string& output = {});

/// `512M`, `4GiB` or a number of bytes. An empty text means the machine's memory.
std::uint64_t parse_memory_limit(const std::string& text);

/// One line, without its end.
std::string summary(const synth::Synthesis& result);
std::vector<std::string> warnings(const synth::Synthesis& result);
/// The `tautomer-synth-report` format.
Json report_json(const synth::Synthesis& result);

}  // namespace tautomer::api
