#include "tautomer/api/graph_file.hpp"

#include <cstdio>

#include "tautomer/ir/graph_text.hpp"
#include "tautomer/onnx/model.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"

namespace tautomer::api {

GraphFormat graph_format(const std::string& path) {
  if (path == "-") {
    // Protobuf writes a model's IR version first, under a tag that starts no text.
    constexpr int ir_version_tag = 0x08;
    return std::ungetc(std::getc(stdin), stdin) == ir_version_tag ? GraphFormat::onnx : GraphFormat::text;
  }
  const std::string extension = extension_of(path);
  if (extension == ".onnx") return GraphFormat::onnx;
  if (extension == ".tg") return GraphFormat::text;
  throw Error(path, "the name of a graph must end in .onnx or .tg");
}

ir::Graph read_graph(const std::string& path) {
  if (graph_format(path) == GraphFormat::text) return ir::parse_graph(read_text(path), path);
  return onnx::import_graph(onnx::Model::read(path)).graph;
}

}  // namespace tautomer::api
