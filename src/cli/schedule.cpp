#include <fmt/format.h>

#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "loop_flags.hpp"
#include "outputs.hpp"
#include "pairs.hpp"
#include "tautomer/api/compile.hpp"
#include "tautomer/api/graph_file.hpp"
#include "tautomer/codegen/source.hpp"
#include "tautomer/loop/text.hpp"

namespace tautomer::cli {
namespace {

struct ScheduleFlags {
  std::string graph;
  LoopFlags loops{.device = "cpu"};
  std::vector<std::string> assumed;
  bool finishes = false;
  bool emits = false;
  std::string saved_trace;
  std::string report;
};

schedule::Schedule read_start(const ScheduleFlags& flags) {
  ir::SizeValues assumed;
  read_pairs("--assume", flags.assumed, parse_size, assumed);
  if (extension_of(flags.graph) == ".loops") {
    loop::Program program = loop::parse_program(read_text(flags.graph), flags.graph);
    api::check_assumed(assumed, program.sizes);
    return schedule::Schedule(std::move(program), assumed);
  }
  const ir::Graph graph = api::read_graph(flags.graph);
  const loop::Lowered lowered = at_place(flags.graph, [&] { return loop::lower(graph, graph.outputs()); });
  api::check_assumed(assumed, lowered.sizes);
  return schedule::Schedule(lowered.program, tune::typical_sizes(graph, lowered, assumed));
}

void list_sketches(const ScheduleFlags& flags, const schedule::Schedule& start, bool prints) {
  Json::Array sketches;
  std::string text;
  for (const schedule::Schedule& sketch : flags.loops.sketches(start)) {
    const std::vector<schedule::Decision> open = open_decisions(start, sketch);
    text += fmt::format("sketch {}: {}, {}\n", sketches.size(), counted(sketch.program().nests.size(), "nest"),
                        counted(open.size(), "decision"));
    Json::Array decisions;
    for (const schedule::Instruction& instruction : sketch.trace()) {
      if (!instruction.decision) continue;
      const std::vector<std::int64_t>& candidates = open[decisions.size()].candidates;
      const std::string subject = instruction.name == "sample_location"
                                      ? "location of " + sketch.name_of(instruction.arguments[0])
                                  : instruction.name == "sample_factor" ? "tile"
                                                                        : "one of";
      text += fmt::format("  {}: {}\n", subject, fmt::join(candidates, ", "));
      decisions.emplace_back(Json::Object{{"candidates", Json::Array(candidates.begin(), candidates.end())}});
    }
    sketches.emplace_back(Json::Object{{"decisions", std::move(decisions)}});
  }
  if (!flags.report.empty())
    write_file(
        flags.report,
        Json(Json::Object{{"format", "tautomer-schedule-report"}, {"version", 1}, {"sketches", std::move(sketches)}})
            .dump());
  if (prints && flags.report != "-") print(text);
}

Exit run_schedule(const ScheduleFlags& flags) {
  check_outputs({flags.graph, flags.loops.trace}, {flags.report, flags.saved_trace});
  const schedule::Schedule start = read_start(flags);
  const bool chooses = flags.loops.chooses() || flags.finishes || flags.emits || !flags.saved_trace.empty();
  if (!chooses || !flags.report.empty()) list_sketches(flags, start, !chooses);
  if (!chooses) return Exit::yes;
  const schedule::Schedule chosen = flags.loops.chosen(start);
  const loop::Program program =
      flags.finishes || flags.emits ? finish(chosen, flags.loops.rule_parameters()) : chosen.program();
  if (!flags.saved_trace.empty()) write_file(flags.saved_trace, to_json(without_unused_queries(chosen.trace())).dump());
  if (flags.saved_trace != "-")
    print_aside(flags.emits ? codegen::device_source(program, flags.loops.machine()) : to_string(program),
                flags.report == "-");
  return Exit::yes;
}

}  // namespace

Command schedule_command() {
  const auto flags = std::make_shared<ScheduleFlags>();
  return {.name = "schedule",
          .summary = "List the ways to arrange a graph's loops, or print one",
          .example = "tautomer schedule softmax.tg --device cuda --sketch 1 --decide 3 --emit",
          .arguments = flags->loops.after({
              {"GRAPH", &flags->graph, "FILE", "A .tg, .onnx or .loops file", true},
              device_argument(flags->loops.device, "Where it is to run (default: cpu)"),
              {"--assume", &flags->assumed, "NAME=N", "A typical size, for the guesses (default: 64)"},
              {"--finish", &flags->finishes, "", "Print the loops as they are made ready for the device"},
              {"--emit", &flags->emits, "", "Print the source in C, OpenCL C or CUDA"},
              {"--save-trace", &flags->saved_trace, "FILE.json", "Store the trace, with its decisions"},
              {"--report", &flags->report, "FILE.json", "Write the list of sketches"},
          }),
          .run = [flags] { return run_schedule(*flags); }};
}

}  // namespace tautomer::cli
