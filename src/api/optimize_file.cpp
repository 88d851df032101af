#include "tautomer/api/optimize_file.hpp"

#include <algorithm>

#include "signature.hpp"
#include "tautomer/api/optimization.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/target/portable.hpp"

namespace tautomer::api {
namespace {

/// Even the smallest model may grow by this many bytes.
constexpr double least_growth = 4096;
/// The share of the growth limit that constants may use. The rest is for new nodes and names.
constexpr double constants_share = 0.75;

void check_options(const OptimizeRequest& request) {
  if (request.target != "portable")
    throw Error("--target", "unknown target " + quote(request.target) + "; the only one is 'portable'");
  if (request.op_cost < 0) throw Error("--op-cost", "expected a whole number from 0 up");
  if (!(request.max_growth_percent >= 0)) throw Error("--max-growth", "expected a number from 0 up");
  if (request.threads < 1) throw Error("--threads", "expected a whole number from 1 up");
}

/// Leaves the request's outputs without globs.
void specialize(ir::Graph& graph, OptimizeRequest& request) {
  at_place(request.input + ": --param", [&] { optimize::mark_params(graph, request.params); });
  at_place(request.input + ": --keep-node", [&] { optimize::keep_nodes(graph, request.kept_nodes); });
  if (request.outputs.empty()) return;
  at_place(request.input + ": --output", [&] {
    request.outputs = optimize::expand_globs(graph, request.outputs);
    optimize::select_outputs(graph, request.outputs);
  });
}

}  // namespace

Optimization::Optimization(OptimizeRequest request)
    : request_(std::move(request)), input_format_(graph_format(request_.input)) {
  check_options(request_);
  output_format(request_.output);  // A bad name should not cost a whole search.
  if (input_format_ == GraphFormat::onnx) {
    read_onnx();
  } else {
    read_text_graph();
  }
  specialize(graph_, request_);
  const bool writes_onnx = output_format(request_.output) == GraphFormat::onnx;
  const target::Portable target(request_.op_cost, writes_onnx ? std::optional(writer_.format()) : std::nullopt);
  report_ = optimize::optimize(graph_, optimize::Rules(request_.rules, request_.skipped_rules), search_options(target));
}

GraphFormat Optimization::output_format(const std::string& path) const {
  return path == "-" ? input_format_ : graph_format(path);
}

void Optimization::read_onnx() {
  const onnx::Model model = onnx::Model::read(request_.input);
  size_ = {model.node_count(), model.byte_size()};
  signature_ = signature_of(request_, model.inputs(), {});
  onnx::ImportOptions options{request_.freeze,   signature_.bindings, signature_.ranges,
                              signature_.shaped, signature_.shaped,   request_.input_shapes};
  // A text graph has no signature apart from its types.
  for (const auto& [name, range] : signature_.ranges.declared) {
    if (range.high == range.low && output_format(request_.output) == GraphFormat::onnx)
      options.pinned.emplace(name, range.low);
  }
  onnx::Imported imported = onnx::import_graph(model, options);
  graph_ = std::move(imported.graph);
  writer_ = std::move(imported.writer);
}

void Optimization::read_text_graph() {
  text_ = read_text(request_.input);
  graph_ = ir::parse_graph(text_, request_.input);
  size_ = {graph_.node_count(), text_.size()};
  std::vector<onnx::Input> inputs;
  for (const ir::ValueId input : graph_.inputs()) inputs.push_back({graph_[input].name, graph_[input].type});
  signature_ = signature_of(request_, std::move(inputs), graph_.ranges);
  graph_.ranges = signature_.ranges;
  if (signature_.bindings.empty() && signature_.shaped.empty()) return;
  graph_ = at_place(request_.input + ": --bind",
                    [&] { return optimize::bind_inputs(graph_, signature_.bindings, signature_.shaped); });
}

optimize::Options Optimization::search_options(const target::Target& target) const {
  const double growth = std::max(least_growth, static_cast<double>(size_.bytes) * request_.max_growth_percent / 100);
  return {.assumed = request_.assumed,
          .numerics = request_.numerics,
          .growth_allowance =
              static_cast<std::uint64_t>(std::min(std::max(growth * constants_share, growth - 65536), 0x1p60)),
          .threads = request_.threads,
          .stop = request_.stop,
          .progress = request_.progress,
          .target = &target};
}

void Optimization::write_text_graph(const std::string& path, OptimizeResult& result) const {
  const std::size_t nodes = graph_.live_nodes().size();
  result.changed |=
      nodes != size_.nodes || !request_.bindings.empty() || !request_.outputs.empty() || !signature_.shaped.empty();
  // The file itself keeps its comments and its layout.
  const bool is_as_read = !text_.empty() && !result.changed && request_.dims.empty() && request_.params.empty();
  const std::string text = is_as_read ? text_ : at_place(path, [&] { return ir::write_graph(graph_); });
  result.after = {nodes, text.size()};
  if (!request_.dry_run) write_file(path, text);
}

OptimizeResult Optimization::write(const std::string& path) const {
  OptimizeResult result{
      .report = report_,
      .before = size_,
      .changed = !report_.applied.empty() || report_.merged + report_.folded > 0,
      .dims = input_format_ == GraphFormat::onnx ? signature_.ranges.declared : graph_.ranges.declared,
      .input_sizes = input_size_names(graph_)};
  if (output_format(path) == GraphFormat::text) {
    write_text_graph(path, result);
  } else {
    const onnx::Written written = request_.dry_run ? writer_.measure(graph_, path) : writer_.write(graph_, path);
    result.after = {written.nodes, written.bytes};
    if (input_format_ == GraphFormat::onnx) result.changed = written.changed;
  }
  return result;
}

OptimizeResult optimize_file(const OptimizeRequest& request) { return Optimization(request).write(request.output); }

}  // namespace tautomer::api
