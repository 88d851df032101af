#pragma once

#include <cstdint>
#include <string>

#include "tautomer/ir/graph.hpp"

namespace tautomer::api {

enum class GraphFormat : std::uint8_t { text, onnx };

/// By the extension, `.tg` or `.onnx` in any case; "-" is text. Throws `Error` for any other.
GraphFormat graph_format(const std::string& path);

/// Reads a `.tg` or `.onnx` file.
ir::Graph read_graph(const std::string& path);

}  // namespace tautomer::api
