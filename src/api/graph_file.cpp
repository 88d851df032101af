#include "tautomer/api/graph_file.hpp"

#include "tautomer/ir/graph_text.hpp"
#include "tautomer/onnx/model.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"

namespace tautomer::api {

GraphFormat graph_format(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == ".onnx") return GraphFormat::onnx;
  if (extension == ".tg" || path == "-") return GraphFormat::text;
  throw Error(path, "the name of a graph must end in .onnx or .tg");
}

ir::Graph read_graph(const std::string& path) {
  if (graph_format(path) == GraphFormat::text) return ir::parse_graph(read_text(path), path);
  return onnx::import_graph(onnx::Model::read(path)).graph;
}

}  // namespace tautomer::api
