#include "tautomer/schedule/trace.hpp"

#include <algorithm>

#include "tautomer/support/error.hpp"

namespace tautomer::schedule {

Trace without_unused_queries(const Trace& trace) {
  std::size_t count = 0;
  for (const Instruction& instruction : trace) count += instruction.results;
  std::vector<bool> is_used(count);
  std::vector<bool> stays(trace.size());
  for (std::size_t at = trace.size(); at-- > 0;) {
    const Instruction& instruction = trace[at];
    count -= instruction.results;
    stays[at] = instruction.name != "block" && !instruction.name.ends_with("loops") && instruction.name != "consumers";
    for (std::size_t result = count; result < count + instruction.results; ++result)
      stays[at] = stays[at] || is_used[result];
    for (const Argument& argument : instruction.arguments) {
      if (const Ref* ref = std::get_if<Ref>(&argument); ref != nullptr && stays[at]) is_used[ref->index()] = true;
    }
  }
  Trace kept;
  std::vector<Ref> renumbered;
  for (std::size_t at = 0; at < trace.size(); ++at) {
    for (std::size_t result = 0; result < trace[at].results; ++result)
      renumbered.push_back(stays[at] ? Ref(count++) : Ref());
    if (!stays[at]) continue;
    for (Argument& argument : kept.emplace_back(trace[at]).arguments) {
      if (Ref* ref = std::get_if<Ref>(&argument)) *ref = renumbered[ref->index()];
    }
  }
  return kept;
}

Json to_json(const Trace& trace) {
  Json::Array instructions;
  for (const Instruction& instruction : trace) {
    Json::Array arguments;
    for (const Argument& argument : instruction.arguments) {
      if (const Ref* ref = std::get_if<Ref>(&argument)) arguments.emplace_back(Json::Object{{"result", ref->index()}});
      if (const auto* number = std::get_if<std::int64_t>(&argument)) arguments.emplace_back(*number);
      if (const auto* text = std::get_if<std::string>(&argument)) arguments.emplace_back(*text);
    }
    Json::Object fields{
        {"name", instruction.name}, {"arguments", std::move(arguments)}, {"results", instruction.results}};
    if (instruction.decision) fields.emplace_back("decision", *instruction.decision);
    instructions.emplace_back(std::move(fields));
  }
  return Json::Object{{"format", "tautomer-trace"}, {"version", 1}, {"instructions", std::move(instructions)}};
}

Trace trace_from_json(const Json& json) {
  constexpr std::int64_t most_results = 1 << 16;
  if (json.at("format").as_string() != "tautomer-trace") throw Error("not a trace");
  if (json.at("version").as_integer() != 1) throw Error("this program knows version 1 of traces");
  Trace trace;
  std::int64_t results = 0;
  for (const Json& entry : json.at("instructions").as_array()) {
    Instruction& instruction = trace.emplace_back(Instruction{entry.at("name").as_string()});
    for (const Json& argument : entry.at("arguments").as_array()) {
      if (!argument.is_object()) {
        instruction.arguments.push_back(argument.is_string() ? Argument(argument.as_string()) : argument.as_integer());
        continue;
      }
      const std::int64_t result = argument.at("result").as_integer();
      if (result < 0 || result >= results) throw Error("an instruction uses a result that no earlier one gives");
      instruction.arguments.emplace_back(Ref(static_cast<std::size_t>(result)));
    }
    const std::int64_t own = entry.at("results").as_integer();
    if (own < 0 || own > most_results) throw Error("an instruction cannot have that many results");
    results += own;
    instruction.results = static_cast<std::size_t>(own);
    if (const Json* decision = entry.find("decision")) instruction.decision = decision->as_integer();
  }
  return trace;
}

}  // namespace tautomer::schedule
