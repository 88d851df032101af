#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "tautomer/api/graph_file.hpp"
#include "tautomer/ir/graph_text.hpp"

namespace tautomer::cli {

Command show_command() {
  struct ShowFlags {
    std::string graph;
    std::string format = "text";
  };
  const auto flags = std::make_shared<ShowFlags>();
  return {
      .name = "show",
      .summary = "Print a graph",
      .example = "tautomer show model.onnx --format dot | dot -Tsvg > model.svg",
      .arguments =
          {{"GRAPH", &flags->graph, "GRAPH", "A .onnx or .tg file", true},
           {"--format", &flags->format, "text|dot", "A listing (default), or Graphviz's DOT", false, {"text", "dot"}}},
      .run =
          [flags] {
            const ir::Graph graph = api::read_graph(flags->graph);
            print(flags->format == "dot" ? ir::graph_to_dot(graph) : ir::describe_graph(graph));
            return Exit::yes;
          },
  };
}

}  // namespace tautomer::cli
