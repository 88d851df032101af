#pragma once

#include <string>
#include <vector>

#include "tautomer/api/graph_file.hpp"
#include "tautomer/api/optimize_file.hpp"
#include "tautomer/onnx/model.hpp"
#include "tautomer/optimize/specialize.hpp"
#include "tautomer/target/profile.hpp"

namespace tautomer::api {

/// The inputs of a graph as it was read, and what the user said of them.
struct Signature {
  std::vector<onnx::Input> inputs;
  /// The graph's own, narrowed by the request's.
  ir::Ranges ranges;
  optimize::Bindings bindings;
  /// The named sizes that the request's input shapes pin. `inputs` has those shapes.
  ir::SizeValues shaped;
};

/// That of the request's input, without optimizing it.
Signature read_signature(const OptimizeRequest& request);

/// `optimize_file` in two steps, for a front end that looks at the result before it keeps it.
class Optimization {
 public:
  /// Reads and optimizes, for the format of `request.output`. Writes nothing.
  explicit Optimization(OptimizeRequest request);

  const OptimizeRequest& request() const { return request_; }
  const Signature& signature() const { return signature_; }

  /// Writes the result in the format that `path` names, or only measures it for a dry run.
  OptimizeResult write(const std::string& path) const;
  /// Writes the library of kernels, if the request asks for one and is no dry run.
  void write_kernels(const std::string& path) const;

 private:
  /// Standard output gets the format that was read.
  GraphFormat output_format(const std::string& path) const;
  void read_onnx();
  void read_text_graph();
  void specialize();
  onnx::ImportOptions import_options() const;
  optimize::Report search(ir::Graph& graph, const onnx::Writer& writer, const optimize::Rules& rules,
                          std::uint64_t growth_allowance) const;
  void settle(const optimize::Rules& rules);
  void write_text_graph(const std::string& path, OptimizeResult& result) const;

  OptimizeRequest request_;
  GraphFormat input_format_;
  target::Profile profile_;
  Signature signature_;
  ir::Graph graph_;
  onnx::Writer writer_;
  FileSize size_;
  std::vector<std::string> data_sizes_;
  std::int64_t unused_nodes_ = 0;
  std::int64_t deselected_nodes_ = 0;
  /// Of a `.tg` file.
  std::string text_;
  optimize::Report report_;
  /// The bytes of the library.
  std::string kernels_;
};

}  // namespace tautomer::api
