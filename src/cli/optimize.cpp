#include <fmt/core.h>

#include <filesystem>
#include <memory>

#include "check.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "hand_over.hpp"
#include "loop_flags.hpp"
#include "outputs.hpp"
#include "pairs.hpp"
#include "tautomer/api/graph_file.hpp"
#include "tautomer/api/optimize_file.hpp"
#include "tautomer/onnx/model.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/text.hpp"
#include "tautomer/tune/records.hpp"
#include "tautomer/viewer/page.hpp"

namespace tautomer::cli {
namespace {

struct OptimizeFlags {
  api::OptimizeRequest request;
  std::vector<std::string> dims;
  std::vector<std::string> assumed;
  std::vector<std::string> bindings;
  std::vector<std::string> input_shapes;
  std::string numerics = "real";
  std::string html;
  bool check = false;
  SearchFlags search;
};

ir::Range parse_range(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos && !to_number<std::int64_t>(text))
    throw Error("expected LO..HI, LO.. or one number, as in 1..8");
  const std::int64_t low = parse_size(text.substr(0, dots));
  if (dots == std::string_view::npos) return {low, low};
  if (dots + 2 == text.size()) return {low, std::nullopt};
  const std::int64_t high = parse_size(text.substr(dots + 2));
  if (high < low) throw Error("a range needs LO <= HI");
  return {low, high};
}

ir::Extents parse_extents(std::string_view text) {
  ir::Extents extents;
  if (text.empty()) return extents;
  for (const std::string_view size : split(text, ',')) extents.push_back(parse_size(trimmed(size)));
  return extents;
}

/// The graph alone may take the place of the one read.
void check_paths(const OptimizeFlags& flags) {
  const api::OptimizeRequest& request = flags.request;
  std::vector<std::string> inputs = rule_files(request.rules);
  if (!request.profile.empty()) inputs.push_back(request.profile);
  for (const auto& [name, value] : request.bindings) {
    if (const auto& text = std::get<std::string>(value); extension_of(text) == ".npy") inputs.push_back(text);
  }
  const bool writes_onnx = extension_of(request.output) == ".onnx";
  const std::string side_file = writes_onnx ? onnx::side_file_of(request.output) : "";
  const std::string records = request.kernels.empty() ? "" : tune::records_beside(request.kernels);
  check_outputs(inputs, {request.output, side_file, flags.search.report, flags.html, request.kernels, records});
  const bool changes_format = !writes_onnx && extension_of(request.input) == ".onnx";
  check_outputs({request.input},
                {changes_format ? request.output : "", flags.search.report, flags.html, request.kernels, records});
}

Exit run_optimize(OptimizeFlags& flags) {
  api::OptimizeRequest& request = flags.request;
  for (const std::string& name : request.outputs) {
    if (request.output.empty() && (extension_of(name) == ".onnx" || extension_of(name) == ".tg"))
      throw Error("--output",
                  fmt::format("this selects outputs of the graph; to name the file, write -o {}", quote(name)));
  }
  if (request.output.empty() && !request.dry_run) throw Error("name the output with -o, or add --dry-run");
  if (request.output.empty())
    request.output = api::graph_format(request.input) == api::GraphFormat::onnx ? "out.onnx" : "out.tg";
  if (!flags.html.empty()) viewer::check_available();
  read_pairs("--dim", flags.dims, parse_range, request.dims);
  read_pairs("--input-shape", flags.input_shapes, parse_extents, request.input_shapes);
  read_pairs("--assume", flags.assumed, parse_size, request.assumed);
  read_pairs("--bind", flags.bindings, [](std::string_view text) { return std::string(text); }, request.bindings);
  check_paths(flags);
  if (const auto folder = std::filesystem::path(request.output).parent_path(); !request.dry_run && !folder.empty()) {
    std::error_code failure;
    if (!is_directory(folder, failure)) throw Error(request.output, "cannot write: there is no such folder");
  }
  if (flags.check && (request.dry_run || request.input == "-"))
    throw Error("--check", "this needs an input file, and no --dry-run");
  if (flags.check && hand_over("--check") != Exit::yes) return Exit::bad_input;
  request.numerics = flags.numerics == "exact" ? optimize::Numerics::exact : optimize::Numerics::real;
  request.threads = flags.search.thread_count();
  request.stop = flags.search.start();
  request.progress = status_line();

  OptionalFile report_file(flags.search.report);
  OptionalFile page_file(flags.html);
  const api::Optimization optimization(request);
  if (const Exit verdict = flags.check ? check_result(optimization) : Exit::yes; verdict != Exit::yes) return verdict;
  optimization.write_kernels(request.kernels);
  const api::OptimizeResult result = optimization.write(request.output);
  const Json report = report_file.is_wanted() || page_file.is_wanted() ? api::report_json(request, result) : Json();
  if (report_file.is_wanted()) report_file.write(report.dump());
  if (page_file.is_wanted()) page_file.write(viewer::report_page(report));
  for (const std::string& warning : api::warnings(result)) warn(warning);
  const std::string summary =
      api::summary(request, result) + (flags.check ? "It agrees with the input in ONNX Runtime.\n" : "");
  print_aside(summary, request.output == "-" || flags.search.report == "-" || flags.html == "-");
  return Exit::yes;
}

}  // namespace

Command optimize_command() {
  const auto flags = std::make_shared<OptimizeFlags>();
  api::OptimizeRequest& request = flags->request;
  return {
      .name = "optimize",
      .summary = "Write an equivalent graph that is no dearer",
      .example = "tautomer optimize model.onnx -o cheaper.onnx --dim batch=1..8 --assume sequence=128",
      .arguments = flags->search.after({
          {"IN", &request.input, "GRAPH", "A .onnx or .tg file", true},
          {"-o", &request.output, "GRAPH", "Where to write the result, as .onnx or .tg"},
          {"--dim", &flags->dims, "NAME=LO..HI", "Promise a range for a named size, or pin it with NAME=N"},
          {"--input-shape", &flags->input_shapes, "NAME=N,N,...", "Fix the shape of an input, in the signature too"},
          {"--assume", &flags->assumed, "NAME=N", "A typical size: it guides cost, and the result stays right at any"},
          {"--param", &request.params, "NAME", "This input is known ahead of time, so work on it alone is free"},
          {"--bind", &flags->bindings, "NAME=VALUE", "Make an input a constant: FILE.npy, or numbers such as 0,1"},
          {"--freeze", &request.freeze, "", "Treat initializers that callers could override as constants"},
          {"--output", &request.outputs, "NAME", "Keep only these outputs, or parts: 'present.*', 'logits[:, -1]'"},
          {"--target", &request.target, "NAME", "'portable' (the default) chooses by FLOPs, 'onnxruntime' by time"},
          {"--profile", &request.profile, "FILE", "Estimate time by what 'tautomer calibrate' measured"},
          {"--dispatch", &request.dispatch, "", "Where no form wins at every size, keep two under an If"},
          {"--kernels", &request.kernels, "LIB.so",
           "Also fuse nodes into tuned kernels, in a library for ONNX Runtime"},
          instructions_argument(request.instructions),
          {"--op-cost", &request.op_cost, "N", "FLOPs charged for each run-time operator (default: 1024)"},
          {"--numerics",
           &flags->numerics,
           "real|exact",
           "Stay within the original's rounding error (default), or keep every bit",
           false,
           {"real", "exact"}},
          {"--max-growth", &request.max_growth_percent, "PERCENT", "How much larger the file may get (default: 10)"},
          {"--rules", &request.rules, "SET", "A rule file, 'synthesized' or 'core' (default: those two)"},
          {"--skip-rule", &request.skipped_rules, "NAME", "Do not use this rule"},
          {"--keep-node", &request.kept_nodes, "NAME", "Leave this node as it is"},
          {"--check", &flags->check, "", "Write the result only if it agrees with the input in ONNX Runtime"},
          {"--dry-run", &request.dry_run, "", "Say what would change, and write no graph"},
          {"--html", &flags->html, "PAGE.html", "Write the report as a page that shows each rewrite"},
      }),
      .run = [flags] { return run_optimize(*flags); },
  };
}

}  // namespace tautomer::cli
