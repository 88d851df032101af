#include "tautomer/synth/workload.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "attributes.hpp"
#include "grammar.hpp"
#include "kernel.hpp"
#include "tautomer/support/json.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/suggest.hpp"

namespace tautomer::synth {
namespace {

constexpr std::size_t max_searched_rank = 4;
constexpr std::size_t max_size_names = 6;
constexpr std::size_t max_constants = 8;
constexpr std::size_t max_depth = 8;

void check_range(std::string_view what, std::size_t value, std::size_t low, std::size_t high) {
  if (value < low || value > high) throw Error(fmt::format("{} must be from {} to {}", what, low, high));
}

void check_variable(const ir::Declaration& variable, std::span<const std::string> names, std::size_t max_rank) {
  if (variable.shape.size() > max_rank) {
    throw Error(fmt::format("{} has more than {} axes", quote(variable.name), max_rank));
  }
  for (const ir::Size& size : variable.shape) {
    const auto is_plain = [](const ir::Monomial& monomial) {
      return monomial.coefficient > 0 && std::ranges::all_of(monomial.symbols, [](const ir::Symbol& symbol) {
               return symbol.kind() == ir::Symbol::Kind::named;
             });
    };
    if (size == 0 || size.constant_part() < 0 || !std::ranges::all_of(size.monomials(), is_plain)) {
      throw Error(
          fmt::format("the sizes of {} must be sums and products of names and positive numbers", quote(variable.name)));
    }
  }
  for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) {
    if (ir::element_count(ir::evaluate(variable.shape, trial_sizes(names, trial))) > max_elements) {
      throw Error(fmt::format("{} is too large to sample: give its sizes names", quote(variable.name)));
    }
  }
}

std::size_t count_in(const Json& value) {
  if (value.as_integer() < 0) throw Error("it may not be negative");
  return static_cast<std::size_t>(value.as_integer());
}

void read_member(Workload& workload, const std::string& key, const Json& value, const ir::OperatorTable& operators) {
  if (key == "name") {
    workload.name = value.as_string();
  } else if (key == "shapes") {
    workload.variables = ir::parse_declarations(value.as_string(), {});
  } else if (key == "ops") {
    workload.operators = parse_operators(value.as_string(), operators);
  } else if (key == "constants") {
    workload.constants.clear();
    workload.fractions.clear();
    for (const Json& constant : value.as_array()) {
      constant.is_integer() ? workload.constants.push_back(constant.as_integer())
                            : workload.fractions.push_back(constant.as_number());
    }
  } else if (key == "max_ops") {
    workload.max_ops = count_in(value);
  } else if (key == "max_rank") {
    workload.max_rank = count_in(value);
  } else if (key == "compound") {
    workload.compound = value.as_bool();
  } else if (key == "max_rule_ops") {
    workload.max_rule_ops = count_in(value);
  } else if (key == "repeating_sides") {
    workload.repeating_sides = count_in(value);
  } else if (key == "depth") {
    workload.redundancy.depth = count_in(value);
  } else if (key == "each_way") {
    workload.redundancy.each_way = value.as_bool();
  } else if (key == "general") {
    workload.general = value.as_bool();
  } else if (key == "about") {
    workload.subjects = parse_operators(value.as_string(), operators);
  } else if (key == "max_mentions") {
    workload.max_mentions = count_in(value);
  } else if (key == "max_smaller_side") {
    workload.max_smaller_side = count_in(value);
  } else if (key == "outputs") {
    workload.outputs = count_in(value);
  } else if (key != "when") {
    const std::vector<std::string> known = {
        "name",     "shapes",   "ops",          "constants",       "max_ops",
        "max_rank", "compound", "max_rule_ops", "repeating_sides", "depth",
        "each_way", "general",  "about",        "max_mentions",    "max_smaller_side",
        "outputs",  "when"};
    throw Error("unknown member" + suggestion(key, known));
  }
}

std::vector<ir::ValueCondition> parse_given(std::string_view text, const ir::Declarations& variables) {
  std::vector<ir::ValueCondition> given;
  if (!ir::parse_condition(text, {}, variables, given).empty()) throw Error("a search takes no condition on sizes");
  return given;
}

Workload with_members(Workload workload, const Json& members, const ir::OperatorTable& operators) {
  for (const auto& member : members.as_object()) {
    at_place(quote(member.first), [&] { read_member(workload, member.first, member.second, operators); });
  }
  return workload;
}

}  // namespace

Workload default_workload() {
  return {.variables = ir::parse_declarations("a=[m,n] b=[m,n] c=[n,k] v=[n]", {}),
          .operators = parse_operators("add sub mul matmul relu transpose expand_dims reshape concat slice "
                                       "sum mean max min prod broadcast_to"),
          .constants = {0, 1, -1}};
}

std::vector<const ir::Operator*> parse_operators(std::string_view names, const ir::OperatorTable& operators) {
  std::vector<const ir::Operator*> found;
  for (std::size_t start = 0; start < names.size();) {
    const std::size_t end = std::min(names.find_first_of(", ", start), names.size());
    if (end != start) {
      const ir::Operator* op = &operators.at(names.substr(start, end - start));
      if (std::ranges::count(found, op) == 0) found.push_back(op);
    }
    start = end + 1;
  }
  return found;
}

void check_workload(const Workload& workload) {
  check_range("the number of operators a side", workload.max_ops, 1, max_term_ops);
  check_range("the number of variables", workload.variables.size(), 1, max_variables);
  check_range("the number of constants", workload.constants.size() + workload.fractions.size(), 0, max_constants);
  check_range("the number of outputs", workload.outputs, 1, 2);
  check_range("the highest rank", workload.max_rank, 0, max_searched_rank);
  check_range("the number of repeating sides", workload.repeating_sides, 0, 2);
  check_range("the depth", workload.redundancy.depth, 1, max_depth);
  if (workload.operators.empty()) throw Error("there is no operator to search");
  for (const ir::Operator* op : workload.operators) searched_arity(*op);
  for (const ir::Operator* op : workload.subjects) {
    if (std::ranges::count(workload.operators, op) == 0)
      throw Error(fmt::format("it is about {}, which is not among its operators", quote(op->name)));
  }
  for (const ir::ValueCondition& condition : workload.given) {
    if (!workload.general || condition.bound != decltype(condition.bound)(0.0))
      throw Error("a condition compares a variable with 0, in a general search");
  }
  if (!std::ranges::all_of(workload.variables, &ir::Declaration::is_tensor))
    throw Error("a search takes tensors alone, and finds its attributes' variables itself");
  if (!ir::starred_names(workload.variables).empty()) {
    throw Error("a search takes shapes without a star, and widens its rules to leading axes itself");
  }
  const std::vector<std::string> names = size_names(workload.variables);
  check_range("the number of size names", names.size(), 0, max_size_names);
  for (const ir::Declaration& variable : workload.variables) check_variable(variable, names, workload.max_rank);
}

std::vector<Workload> parse_recipe(std::string_view text, const std::string& file, const ir::OperatorTable& operators) {
  const Json recipe = parse_json(text, file);
  std::vector<Workload> workloads;
  std::string place = file;
  try {
    if (recipe.at("format").as_string() != "tautomer-recipe") throw Error("its format is not \"tautomer-recipe\"");
    if (const Json& version = recipe.at("version");
        !version.is_integer() || version.as_integer() < 1 || version.as_integer() > 2) {
      throw Error("this program reads only versions 1 and 2 of the format tautomer-recipe");
    }
    // Version 1 let any other member stand, as a remark.
    for (const auto& [key, value] : recipe.as_object()) {
      const std::vector<std::string> known{"format", "version", "defaults", "workloads"};
      if (recipe.at("version").as_integer() > 1 && std::ranges::count(known, key) == 0)
        throw Error(fmt::format("unknown member {}{}", quote(key), suggestion(key, known)));
    }
    const Json* defaults = recipe.find("defaults");
    const Workload base = defaults != nullptr ? with_members({}, *defaults, operators) : Workload();
    for (const Json& entry : recipe.at("workloads").as_array()) {
      place = fmt::format("{}: workload {}", file, workloads.size() + 1);
      Workload& workload = workloads.emplace_back(with_members(base, entry, operators));
      // A condition names the variables, wherever they stand.
      const Json* when =
          entry.find("when") != nullptr || defaults == nullptr ? entry.find("when") : defaults->find("when");
      if (when != nullptr)
        at_place("'when'", [&] { workload.given = parse_given(when->as_string(), workload.variables); });
      check_workload(workload);
    }
    if (workloads.empty()) throw Error("it has no workload");
  } catch (const Error& error) {
    throw Error(place, error.what());
  }
  return workloads;
}

}  // namespace tautomer::synth
