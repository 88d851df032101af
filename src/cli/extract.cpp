#include "tautomer/extract/extract.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "egraph_file.hpp"
#include "outputs.hpp"
#include "tautomer/extract/egraph.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/json.hpp"

namespace tautomer::cli {
namespace {

struct ExtractFlags {
  std::string input;
  std::vector<std::string> roots;
  std::string output = "-";
  std::string method = "exact";
  std::optional<double> effort;
  SearchFlags search;
};

const char* name_of(extract::Ending ending) {
  switch (ending) {
    case extract::Ending::optimal: return "optimal";
    case extract::Ending::work_limit: return "work-limit";
    case extract::Ending::time_limit: return "time-limit";
    case extract::Ending::interrupted: return "interrupted";
  }
  return "";
}

extract::Method method_named(const std::string& name) {
  if (name == "tree") return extract::Method::tree;
  return name == "greedy" ? extract::Method::greedy : extract::Method::exact;
}

/// The library would know the class by its number alone.
void check_roots(const egraph::Serialized& graph, const extract::Problem& problem, const std::string& file) {
  const extract::Trees trees = extract::cheapest_trees(problem);
  for (const std::uint32_t root : graph.roots) {
    if (trees.choice[root] != extract::no_node) continue;
    const bool subsumed = std::ranges::any_of(graph.nodes, &egraph::Serialized::Node::subsumed);
    throw Error(file, fmt::format("root class {} has no finite term: each of its nodes leads into a cycle{}",
                                  quote(graph.classes[root].id), subsumed ? " or to a subsumed node" : ""));
  }
}

Json choice_json(const egraph::Serialized& graph, const extract::Extraction& result) {
  Json::Object choices;
  for (const extract::NodeIndex node : result.choice) {
    if (node != extract::no_node)
      choices.emplace_back(graph.classes[graph.nodes[node].eclass].id, graph.nodes[node].id);
  }
  return Json::Object{{"format", "tautomer-choice"},
                      {"version", 1},
                      {"cost", result.cost},
                      {"lower_bound", result.lower_bound},
                      {"choices", std::move(choices)}};
}

Json report_json(const ExtractFlags& flags, const egraph::Serialized& graph, const extract::Extraction& result,
                 double seconds) {
  return Json::Object{{"format", "tautomer-extract-report"},
                      {"version", 1},
                      {"method", flags.method},
                      {"nodes", graph.nodes.size()},
                      {"classes", graph.classes.size()},
                      {"cost", result.cost},
                      {"lower_bound", result.lower_bound},
                      {"stop", flags.method == "tree" ? Json() : Json(name_of(result.ending))},
                      {"seconds", seconds}};
}

std::string summary(const extract::Extraction& result) {
  if (!result.lower_bound) return fmt::format("cost {:.12g}", result.cost);
  if (result.ending == extract::Ending::optimal) return fmt::format("cost {:.12g}, optimal", result.cost);
  return fmt::format("cost {:.12g}, lower bound {:.12g} ({})", result.cost, *result.lower_bound,
                     name_of(result.ending));
}

Exit run_extract(const ExtractFlags& flags) {
  extract::Options options{.method = method_named(flags.method),
                           .threads = flags.search.thread_count(),
                           .stop = flags.search.start(),
                           .progress = status_line()};
  const bool until_limit = options.method == extract::Method::exact && flags.search.time_limit;
  options.effort = flags.effort.value_or(until_limit ? std::numeric_limits<double>::infinity() : 1);
  check_outputs({flags.input}, {flags.output, flags.search.report});
  const egraph::Serialized graph = read_egraph(flags.input, flags.roots);
  const extract::Problem problem = extract::problem_of(graph);
  check_roots(graph, problem, flags.input);

  AtomicFile output(flags.output);
  OptionalFile report(flags.search.report);
  const auto start = std::chrono::steady_clock::now();
  const extract::Extraction result = extract::solve(problem, options);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (!std::isfinite(result.cost)) throw Error(flags.input, "the costs add up to more than a double can hold");
  note(summary(result));
  output.write(choice_json(graph, result).dump());
  output.commit();
  if (report.is_wanted()) report.write(report_json(flags, graph, result, elapsed.count()).dump());
  return Exit::yes;
}

}  // namespace

Command extract_command() {
  const auto flags = std::make_shared<ExtractFlags>();
  return {
      .name = "extract",
      .summary = "Choose the cheapest nodes of an e-graph, counting shared ones once",
      .example = "tautomer extract egraph.json -o choice.json --time-limit 10",
      .arguments = flags->search.after({
          {"EGRAPH", &flags->input, "FILE.json", "An e-graph in the egraph-serialize format", true},
          roots_argument(flags->roots),
          {"-o,--output", &flags->output, "FILE.json", "Where to write the choice (default: standard output)"},
          {"--method",
           &flags->method,
           "NAME",
           "tree (blind to sharing), greedy (quick) or exact (the default)",
           false,
           {"tree", "greedy", "exact"}},
          {"--effort", &flags->effort, "FACTOR",
           "Multiplies the work budget (default: 1; no budget for exact with --time-limit)"},
      }),
      .run = [flags] { return run_extract(*flags); },
  };
}

}  // namespace tautomer::cli
