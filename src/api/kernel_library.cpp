#include "kernel_library.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tautomer/codegen/library.hpp"
#include "tautomer/loop/text.hpp"
#include "tautomer/optimize/kernels.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/tune/tune.hpp"

namespace tautomer::api {
namespace {

/// A kernel's search goes on for one candidate without a gain for each such share of the model's time.
constexpr double share_per_candidate = 0.005;
constexpr double most_patience = 16;

}  // namespace

void check_kernel_request(const OptimizeRequest& request, GraphFormat output) {
  const codegen::Machine machine = codegen::machine_named("cpu", request.instructions);
  at_place("--kernels", [&] {
    if (request.target != "onnxruntime") throw Error("this needs --target onnxruntime");
    if (output != GraphFormat::onnx) throw Error("a .tg file has no custom operators; write a .onnx file");
    if (request.numerics == optimize::Numerics::exact)
      throw Error("a kernel rounds in its own way, so this does not go with --numerics exact");
    if (!request.dry_run) AtomicFile{request.kernels};
    tune::read_records(tune::records_beside(request.kernels));
    codegen::build_operators({}, {}, ir::kernel_domain, machine);
  });
}

void check_has_no_kernels(const ir::Graph& graph) {
  for (const ir::NodeId id : graph.live_nodes()) {
    if (graph[id].operation.is_opaque() && graph[id].operation.text("label").starts_with(ir::kernel_domain))
      throw Error("--kernels", "the model has generated kernels already; start from its original");
  }
}

std::string generate_kernels(ir::Graph& graph, const OptimizeRequest& request, const target::Target& target,
                             optimize::Report& report) {
  const codegen::Machine machine = codegen::machine_named("cpu", request.instructions);
  const std::string records_file = tune::records_beside(request.kernels);
  tune::Records records = tune::read_records(records_file);
  const std::size_t recorded = records.size();
  std::size_t kinds = 0;
  const Progress progress = [&](std::string_view status) {
    request.progress(fmt::format("kernel {}, {}", kinds, status));
  };
  tune::Tuner tuner({.machine = machine,
                     .builders = request.threads,
                     .stop = request.stop,
                     .progress = request.progress ? progress : Progress()},
                    records);
  std::map<std::string, loop::Program> programs;
  const auto make = [&](const optimize::KernelRequest& kernel) -> std::optional<optimize::MeasuredKernel> {
    ++kinds;
    try {
      const loop::Lowered lowered = loop::lower(kernel.graph, kernel.graph.outputs());
      tune::Tuned tuned =
          tuner.tune(kernel.graph, lowered, tune::typical_sizes(kernel.graph, lowered, kernel.sizes),
                     static_cast<std::size_t>(std::min(kernel.share / share_per_candidate, most_patience)));
      // A model that meets another's library then fails to load, unless the kernel is the same.
      const std::string name = "Kernel_" + tune::digest_of(to_string(tuned.program));
      programs.emplace(name, std::move(tuned.program));
      return optimize::MeasuredKernel{name, tuned.seconds};
    } catch (const Error& error) {
      report.warnings.push_back(fmt::format("some nodes got no kernel: {}", error.what()));
      return std::nullopt;
    }
  };
  optimize::use_kernels(graph, {.assumed = request.assumed, .stop = request.stop, .target = &target}, make, report);
  if (records.size() != recorded && !request.dry_run) tune::write_records(records_file, records);

  std::vector<std::string> names;
  std::vector<loop::Program> used;
  for (auto& [name, program] : programs) {
    if (std::ranges::count(report.kernels, name, &optimize::KernelUse::name) == 0) continue;
    names.push_back(name);
    used.push_back(std::move(program));
  }
  return codegen::build_operators(used, names, ir::kernel_domain, machine);
}

}  // namespace tautomer::api
