#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tautomer/ir/graph.hpp"
#include "tautomer/target/onnx_support.hpp"

// ONNX in and out: read a `Model`, `import_graph` it, rewrite the graph, and hand it to the `Writer` that came with it.
// Bad input throws an `Error` that names the file, the place and the cause. Copies of a model or writer share state.
namespace tautomer::onnx {

struct Document;
struct Origin;

/// Nodes by operator, those of subgraphs included. An operator of another domain than ONNX's own has that before it.
using OperatorCounts = std::map<std::string, std::size_t>;

struct Input {
  std::string name;
  /// Each size that the model leaves unnamed has a name of its own, which starts with `?`.
  ir::Type type;
  /// An initializer supplies its value unless the caller does.
  bool has_default = false;
};

/// A well-formed model. Its weights stay in their files, and are loaded only when read.
class Model {
 public:
  /// Side files must lie in the folder of `path`.
  static Model read(const std::string& path);
  /// For a model without side files. Messages call it `name`.
  static Model parse(std::string bytes, std::string name);

  /// Before IR version 4 an initializer is no input, though it is listed as one.
  const std::vector<Input>& inputs() const;
  /// Side files included.
  std::uint64_t byte_size() const;
  const std::vector<std::string>& side_files() const;
  /// Those of subgraphs included.
  std::size_t node_count() const;
  OperatorCounts operators() const;

  const std::shared_ptr<const Document>& document() const { return document_; }

 private:
  friend class Writer;

  explicit Model(std::shared_ptr<const Document> document) : document_(std::move(document)) {}

  std::shared_ptr<const Document> document_;
};

struct ImportOptions {
  /// Inputs that have a default become constants, and leave the signature.
  bool freeze = false;
  /// These inputs become constants and leave the signature. Each tensor must fit the input's type, and pins the named
  /// sizes in it. An `If` whose condition is then known gives way to its branch.
  std::map<std::string, ir::Tensor, std::less<>> bindings;
  /// `Graph::ranges` starts from these, and adds what nodes enforce. Names are not checked.
  ir::Ranges ranges;
  /// These named sizes are numbers in the graph, and those of them in `declared_sizes` in the signature too.
  ir::SizeValues pinned;
  ir::SizeValues declared_sizes;
  /// These inputs have these shapes, in the signature too. They are not checked.
  std::map<std::string, ir::Extents, std::less<>> input_shapes;
};

struct Written {
  /// Side file included.
  std::uint64_t bytes = 0;
  /// Those of subgraphs included.
  std::size_t nodes = 0;
  /// Whether nodes, initializers, inputs or outputs differ from those read. Shape arithmetic with a known result, dead
  /// nodes and decided branches go even if the graph was not rewritten.
  bool changed = false;
  /// The path of the file that holds the weights; empty if the model does.
  std::string side_file;
  OperatorCounts operators;
};

/// Where the weights of a model written to `path` go, if they need a side file.
std::string side_file_of(const std::string& path);

/// Writes graphs as ONNX.
class Writer {
 public:
  /// Makes a fresh model of any graph without opaque nodes. Parameters become inputs.
  Writer() = default;
  explicit Writer(std::shared_ptr<const Origin> origin) : origin_(std::move(origin)) {}

  /// What new nodes must fit.
  target::OnnxFormat format() const;

  /// Writes `path`, and `side_file_of(path)` if the input had side files or the result passes 2 GB. At every moment
  /// `path` is the old model or the new one, whole. It may be the input's own if that has no side files, and is refused
  /// if it would replace one of a model that has.
  Written write(const ir::Graph& graph, const std::string& path) const;
  /// What `write` would return and throw, without touching a file or a weight.
  Written measure(const ir::Graph& graph, const std::string& path) const;
  /// The model that `write` would store, as `Model::read` would give it, without touching a file or a weight. It has
  /// the name and side files of the one read. Empty if it would not differ from that. For a writer that came of an
  /// import.
  std::optional<Model> reread(const ir::Graph& graph) const;

 private:
  std::shared_ptr<const Origin> origin_;
};

struct Imported {
  ir::Graph graph;
  /// For `graph` and whatever it grows into. Nodes that still stand are copied from the model, as is all else in it.
  Writer writer;
  /// The sizes that depend on data, such as `/NonZero:dim1` for axis 1 of that node's result.
  std::vector<std::string> data_sizes;
  /// The model's nodes that no output needs, or that lie in a branch which is never taken. `Constant` is not counted.
  std::size_t unused_nodes = 0;
};

Imported import_graph(const Model& model, const ImportOptions& options = {});

}  // namespace tautomer::onnx
