#include "tautomer/api/optimize_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "binding.hpp"
#include "tautomer/api/graph_file.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/onnx/model.hpp"
#include "tautomer/optimize/specialize.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/suggest.hpp"

namespace tautomer::api {
namespace {

/// Even the smallest model may grow by this many bytes.
constexpr double least_growth = 4096;
/// The share of the growth limit that constants may use. The rest is for new nodes and names.
constexpr double constants_share = 0.75;

using Inputs = std::vector<onnx::Input>;

/// A graph as it was read, with what the user said of it put in.
struct Source {
  ir::Graph graph;
  onnx::Writer writer;
  FileSize size;
  /// Of a `.tg` file.
  std::string text;
};

/// Runs `action`, and puts `place` before the message of an `Error` that it throws.
template <class Action>
decltype(auto) at(const std::string& place, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(place, error.what());
  }
}

void require_size(const std::string& name, const Inputs& inputs) {
  std::vector<std::string> known;
  for (const onnx::Input& input : inputs) {
    for (const ir::Size& size : input.type.shape) collect_names(size, known);
  }
  if (std::ranges::count(known, name) != 0) return;
  throw Error(fmt::format("no input has the size {}{}", quote(name),
                          known.empty() ? "; all sizes are fixed" : suggestion(name, known)));
}

/// `ranges`, narrowed by the request's. A graph that was optimized for a range may be wrong outside it.
ir::Ranges promised_ranges(const OptimizeRequest& request, const Inputs& inputs, ir::Ranges ranges) {
  for (const auto& entry : request.dims) {
    at(request.input + ": --dim", [&] {
      const auto& [name, promised] = entry;
      require_size(name, inputs);
      ir::Range range = ranges.of(name);
      range.low = std::max(range.low, promised.low);
      if (promised.high) range.high = std::min(*promised.high, range.high.value_or(*promised.high));
      if (range.high.value_or(range.low) < range.low)
        throw Error(fmt::format("no value of {} is in both this range and the graph's", quote(name)));
      ranges.declared[name] = range;
    });
  }
  for (const auto& entry : request.assumed) {
    at(request.input + ": --assume", [&] {
      const auto& [name, value] = entry;
      require_size(name, inputs);
      const ir::Range range = ranges.of(name);
      if (value < range.low || value > range.high.value_or(value))
        throw Error(fmt::format("{} is outside the range of {}", value, quote(name)));
    });
  }
  return ranges;
}

optimize::Bindings read_bindings(const OptimizeRequest& request, const Inputs& inputs) {
  std::vector<std::string> known;
  for (const onnx::Input& input : inputs) known.push_back(input.name);
  optimize::Bindings bindings;
  for (const auto& entry : request.bindings) {
    const auto input = std::ranges::find(inputs, entry.first, &onnx::Input::name);
    if (input == inputs.end()) {
      throw Error(request.input + ": --bind",
                  fmt::format("there is no input {}{}", quote(entry.first), suggestion(entry.first, known)));
    }
    const std::string place = fmt::format("{}: --bind {}", request.input, quote(entry.first));
    bindings.emplace(entry.first, at(place, [&] { return read_binding(entry.second, input->type); }));
  }
  return bindings;
}

Source read_onnx(const OptimizeRequest& request) {
  const onnx::Model model = onnx::Model::read(request.input);
  onnx::Imported imported = onnx::import_graph(
      model, {request.freeze, read_bindings(request, model.inputs()), promised_ranges(request, model.inputs(), {})});
  return {std::move(imported.graph), std::move(imported.writer), {model.node_count(), model.byte_size()}, {}};
}

Source read_text_graph(const OptimizeRequest& request) {
  Source source{.text = read_text(request.input)};
  source.graph = ir::parse_graph(source.text, request.input);
  source.size = {source.graph.node_count(), source.text.size()};
  Inputs inputs;
  for (const ir::ValueId input : source.graph.inputs())
    inputs.push_back({source.graph[input].name, source.graph[input].type});
  source.graph.ranges = promised_ranges(request, inputs, source.graph.ranges);
  if (const optimize::Bindings bindings = read_bindings(request, inputs); !bindings.empty()) {
    source.graph = at(request.input + ": --bind", [&] { return optimize::bind_inputs(source.graph, bindings); });
  }
  return source;
}

void specialize(ir::Graph& graph, const OptimizeRequest& request) {
  at(request.input + ": --param", [&] { optimize::mark_params(graph, request.params); });
  at(request.input + ": --keep-node", [&] { optimize::keep_nodes(graph, request.kept_nodes); });
  if (!request.outputs.empty())
    at(request.input + ": --output", [&] { optimize::select_outputs(graph, request.outputs); });
}

optimize::Options search_options(const OptimizeRequest& request, const Source& source) {
  const double growth =
      std::max(least_growth, static_cast<double>(source.size.bytes) * request.max_growth_percent / 100);
  optimize::Options options{.assumed = request.assumed,
                            .op_cost = request.op_cost,
                            .numerics = request.numerics,
                            .growth_allowance = static_cast<std::uint64_t>(
                                std::min(std::max(growth * constants_share, growth - 65536), 0x1p60)),
                            .threads = request.threads,
                            .stop = request.stop,
                            .progress = request.progress};
  if (graph_format(request.output) == GraphFormat::onnx) {
    options.can_write = [&source](const ir::Operation& operation, std::span<const ir::Type> operands) {
      return source.writer.can_write(operation, operands);
    };
  }
  return options;
}

void write_text_graph(const OptimizeRequest& request, const Source& source, OptimizeResult& result) {
  const std::size_t nodes = source.graph.live_nodes().size();
  result.changed |= nodes != source.size.nodes || !request.bindings.empty() || !request.outputs.empty();
  // The file itself keeps its comments and its layout.
  const bool is_as_read = !source.text.empty() && !result.changed && request.dims.empty() && request.params.empty();
  const std::string text = is_as_read ? source.text : at(request.output, [&] { return ir::write_graph(source.graph); });
  result.after = {nodes, text.size()};
  if (!request.dry_run) write_file(request.output, text);
}

}  // namespace

OptimizeResult optimize_file(const OptimizeRequest& request) {
  const GraphFormat output_format = graph_format(request.output);
  const bool reads_onnx = graph_format(request.input) == GraphFormat::onnx;
  Source source = reads_onnx ? read_onnx(request) : read_text_graph(request);
  specialize(source.graph, request);

  const optimize::Rules rules(request.rules, request.skipped_rules);
  OptimizeResult result{optimize::optimize(source.graph, rules, search_options(request, source)), source.size};
  result.changed = !result.report.applied.empty() || result.report.merged + result.report.folded > 0;
  if (output_format == GraphFormat::text) {
    write_text_graph(request, source, result);
  } else {
    const onnx::Written written = request.dry_run ? source.writer.measure(source.graph, request.output)
                                                  : source.writer.write(source.graph, request.output);
    result.after = {written.nodes, written.bytes};
    if (reads_onnx) result.changed = written.changed;
  }
  return result;
}

}  // namespace tautomer::api
