#include "tautomer/api/optimize_file.hpp"

#include <algorithm>

#include "kernel_library.hpp"
#include "savings.hpp"
#include "signature.hpp"
#include "tautomer/api/optimization.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/ir/term.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/target/targets.hpp"

namespace tautomer::api {
namespace {

/// Even the smallest model may grow by this many bytes.
constexpr double least_growth = 4096;
/// The share of the growth limit that constants may use. The rest is for new nodes and names.
constexpr double constants_share = 0.75;

/// A larger result is not read back, since that would double the time for a gain that is rare and small.
constexpr std::size_t most_nodes_reread = 128;
constexpr int most_rereads = 4;

void append_report(optimize::Report& report, optimize::Report more) {
  report.after = std::move(more.after);
  report.seconds_after = more.seconds_after;
  report.example_seconds_after = more.example_seconds_after;
  report.declined = std::move(more.declined);
  report.advice = std::move(more.advice);
  report.example.merge(more.example);
  report.rule_texts.merge(more.rule_texts);
  if (report.side_savings && more.side_savings) {
    using optimize::SideSavings;
    for (const auto part : {&SideSavings::merged, &SideSavings::folded, &SideSavings::dead})
      add_work(*report.side_savings.*part, *more.side_savings.*part);
  }
  report.merged += more.merged;
  report.folded += more.folded;
  std::ranges::move(more.applied, std::back_inserter(report.applied));
  for (std::string& warning : more.warnings) {
    if (std::ranges::count(report.warnings, warning) == 0) report.warnings.push_back(std::move(warning));
  }
}

void check_options(const OptimizeRequest& request) {
  if (request.target != "portable" && request.target != "onnxruntime")
    throw Error("--target",
                "unknown target " + quote(request.target) + "; the choices are 'portable' and 'onnxruntime'");
  if (request.op_cost < 0) throw Error("--op-cost", "expected a whole number from 0 up");
  if (!(request.max_growth_percent >= 0)) throw Error("--max-growth", "expected a number from 0 up");
  if (request.threads < 1) throw Error("--threads", "expected a whole number from 1 up");
}

FileSize text_size(const ir::Graph& graph, std::span<const ir::NodeId> nodes, std::size_t bytes) {
  FileSize size{nodes.size(), bytes};
  for (const ir::NodeId id : nodes) ++size.operators[graph[id].operation.name()];
  return size;
}

}  // namespace

Optimization::Optimization(OptimizeRequest request)
    : request_(std::move(request)),
      input_format_(graph_format(request_.input)),
      profile_(request_.profile.empty() ? target::Profile::shipped() : target::Profile::read(request_.profile)) {
  check_options(request_);
  // A bad name should not cost a whole search.
  if (output_format(request_.output) == GraphFormat::text && request_.dispatch)
    throw Error("--dispatch", "a .tg file has no conditionals; write a .onnx file");
  if (!request_.kernels.empty()) check_kernel_request(request_, output_format(request_.output));
  if (input_format_ == GraphFormat::onnx) {
    read_onnx();
  } else {
    read_text_graph();
  }
  specialize();
  if (!request_.kernels.empty()) check_has_no_kernels(graph_);
  const optimize::Rules rules(request_.rules, request_.skipped_rules);
  const double growth = std::max(least_growth, static_cast<double>(size_.bytes) * request_.max_growth_percent / 100);
  report_ = search(graph_, writer_, rules,
                   static_cast<std::uint64_t>(std::min(std::max(growth * constants_share, growth - 65536), 0x1p60)));
  if (input_format_ == GraphFormat::onnx && output_format(request_.output) == GraphFormat::onnx) settle(rules);
  if (!request_.kernels.empty())
    kernels_ =
        generate_kernels(graph_, request_, target::OnnxRuntime(request_.op_cost, writer_.format(), profile_), report_);
}

/// Leaves the request's outputs without globs.
void Optimization::specialize() {
  at_place(request_.input + ": --param", [&] { optimize::mark_params(graph_, request_.params); });
  at_place(request_.input + ": --keep-node", [&] { optimize::keep_nodes(graph_, request_.kept_nodes); });
  if (request_.outputs.empty()) return;
  deselected_nodes_ = optimize::count_nodes(graph_);
  at_place(request_.input + ": --output", [&] {
    request_.outputs = optimize::expand_globs(graph_, request_.outputs);
    optimize::select_outputs(graph_, request_.outputs);
  });
  deselected_nodes_ -= optimize::count_nodes(graph_);
}

/// What was written as several nodes may read back in a form that has more to gain. A second run must not find that.
void Optimization::settle(const optimize::Rules& rules) {
  const auto reread = [&](const ir::Graph& graph, const onnx::Writer& writer) {
    return at_place(request_.output, [&] { return writer.reread(graph); });
  };
  if (!report_.finished || request_.dispatch || graph_.live_nodes().size() > most_nodes_reread) return;
  std::optional<onnx::Model> written = reread(graph_, writer_);
  for (int pass = 0; written && pass < most_rereads && report_.finished; ++pass) {
    const onnx::ImportOptions first = import_options();
    onnx::Imported again = onnx::import_graph(*written, {.ranges = first.ranges, .pinned = first.pinned});
    for (const ir::ValueId input : again.graph.inputs()) {
      if (std::ranges::count(request_.params, again.graph[input].name) > 0)
        again.graph.edit(input).kind = ir::ValueKind::param;
    }
    optimize::keep_nodes(again.graph, request_.kept_nodes, optimize::Missing::allowed);
    optimize::Report more = search(again.graph, again.writer, rules, 0);
    report_.finished = more.finished;
    written = reread(again.graph, again.writer);
    if (!written) return;
    graph_ = std::move(again.graph);
    writer_ = std::move(again.writer);
    append_report(report_, std::move(more));
  }
}

GraphFormat Optimization::output_format(const std::string& path) const {
  return path == "-" ? input_format_ : graph_format(path);
}

void Optimization::read_onnx() {
  const onnx::Model model = onnx::Model::read(request_.input);
  size_ = {model.node_count(), model.byte_size(), model.operators()};
  signature_ = signature_of(request_, model.inputs());
  onnx::Imported imported = onnx::import_graph(model, import_options());
  check_assumed_names(request_, model.inputs(), imported.data_sizes);
  data_sizes_ = std::move(imported.data_sizes);
  unused_nodes_ = static_cast<std::int64_t>(imported.unused_nodes);
  graph_ = std::move(imported.graph);
  writer_ = std::move(imported.writer);
}

onnx::ImportOptions Optimization::import_options() const {
  onnx::ImportOptions options{request_.freeze,   signature_.bindings, signature_.ranges,
                              signature_.shaped, signature_.shaped,   request_.input_shapes};
  // A text graph has no signature apart from its types.
  if (output_format(request_.output) == GraphFormat::text) return options;
  for (const auto& [name, range] : signature_.ranges.declared) {
    if (range.high == range.low) options.pinned.emplace(name, range.low);
  }
  return options;
}

void Optimization::read_text_graph() {
  text_ = read_text(request_.input);
  graph_ = ir::parse_graph(text_, request_.input);
  std::vector<ir::NodeId> nodes;
  for (std::size_t index = 0; index < graph_.node_count(); ++index) nodes.emplace_back(index);
  size_ = text_size(graph_, nodes, text_.size());
  unused_nodes_ = std::ssize(nodes) - optimize::count_nodes(graph_);
  for (const std::string& name : ir::made_up_sizes(graph_, text_)) {
    // What a flag says of `None` holds for each size that the file writes so.
    if (request_.dims.contains("None")) request_.dims.emplace(name, request_.dims.at("None"));
    if (request_.assumed.contains("None")) request_.assumed.emplace(name, request_.assumed.at("None"));
  }
  signature_ = signature_of(request_, graph_);
  graph_.ranges = signature_.ranges;
  if (signature_.bindings.empty() && signature_.shaped.empty()) return;
  graph_ = at_place(request_.input + ": --bind",
                    [&] { return optimize::bind_inputs(graph_, signature_.bindings, signature_.shaped); });
}

optimize::Report Optimization::search(ir::Graph& graph, const onnx::Writer& writer, const optimize::Rules& rules,
                                      std::uint64_t growth_allowance) const {
  const bool writes_onnx = output_format(request_.output) == GraphFormat::onnx;
  const std::optional format = writes_onnx ? std::optional(writer.format()) : std::nullopt;
  const target::Portable portable(request_.op_cost, format, profile_);
  const target::OnnxRuntime runtime(request_.op_cost, format, profile_);
  // Before opset 11 the branches of an `If` must have one shape, and `Greater` came to integers in 9.
  if (request_.dispatch && format->opset < 11) throw Error("--dispatch", "this needs a model of opset 11 or later");
  return optimize::optimize(graph, rules,
                            {.assumed = request_.assumed,
                             .numerics = request_.numerics,
                             .growth_allowance = growth_allowance,
                             .threads = request_.threads,
                             .stop = request_.stop,
                             .progress = request_.progress,
                             .target = request_.target == "portable" ? &portable : &runtime,
                             .dispatch = request_.dispatch});
}

void Optimization::write_text_graph(const std::string& path, OptimizeResult& result) const {
  const std::vector<ir::NodeId> nodes = graph_.live_nodes();
  result.changed |= nodes.size() != size_.nodes || !request_.bindings.empty() || !request_.outputs.empty() ||
                    !signature_.shaped.empty();
  // The file itself keeps its comments and its layout.
  const bool is_as_read = !text_.empty() && !result.changed && request_.dims.empty() && request_.params.empty();
  const std::string text = is_as_read ? text_ : at_place(path, [&] { return ir::write_graph(graph_); });
  result.after = text_size(graph_, nodes, text.size());
  if (!request_.dry_run) write_file(path, text);
}

OptimizeResult Optimization::write(const std::string& path) const {
  OptimizeResult result{
      .report = report_,
      .before = size_,
      .changed = !report_.applied.empty() || !report_.kernels.empty() || report_.merged + report_.folded > 0,
      .dims = input_format_ == GraphFormat::onnx ? signature_.ranges.declared : graph_.ranges.declared,
      .input_sizes = input_size_names(graph_),
      .data_sizes = data_sizes_,
      .unused_nodes = unused_nodes_,
      .deselected_nodes = deselected_nodes_};
  if (output_format(path) == GraphFormat::text) {
    write_text_graph(path, result);
  } else {
    const onnx::Written written = request_.dry_run ? writer_.measure(graph_, path) : writer_.write(graph_, path);
    result.after = {written.nodes, written.bytes, written.operators};
    if (input_format_ == GraphFormat::onnx) result.changed = written.changed;
  }
  return result;
}

void Optimization::write_kernels(const std::string& path) const {
  if (!request_.kernels.empty() && !request_.dry_run) write_file(path, kernels_);
}

OptimizeResult optimize_file(const OptimizeRequest& request) {
  const Optimization optimization(request);
  optimization.write_kernels(request.kernels);
  return optimization.write(request.output);
}

}  // namespace tautomer::api
