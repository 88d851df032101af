#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tautomer/codegen/device.hpp"
#include "tautomer/ir/tensor.hpp"
#include "tautomer/support/process.hpp"

namespace tautomer::codegen {

/// One call of a program.
struct Case {
  std::vector<std::int64_t> sizes;
  std::vector<ir::Tensor> inputs;
  /// Only their types are read.
  std::vector<ir::Tensor> outputs;
};

/// Builds and times candidates for one program, each in a process of its own, so that one may crash or hang. Each
/// function throws an `Error` that says what went wrong, and gives up after `patience` seconds.
class Stopwatch {
 public:
  Stopwatch(const Machine& machine, int threads);

  /// The candidates that follow run on each of these, and are timed on the first.
  void set_cases(std::vector<Case> cases);
  /// Compiles a `host_source` as the candidate of that number. Several threads may call it.
  void build(std::size_t number, const std::string& source, double patience) const;
  /// The least time of the runs within about `seconds`.
  double time(std::size_t number, double seconds, double patience) const;
  /// What the last candidate gave.
  std::vector<ir::Tensor> outputs(std::size_t which_case) const;

 private:
  Machine machine_;
  int threads_;
  ScratchFolder folder_;
  std::vector<Case> cases_;
  /// By case and output.
  std::vector<std::vector<std::size_t>> offsets_;
};

}  // namespace tautomer::codegen
