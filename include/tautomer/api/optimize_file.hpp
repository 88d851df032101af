#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "tautomer/optimize/optimize.hpp"
#include "tautomer/support/json.hpp"

namespace tautomer::api {

/// The value of an input: a tensor, or a string with the path of a `.npy` file or with numbers separated by commas.
using Binding = std::variant<std::string, ir::Tensor>;

/// The options of `tautomer optimize`, which docs/optimize.md describes.
struct OptimizeRequest {
  std::string input;
  std::string output;
  /// Files or built-in sets; none means both built-in sets.
  std::vector<std::string> rules;
  std::vector<std::string> skipped_rules;
  std::map<std::string, ir::Range, std::less<>> dims;
  ir::SizeValues assumed;
  std::vector<std::string> params;
  std::map<std::string, Binding, std::less<>> bindings;
  /// None means all.
  std::vector<std::string> outputs;
  std::vector<std::string> kept_nodes;
  std::int64_t op_cost = optimize::Options().op_cost;
  optimize::Numerics numerics = optimize::Numerics::real;
  double max_growth_percent = 10;
  bool freeze = false;
  bool dry_run = false;
  int threads = 1;
  Stop stop;
  Progress progress;
  std::string target = "portable";
  std::map<std::string, ir::Extents, std::less<>> input_shapes;
  /// A file that `tautomer calibrate` wrote; empty for the shipped one.
  std::string profile;
  bool dispatch = false;
  /// If not empty, the library of generated kernels to write. That needs the target "onnxruntime".
  std::string kernels;
  /// What the kernels may use of the processor; empty for all that this one has.
  std::string instructions;
};

struct FileSize {
  std::size_t nodes = 0;
  std::uint64_t bytes = 0;
  /// `nodes` by operator, as the file's format names them.
  std::map<std::string, std::size_t> operators;
};

struct OptimizeResult {
  optimize::Report report;
  FileSize before;
  FileSize after;
  /// False if there was nothing to gain, and the graph came back as it was.
  bool changed = false;
  /// The ranges that the result relies on: the graph's own, narrowed by the request's.
  std::map<std::string, ir::Range, std::less<>> dims;
  /// The sizes that `dims` and `assumed` of a request can name.
  std::vector<std::string> input_sizes;
  /// The sizes that depend on data, which only `assumed` can name.
  std::vector<std::string> data_sizes;
  /// Nodes that went before the search: those that no output needs or that lie in a branch never taken, and then
  /// those that only the outputs left out by the request need.
  std::int64_t unused_nodes = 0;
  std::int64_t deselected_nodes = 0;
};

/// Reads, optimizes and writes. On an `Error`, an existing output is left whole.
OptimizeResult optimize_file(const OptimizeRequest& request);

/// One screen for people: the work before and after, what changed, what was left, and which flags would gain more.
std::string summary(const OptimizeRequest& request, const OptimizeResult& result);
/// What the user should know though the result is right, such as rewrites that failed their check.
std::vector<std::string> warnings(const OptimizeResult& result);
/// The `tautomer-optimize-report` format.
Json report_json(const OptimizeRequest& request, const OptimizeResult& result);

}  // namespace tautomer::api
