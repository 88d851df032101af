#include "loop_flags.hpp"

#include <algorithm>

#include "console.hpp"
#include "pairs.hpp"
#include "tautomer/tune/tune.hpp"

namespace tautomer::cli {

Argument device_argument(std::string& device, std::string help) {
  return {"--device",      &device, "cpu|opencl|cuda",
          std::move(help), false,   {codegen::device_names.begin(), codegen::device_names.end()}};
}

Argument instructions_argument(std::string& instructions) {
  return {"--instructions", &instructions, "NAME",
          "What generated code may use: baseline, avx2 or avx512 (default: all that this processor has)"};
}

Argument rule_argument(std::vector<std::string>& rules) {
  return {"--rule", &rules, "NAME", "A sketch rule, such as auto-inline (default: all for the device)"};
}

std::vector<Argument> LoopFlags::after(std::vector<Argument> own) {
  own.insert(own.end(),
             {rule_argument(rules),
              {"--parameter", &parameters, "NAME=N,...", "A parameter of the rules, such as unroll-limits=0,16"},
              {"--sketch", &sketch, "N", "Take this sketch, counting from 0"},
              {"--decide", &decisions, "N,N,...", "For each of its decisions, the position of a candidate"},
              {"--trace", &trace, "FILE.json", "Replay a stored trace in place of the rules"},
              instructions_argument(instructions)});
  return own;
}

schedule::Parameters LoopFlags::rule_parameters() const {
  schedule::Parameters result = tune::parameters_for(machine());
  for (const std::string& parameter : parameters)
    at_place("--parameter " + quote(parameter), [&] { result.set(parameter); });
  return result;
}

std::vector<schedule::Schedule> LoopFlags::sketches(const schedule::Schedule& start) const {
  schedule::Sketches found =
      sketches_of(start, rules.empty() ? schedule::default_rules(machine().is_gpu()) : rules, rule_parameters());
  if (!found.is_complete) warn(fmt::format("the rules stopped forking at {} sketches", schedule::max_sketches));
  return std::move(found.all);
}

schedule::Schedule LoopFlags::chosen(const schedule::Schedule& start) const {
  schedule::Schedule result = start;
  if (!trace.empty()) {
    if (sketch || !decisions.empty() || !rules.empty())
      throw Error("--trace", "this takes the place of --rule, --sketch and --decide");
    const Json json = read_json(trace);
    at_place(trace, [&] { result.replay(schedule::trace_from_json(json)); });
    return result;
  }
  const std::vector<schedule::Schedule> all = sketches(start);
  if (sketch >= std::ssize(all)) throw Error("--sketch", fmt::format("the last is {}", all.size() - 1));
  const schedule::Schedule& own = all[static_cast<std::size_t>(sketch.value_or(0))];
  if (decisions.empty()) return own;
  at_place("--decide", [&] {
    const std::vector<schedule::Decision> open = open_decisions(start, own);
    std::vector<std::size_t> positions;
    for (const std::string_view word : split(decisions, ',')) {
      if (positions.size() == open.size())
        throw Error(fmt::format("the sketch has {}", counted(open.size(), "decision")));
      positions.push_back(static_cast<std::size_t>(parse_size(word)));
    }
    // An earlier decision may leave a later one more candidates than are listed, or fewer.
    result.replay(own.trace(), [&](std::size_t number, const schedule::Decision& guess) {
      if (number >= positions.size()) return guess.chosen;
      const std::size_t count = std::max(guess.candidates.size(), open[number].candidates.size());
      if (positions[number] >= count)
        throw Error(fmt::format("decision {} has {}", number, counted(count, "candidate")));
      return std::min(positions[number], guess.candidates.size() - 1);
    });
  });
  return result;
}

std::vector<schedule::Decision> open_decisions(const schedule::Schedule& start, const schedule::Schedule& sketch) {
  schedule::Schedule first = start;
  first.replay(sketch.trace(), [](std::size_t, const schedule::Decision&) { return std::size_t{0}; });
  return first.decisions();
}

}  // namespace tautomer::cli
