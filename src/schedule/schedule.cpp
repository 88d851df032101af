#include "tautomer/schedule/schedule.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "samples.hpp"
#include "tautomer/loop/text.hpp"
#include "tautomer/support/place.hpp"

namespace tautomer::schedule {
namespace {

template <class Enumeration, std::size_t Count>
Enumeration named(const std::array<std::string_view, Count>& names, const std::string& name) {
  const auto* const found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(fmt::format("{} is none of its choices", quote(name)));
  return static_cast<Enumeration>(found - names.begin());
}

const Argument& argument_at(const Instruction& instruction, std::size_t position) {
  if (position >= instruction.arguments.size()) throw Error("an argument is missing");
  return instruction.arguments[position];
}

}  // namespace

Schedule::Schedule(Program program, ir::SizeValues typical)
    : program_(std::move(program)), typical_(std::move(typical)) {
  for (const std::string& name : program_.sizes) typical_.try_emplace(name, 64);
}

double Schedule::typical(const loop::Size& size) const {
  return static_cast<double>(std::max<std::int64_t>(ir::evaluate(size, typical_), 1));
}

double Schedule::typical(std::span<const loop::Size> sizes) const {
  double product = 1;
  for (const loop::Size& size : sizes) product *= typical(size);
  return product;
}

const std::string& Schedule::name_of(const Argument& argument) const {
  const Ref* ref = std::get_if<Ref>(&argument);
  const std::string* name =
      ref != nullptr ? std::get_if<std::string>(&results_.at(ref->index())) : std::get_if<std::string>(&argument);
  if (name == nullptr) throw Error("expected a name, not a number");
  return *name;
}

std::int64_t Schedule::number_of(const Argument& argument) const {
  const Ref* ref = std::get_if<Ref>(&argument);
  const std::int64_t* number =
      ref != nullptr ? std::get_if<std::int64_t>(&results_.at(ref->index())) : std::get_if<std::int64_t>(&argument);
  if (number == nullptr) throw Error("expected a number, not a name");
  return *number;
}

std::vector<Ref> Schedule::run(const std::string& name, std::vector<Argument> arguments) {
  return execute({name, std::move(arguments)}, {});
}

void Schedule::replay(const Trace& trace, const Decider& decider) {
  for (const Instruction& instruction : trace) {
    if (execute(instruction, decider).size() != instruction.results)
      throw Error(instruction.name, "it gives another number of results than the trace has");
  }
}

std::vector<Ref> Schedule::execute(Instruction instruction, const Decider& decider) {
  std::vector<Ref> refs;
  at_place(instruction.name, [&] {
    for (Result& result : instruction.name.starts_with("sample") ? std::vector{sample(instruction, decider)}
                                                                 : query_or_edit(instruction)) {
      refs.emplace_back(results_.size());
      results_.push_back(std::move(result));
    }
  });
  instruction.results = refs.size();
  trace_.push_back(std::move(instruction));
  return refs;
}

Schedule::Result Schedule::sample(Instruction& instruction, const Decider& decider) {
  const auto number = [&](std::size_t position) { return number_of(argument_at(instruction, position)); };
  const bool locates = instruction.name == "sample_location";
  Decision decision;
  if (locates) {
    decision = locations_of(*this, name_of(argument_at(instruction, 0)));
  } else if (instruction.name == "sample_factor") {
    loop::Size extent = loop_named(program_, name_of(argument_at(instruction, 0))).extent;
    for (std::size_t inner = 4; inner < instruction.arguments.size(); ++inner)
      extent = ir::floor_div(extent + number(inner) - 1, number(inner));
    decision = factors_of(extent, number(1), number(2), number(3));
  } else if (instruction.name == "sample") {
    for (std::size_t at = 1; at < std::max<std::size_t>(instruction.arguments.size(), 2); ++at)
      decision.candidates.push_back(number(at));
    decision.chosen = nearest(decision.candidates, number(0));
  } else {
    throw Error("there is no such instruction");
  }
  if (decider) {
    decision.chosen = decider(decisions_.size(), decision);
  } else if (instruction.decision) {
    decision.chosen = static_cast<std::size_t>(locates ? std::ranges::find(decision.candidates, *instruction.decision) -
                                                             decision.candidates.begin()
                                                       : *instruction.decision);
  }
  if (decision.chosen >= decision.candidates.size()) throw Error("the decision is not among the candidates");
  const std::int64_t value = decision.candidates[decision.chosen];
  instruction.decision = locates ? value : static_cast<std::int64_t>(decision.chosen);
  decisions_.push_back(std::move(decision));
  if (!locates || value < 0) return value;
  return consumers_of(program_, name_of(instruction.arguments[0])).front().loops[static_cast<std::size_t>(value)]->name;
}

std::vector<Schedule::Result> Schedule::query_or_edit(const Instruction& instruction) {
  const auto is = [&](std::string_view name) { return instruction.name == name; };
  const auto name = [&](std::size_t position) { return name_of(argument_at(instruction, position)); };
  const auto all_names = [&] {
    Names names;
    for (const Argument& argument : instruction.arguments) names.push_back(name_of(argument));
    return names;
  };
  std::vector<Result> results;
  if (is("block")) return {name(0) == "root" ? name(0) : site_of(program_, name(0)).block->name};
  if (is("extent")) {
    const loop::Size& extent = loop_named(program_, name(0)).extent;
    if (!extent.is_constant()) throw Error("the extent is not fixed");
    return {extent.constant_part()};
  }
  if (is("fuse")) return {fuse(program_, all_names())};
  if (is("add_unit_loop")) return {add_unit_loop(program_, name(0))};
  if (is("cache_read")) return {cache_read(program_, name(0), name(1))};
  if (is("cache_write")) return {cache_write(program_, name(0))};
  if (is("loops") || is("own_loops")) {
    const loop::Site site = site_of(program_, name(0));
    for (const loop::Loop* one : is("loops") ? std::span(site.loops) : site.own_loops())
      results.emplace_back(one->name);
  } else if (is("consumers")) {
    for (const loop::Site& site : consumers_of(program_, name(0))) results.emplace_back(site.block->name);
  } else if (is("split")) {
    std::vector<std::int64_t> factors;
    for (std::size_t at = 1; at < instruction.arguments.size(); ++at)
      factors.push_back(number_of(instruction.arguments[at]));
    std::ranges::move(split(program_, name(0), factors), std::back_inserter(results));
  } else if (is("reorder")) {
    reorder(program_, all_names());
  } else if (is("bind")) {
    schedule::bind(program_, name(0), named<loop::LoopKind>(loop::kind_names, name(1)));
  } else if (is("inline")) {
    inline_block(program_, name(0));
  } else if (is("set_scope")) {
    set_scope(program_, name(0), named<loop::Scope>(loop::scope_names, name(1)));
  } else if (is("annotate")) {
    annotate(program_, name(0), name(1), number_of(argument_at(instruction, 2)));
  } else if (is("compute_at")) {
    const Ref* location = std::get_if<Ref>(&argument_at(instruction, 1));
    const auto* special = location != nullptr ? std::get_if<std::int64_t>(&results_.at(location->index())) : nullptr;
    if (special == nullptr) compute_at(program_, name(0), name(1));
    if (special != nullptr && *special == inlined_location) inline_block(program_, name(0));
  } else {
    throw Error("there is no such instruction");
  }
  return results;
}

}  // namespace tautomer::schedule
