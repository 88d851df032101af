#pragma once

#include <string>
#include <vector>

#include "tautomer/codegen/library.hpp"
#include "tautomer/eval/evaluate.hpp"
#include "tautomer/tune/tune.hpp"

namespace tautomer::api {

/// The options of `tautomer compile`, which docs/kernels.md describes.
struct CompileRequest {
  std::string input;
  std::string device = "cpu";
  std::string instructions;
  std::vector<std::string> rules;
  ir::SizeValues assumed;
  /// A file that is read, and gets the new record. May be empty.
  std::string records;
  int threads = 1;
  /// With a deadline, the search goes on until then.
  Stop stop;
  Progress progress;
};

/// A graph with the fastest schedule that was found for it.
struct Compilation {
  explicit Compilation(const CompileRequest& request);

  codegen::Library build_library(std::string_view name) const;
  std::vector<std::string> warnings() const;
  std::string summary() const;

  codegen::Machine machine;
  ir::Graph graph;
  loop::Lowered lowered;
  ir::SizeValues typical;
  tune::Tuned tuned;
};

/// Throws an `Error` for a name that is none of `known`.
void check_assumed(const ir::SizeValues& assumed, const std::vector<std::string>& known);

/// Runs the code of a lowered graph on the graph's inputs. Throws an `Error` if one is missing or does not fit.
std::vector<ir::Tensor> run_lowered(const codegen::Executable& code, const ir::Graph& graph,
                                    const loop::Lowered& lowered, const eval::Bindings& given, int threads);

}  // namespace tautomer::api
