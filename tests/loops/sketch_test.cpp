// Each file of sketches/ is a workload. Its lines up to the first `---` give `rule NAME`, `parameter NAME=VALUE`, and a
// graph or a loop program. Each `--- DECISIONS` is followed by the program that one sketch must give with them,
// or by nothing if that is the program as it was.
#include <algorithm>
#include <set>

#include "random_loops.hpp"
#include "tautomer/codegen/library.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/loop/interpret.hpp"
#include "tautomer/loop/text.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/text.hpp"
#include "tautomer/tune/tune.hpp"
#include "testing.hpp"

using namespace tautomer;

namespace {

struct Workload {
  struct Expected {
    std::vector<std::int64_t> decisions;
    std::string program;
  };

  explicit Workload(const std::string& path) {
    const std::string text = read_text(path);
    std::string source;
    for (const std::string_view line : split(text, '\n')) {
      const std::vector<std::string_view> words = split(line, ' ');
      if (words[0] == "rule") {
        rules.emplace_back(words[1]);
        parameters.gpu = words[1] == "auto-bind" || words[1] == "cross-thread-reduction";
      } else if (words[0] == "parameter") {
        parameters.set(words[1]);
      } else if (words[0] == "---") {
        expected.emplace_back();
        for (const std::string_view word : std::span(words).subspan(1))
          expected.back().decisions.push_back(to_number<std::int64_t>(word).value());
      } else if (!line.empty()) {
        (expected.empty() ? source : expected.back().program).append(line).push_back('\n');
      }
    }
    if (source.find("block root") != std::string::npos) {
      start = loop::parse_program(source, path);
    } else {
      const ir::Graph graph = ir::parse_graph(source, path);
      start = loop::lower(graph, graph.outputs()).program;
    }
    for (Expected& one : expected)
      one.program = to_string(one.program.empty() ? start : loop::parse_program(one.program, path));
  }

  std::vector<std::string> rules;
  schedule::Parameters parameters;
  loop::Program start;
  std::vector<Expected> expected;
};

std::set<std::filesystem::path> workload_files() { return {std::filesystem::directory_iterator(SKETCHES), {}}; }

/// Through JSON. Empty if the decisions do not fit.
std::string replayed(const Workload& workload, const schedule::Schedule& sketch,
                     std::span<const std::int64_t> decisions) {
  if (sketch.decisions().size() != decisions.size()) return {};
  schedule::Trace trace = schedule::trace_from_json(parse_json(to_json(sketch.trace()).dump(), "trace"));
  CHECK((trace == sketch.trace()));
  auto next = decisions.begin();
  for (schedule::Instruction& instruction : trace) {
    if (instruction.decision) instruction.decision = *next++;
  }
  schedule::Schedule result(workload.start);
  result.replay(trace);
  return to_string(result.program());
}

/// Small multiples of 1/8, whose sums are exact.
std::vector<ir::Tensor> inputs_for(const loop::Program& program) {
  Random random(1);
  std::vector<ir::Tensor> inputs;
  for (const loop::Buffer& buffer : program.buffers) {
    if (buffer.role != loop::Role::input) break;
    const ir::Extents extents = ir::evaluate(buffer.type.shape, {});
    std::vector<double> values(ir::element_count(extents));
    for (double& value : values) value = static_cast<double>(random.between(1, 8)) / 8;
    inputs.push_back(ir::Tensor::of_reals(buffer.type.element, extents, values));
  }
  return inputs;
}

}  // namespace

TEST_CASE("the rules give the sketches that the files list") {
  for (const std::filesystem::path& path : workload_files()) {
    INFO(path.string());
    const Workload workload(path);
    std::vector<schedule::Schedule> sketches =
        sketches_of(schedule::Schedule(workload.start), workload.rules, workload.parameters).all;
    REQUIRE(sketches.size() == workload.expected.size());
    for (const Workload::Expected& expected : workload.expected) {
      const std::string& wanted = expected.program;
      const auto found = std::ranges::find(
          sketches, wanted, [&](const auto& sketch) { return replayed(workload, sketch, expected.decisions); });
      REQUIRE_MESSAGE((found != sketches.end()), wanted);
      if (wanted == to_string(workload.start)) CHECK(without_unused_queries(found->trace()).empty());
      sketches.erase(found);
    }
  }
}

TEST_CASE("each listed sketch of a moderate size runs on its devices") {
  for (const std::filesystem::path& path : workload_files()) {
    INFO(path.string());
    const Workload workload(path);
    if (ir::evaluate(ir::product(workload.start.buffers.front().type.shape), {}) > (1 << 18)) continue;
    const std::vector<ir::Tensor> inputs = inputs_for(workload.start);
    const ir::Tensor wanted = interpret(workload.start, inputs, {}).front();
    for (const codegen::Machine& machine : testing::tested_machines()) {
      for (const Workload::Expected& expected : workload.expected) {
        if (machine.is_gpu() != workload.parameters.gpu) continue;
        const loop::Program program =
            finish(schedule::Schedule(loop::parse_program(expected.program, path)), tune::parameters_for(machine));
        const ir::Tensor got = codegen::Executable(program, machine).run(inputs, {}, 2).front();
        std::size_t wrong = 0;
        for (std::size_t at = 0; at < wanted.element_count(); ++at)
          wrong += std::abs(got.real_at(at) - wanted.real_at(at)) <= 1e-5 * std::abs(wanted.real_at(at)) ? 0 : 1;
        CHECK_MESSAGE(wrong == 0, expected.program);
      }
    }
  }
}
