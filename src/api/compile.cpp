#include "tautomer/api/compile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <thread>

#include "tautomer/api/graph_file.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/suggest.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::api {
namespace {

/// Without a time limit, the search ends after this many candidates in a row that gain nothing.
constexpr std::size_t default_patience = 32;

}  // namespace

void check_assumed(const ir::SizeValues& assumed, const std::vector<std::string>& known) {
  for (const auto& [name, size] : assumed) {
    if (std::ranges::count(known, name) == 0)
      throw Error("--assume", fmt::format("the graph has no size {}{}", quote(name), suggestion(name, known)));
  }
}

Compilation::Compilation(const CompileRequest& request)
    : machine(codegen::machine_named(request.device, request.instructions)),
      graph(read_graph(request.input)),
      lowered(at_place(request.input, [&] { return loop::lower(graph, graph.outputs()); })),
      typical(tune::typical_sizes(graph, lowered, request.assumed)) {
  check_assumed(request.assumed, lowered.sizes);
  tune::Records records = request.records.empty() ? tune::Records() : tune::read_records(request.records);
  const auto cores = static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
  tune::Tuner tuner({machine, request.threads, cores, request.rules, request.stop, request.progress}, records);
  tuned = tuner.tune(graph, lowered, typical,
                     request.stop.seconds_left() ? std::numeric_limits<std::size_t>::max() : default_patience);
  if (tuned.candidates > 0 && !request.records.empty()) tune::write_records(request.records, records);
}

codegen::Library Compilation::build_library(std::string_view name) const {
  std::vector<ir::Tensor> constants;
  for (const ir::ValueId operand : std::span(lowered.operands).subspan(graph.inputs().size()))
    constants.push_back(graph[operand].data.value());
  return codegen::build_library(tuned.program, machine, name, constants);
}

std::vector<std::string> Compilation::warnings() const {
  std::vector<std::string> lines;
  std::ranges::copy_if(tuned.failures, std::back_inserter(lines),
                       [](const std::string& why) { return why.find(too_slow) == std::string::npos; });
  if (lines.empty()) return {};
  return {fmt::format("{} failed and went unused; the first: {}", counted(lines.size(), "candidate"), lines.front())};
}

std::string Compilation::summary() const {
  std::vector<std::string> sizes;
  for (const auto& [name, size] : typical) sizes.push_back(fmt::format("{}={}", printable(name), size));
  return fmt::format("{:.4g} ms{}{}, {}\n", 1e3 * tuned.seconds, sizes.empty() ? "" : " at ", fmt::join(sizes, ", "),
                     tuned.candidates == 0 ? "as recorded" : "the best of " + counted(tuned.candidates, "candidate"));
}

std::vector<ir::Tensor> run_lowered(const codegen::Executable& code, const ir::Graph& graph,
                                    const loop::Lowered& lowered, const eval::Bindings& given, int threads) {
  const ir::SizeValues known = eval::infer_sizes(graph, given);
  const std::vector<ir::Tensor> operands = eval::evaluate(graph, lowered.operands, given, known);
  ir::SizeValues sizes;
  for (std::size_t at = 0; at < lowered.sizes.size(); ++at)
    sizes[lowered.program.sizes[at]] = ir::evaluate(ir::Size::named(lowered.sizes[at]), known);
  return code.run(operands, sizes, threads);
}

}  // namespace tautomer::api
