#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "loop_flags.hpp"
#include "outputs.hpp"
#include "tautomer/api/compile.hpp"
#include "tautomer/api/graph_file.hpp"
#include "tautomer/eval/evaluate.hpp"
#include "tautomer/eval/npy.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/suggest.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::cli {
namespace {

/// A larger tensor is printed with only the ends of each axis.
constexpr std::size_t max_printed = 1000;
constexpr std::size_t edge_items = 3;

struct RunFlags {
  std::string graph;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  LoopFlags loops;
};

/// Splits `NAME=FILE` into the position of the name among `names`, and the file. Either may hold an `=` itself.
std::pair<std::size_t, std::string> split_assignment(std::string_view flag, const std::string& text,
                                                     const std::vector<std::string>& names) {
  const std::size_t first = text.find('=');
  if (first == std::string::npos) throw Error(flag, fmt::format("expected NAME=FILE.npy, not {}", quote(text)));
  for (std::size_t at = first; at != std::string::npos; at = text.find('=', at + 1)) {
    const auto found = std::ranges::find(names, text.substr(0, at));
    if (found != names.end()) return {found - names.begin(), text.substr(at + 1)};
  }
  const std::string name = text.substr(0, first);
  throw Error(flag, fmt::format("the graph has no {} {}{}", flag.substr(2), quote(name), suggestion(name, names)));
}

eval::Bindings read_inputs(const ir::Graph& graph, const std::vector<std::string>& assignments) {
  std::vector<std::string> names;
  for (const ir::ValueId input : graph.inputs()) names.push_back(graph[input].name);
  eval::Bindings given;
  for (const std::string& assignment : assignments) {
    const auto [position, file] = split_assignment("--input", assignment, names);
    const ir::ValueId input = graph.inputs()[position];
    ir::Tensor tensor = eval::read_npy(file);
    // NumPy has no bf16, so such an input comes as f32.
    if (graph[input].type.element == ir::ElementType::bf16 && tensor.element() == ir::ElementType::f32) {
      tensor = eval::evaluate(ir::Operation("cast", {{"to", std::string("bf16")}}), {&tensor, 1});
    }
    if (!given.emplace(input, std::move(tensor)).second) {
      throw Error("--input", fmt::format("{} is given twice", quote(names[position])));
    }
  }
  return given;
}

std::string element_text(const ir::Tensor& tensor, std::size_t index) {
  const ir::ElementType element = tensor.element();
  if (element == ir::ElementType::f64) return fmt::format("{}", tensor.real_at(index));
  if (ir::is_float(element)) return fmt::format("{}", static_cast<float>(tensor.real_at(index)));
  const std::int64_t value = tensor.integer_at(index);
  if (element == ir::ElementType::boolean) return value != 0 ? "true" : "false";
  return ir::is_unsigned(element) ? std::to_string(static_cast<std::uint64_t>(value)) : std::to_string(value);
}

/// The part of `tensor` whose indices on the axes before `axis` have the row-major position `block`.
std::string block_text(const ir::Tensor& tensor, std::size_t axis, std::size_t block) {
  const std::size_t rank = tensor.extents().size();
  if (axis == rank) return element_text(tensor, block);
  const auto length = static_cast<std::size_t>(tensor.extents()[axis]);
  const std::string separator = axis + 1 == rank ? ", " : ",\n" + std::string(axis + 1, ' ');
  std::string text = "[";
  for (std::size_t i = 0; i < length && tensor.element_count() > 0; ++i) {
    if (i > 0) text += separator;
    if (i == edge_items && length > 2 * edge_items && tensor.element_count() > max_printed) {
      text += "..." + separator;
      i = length - edge_items;
    }
    text += block_text(tensor, axis + 1, block * length + i);
  }
  return text + "]";
}

std::vector<ir::Tensor> run_generated(const RunFlags& flags, const ir::Graph& graph, std::span<const ir::Output> wanted,
                                      const eval::Bindings& given) {
  const loop::Lowered lowered = at_place(flags.graph, [&] { return loop::lower(graph, wanted); });
  const ir::SizeValues sizes = at_place(flags.graph, [&] { return eval::infer_sizes(graph, given); });
  const schedule::Schedule chosen =
      flags.loops.chosen(schedule::Schedule(lowered.program, tune::typical_sizes(graph, lowered, sizes)));
  const codegen::Executable code(finish(chosen, flags.loops.rule_parameters()), flags.loops.machine());
  return at_place(flags.graph, [&] { return api::run_lowered(code, graph, lowered, given, 0); });
}

Exit run_graph(const RunFlags& flags) {
  const LoopFlags& loops = flags.loops;
  if (loops.device.empty() &&
      (loops.chooses() || !loops.rules.empty() || !loops.parameters.empty() || !loops.instructions.empty()))
    throw Error("a schedule needs a --device");
  const ir::Graph graph = api::read_graph(flags.graph);
  std::vector<std::string> names;
  std::vector<ir::Output> wanted;
  for (const ir::Output& output : graph.outputs()) {
    names.push_back(output.name);
    if (flags.outputs.empty()) wanted.push_back(output);
  }
  std::vector<std::string> files;
  for (const std::string& assignment : flags.outputs) {
    const auto [position, file] = split_assignment("--output", assignment, names);
    wanted.push_back(graph.outputs()[position]);
    files.push_back(file);
  }
  // An input tensor may be overwritten, so that a state can be carried from one run to the next.
  check_outputs({flags.graph}, files);
  const eval::Bindings given = read_inputs(graph, flags.inputs);
  std::vector<ir::ValueId> values;
  for (const ir::Output& output : wanted) values.push_back(output.value);
  const std::vector<ir::Tensor> results =
      !loops.device.empty() ? run_generated(flags, graph, wanted, given) : at_place(flags.graph, [&] {
        return eval::evaluate(graph, values, given, eval::infer_sizes(graph, given));
      });
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (files.empty()) {
      print(
          fmt::format("{}: {}\n{}\n", printable(names[i]), to_string(results[i].type()), block_text(results[i], 0, 0)));
    } else {
      eval::write_npy(files[i], results[i]);
    }
  }
  return Exit::yes;
}

}  // namespace

Command run_command() {
  const auto flags = std::make_shared<RunFlags>();
  return {.name = "run",
          .summary = "Evaluate a graph",
          .example = "tautomer run model.onnx --input x=x.npy --output y=y.npy",
          .arguments = flags->loops.after(
              {{"GRAPH", &flags->graph, "FILE", "A .tg or .onnx file", true},
               {"--input", &flags->inputs, "NAME=FILE.npy", "The value of an input or a parameter"},
               {"-o,--output", &flags->outputs, "NAME=FILE.npy", "Save this output. Without any, all are printed"},
               device_argument(flags->loops.device, "Run generated code there, and not the interpreter")}),
          .run = [flags] { return run_graph(*flags); }};
}

}  // namespace tautomer::cli
