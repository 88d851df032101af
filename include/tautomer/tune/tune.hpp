#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tautomer/codegen/stopwatch.hpp"
#include "tautomer/loop/lower.hpp"
#include "tautomer/schedule/sketches.hpp"
#include "tautomer/support/progress.hpp"
#include "tautomer/support/stop.hpp"
#include "tautomer/tune/records.hpp"

namespace tautomer::tune {

/// The rules' default parameters on a machine.
schedule::Parameters parameters_for(const codegen::Machine& machine);

/// The sizes of a lowered program by its own names. One that `given` lacks is 64, or as near as its range allows.
ir::SizeValues typical_sizes(const ir::Graph& graph, const loop::Lowered& lowered, const ir::SizeValues& given);

struct Options {
  codegen::Machine machine;
  /// Of the generated code.
  int threads = 1;
  /// How many candidates are compiled at once.
  int builders = 1;
  /// None means the device's default.
  std::vector<std::string> rules;
  /// The first candidate is tried whatever it says.
  Stop stop;
  Progress progress;
};

struct Tuned {
  /// Ready for the device.
  loop::Program program;
  double seconds = 0;
  /// None if it came from the records.
  std::size_t candidates = 0;
  /// Why each of those failed that did.
  std::vector<std::string> failures;
};

/// Searches for fast schedules. It tries each sketch with its guesses, and then changes decisions of the best so far. A
/// candidate counts only if it agrees with the interpreter, at the typical sizes and at two small ones.
class Tuner {
 public:
  /// It uses `records` and adds to them. They must outlive it.
  Tuner(Options options, Records& records) : options_(std::move(options)), records_(records) {}

  /// Ends once `patience` candidates in a row have gained nothing, or none is left. Throws an `Error` if all fail.
  Tuned tune(const ir::Graph& graph, const loop::Lowered& lowered, const ir::SizeValues& typical, std::size_t patience);

 private:
  Options options_;
  Records& records_;
  /// Made when it is first needed.
  std::unique_ptr<codegen::Stopwatch> stopwatch_;
};

}  // namespace tautomer::tune
