#pragma once

#include <cstdint>
#include <string>

#include "tautomer/ir/graph.hpp"

namespace tautomer::api {

enum class GraphFormat : std::uint8_t { text, onnx };

/// By the extension, `.tg` or `.onnx` in any case; throws `Error` for any other. For "-" it looks at the next byte of
/// standard input.
GraphFormat graph_format(const std::string& path);

/// Reads a `.tg` or `.onnx` file.
ir::Graph read_graph(const std::string& path);

}  // namespace tautomer::api
