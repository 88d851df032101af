#include <fmt/core.h>

#include <cstdlib>

#include "random_loops.hpp"
#include "tautomer/codegen/library.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/loop/interpret.hpp"
#include "tautomer/loop/text.hpp"
#include "tautomer/support/text.hpp"
#include "tautomer/tune/reference.hpp"
#include "tautomer/tune/tune.hpp"
#include "testing.hpp"

using namespace tautomer;

namespace {

/// TAUTOMER_RANDOM_GRAPHS, as in "1..2000", replaces the default.
std::pair<std::uint64_t, std::uint64_t> seed_range(std::uint64_t last) {
  const char* range = std::getenv("TAUTOMER_RANDOM_GRAPHS");  // NOLINT(concurrency-mt-unsafe)
  if (range == nullptr) return {1, last};
  const std::vector<std::string_view> ends = split(range, '.');
  return {to_number<std::uint64_t>(ends.front()).value(), to_number<std::uint64_t>(ends.back()).value()};
}

/// Returns at how many choices of sizes the graph was defined.
std::size_t check_random_schedule(std::uint64_t seed, const codegen::Machine& machine, bool generates) {
  Random random(seed);
  const std::string text = testing::random_graph_text(random);
  INFO("seed ", seed, " on ", codegen::device_names.at(static_cast<std::size_t>(machine.device)), "\n", text);
  const ir::Graph graph = ir::parse_graph(text, "random");
  const loop::Lowered lowered = loop::lower(graph, graph.outputs());
  const schedule::Schedule start(lowered.program);
  schedule::Parameters parameters = tune::parameters_for(machine);
  parameters.most_blocks = 2;
  const schedule::Schedule chosen = testing::random_schedule(start, parameters, random);
  const loop::Program program = finish(chosen, parameters);
  const std::string printed = to_string(program);
  INFO(printed);
  CHECK(to_string(loop::parse_program(printed, "printed")) == printed);
  schedule::Schedule again = start;
  again.replay(schedule::trace_from_json(parse_json(to_json(without_unused_queries(chosen.trace())).dump(), "trace")));
  CHECK(to_string(again.program()) == to_string(chosen.program()));

  const std::optional code = generates ? std::optional(codegen::Executable(program, machine)) : std::nullopt;
  std::size_t defined = 0;
  for (const std::int64_t low : {2, 0}) {
    const ir::SizeValues sizes{{"m", random.between(low, low == 0 ? 2 : 19)},
                               {"n", random.between(low, low == 0 ? 2 : 19)}};
    INFO("m = ", sizes.at("m"), ", n = ", sizes.at("n"));
    std::optional<tune::Reference> reference;
    if (low == 0 && program.sizes.empty()) break;
    if (!testing::error_of([&] { reference.emplace(graph, sizes); }).empty()) continue;
    ++defined;
    std::vector<ir::Tensor> outputs;
    REQUIRE(testing::error_of([&] {
              outputs = interpret(testing::is_quick(program) ? program : chosen.program(), reference.value().operands(),
                                  sizes);
            }) == "");
    CHECK(reference.value().difference(outputs) == "");
    if (code) CHECK(reference.value().difference(code->run(reference.value().operands(), sizes, 2)) == "");
  }
  return defined;
}

}  // namespace

TEST_CASE("random schedules keep the values of random graphs, and survive printing and replaying") {
  const auto [first, last] = seed_range(150);
  std::size_t defined = 0;
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    for (const auto device : {codegen::Device::cpu, codegen::Device::opencl})
      defined += check_random_schedule(seed, {device}, false);
  }
  CHECK(defined > last - first);
}

TEST_CASE("generated code agrees with both interpreters under random schedules") {
  const auto [first, last] = seed_range(20);
  for (const codegen::Machine& machine : testing::tested_machines()) {
    std::size_t defined = 0;
    for (std::uint64_t seed = first; seed <= last; ++seed) defined += check_random_schedule(seed, machine, true);
    CHECK(defined >= (last - first) / 2);
  }
}
