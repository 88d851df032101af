#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/schedule/schedule.hpp"

namespace tautomer::schedule {

/// The parameters of the rules. `jobs_per_core` and `vector_limit` may be -1, which leaves their annotations out of a
/// sketch.
struct Parameters {
  bool gpu = false;
  /// The `f32` numbers in one of the processor's vectors.
  std::int64_t lanes = 8;

  std::int64_t cores = 32;
  std::int64_t jobs_per_core = 16;
  std::int64_t vector_limit = 32;
  std::vector<std::int64_t> unroll_limits{0, 16, 64, 512};

  std::int64_t most_blocks = 256;
  /// What every device of the kind has in a block. Only a sample, which tuning can take back, asks for more.
  std::int64_t sure_threads = loop::max_gpu_threads;
  std::vector<std::int64_t> block_widths{32, 64, 128, 256, 512, 1024};
  std::vector<std::int64_t> reduction_widths{4, 8, 16, 32, 64, 128, 256, 512};

  /// From text such as `unroll-limits=0,16`. Throws an `Error` for an unknown name or a value out of range.
  void set(std::string_view assignment);
};

inline constexpr auto rule_names =
    std::to_array<std::string_view>({"auto-inline", "multi-level-tiling", "cross-thread-reduction",
                                     "random-compute-location", "parallelize-vectorize-unroll", "auto-bind"});

std::vector<std::string> default_rules(bool gpu);

/// Rules no longer fork once there are this many.
inline constexpr std::size_t max_sketches = 64;

struct Sketches {
  /// Each has its good guesses as decisions. Replay its trace for others.
  std::vector<Schedule> all;
  bool is_complete = true;
};

/// Runs the rules one after another, each on the root and then on the blocks from last to first. Throws an `Error` for
/// a rule that is unknown, or is for the other kind of device.
Sketches sketches_of(const Schedule& start, std::span<const std::string> rules, const Parameters& parameters);

/// Makes a program ready for a device. It carries out the root's annotations, or their defaults, and binds what is
/// unbound.
Program finish(const Schedule& schedule, const Parameters& parameters);

}  // namespace tautomer::schedule
