#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "outputs.hpp"
#include "smallest_terms.hpp"
#include "tautomer/api/memory_limit.hpp"
#include "tautomer/egraph/explain.hpp"
#include "tautomer/egraph/language.hpp"
#include "tautomer/egraph/runner.hpp"
#include "tautomer/egraph/serialized.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/json.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::cli {
namespace {

struct SaturateFlags {
  std::string input;
  std::vector<std::string> rules;
  std::int64_t iterations = 30;
  std::int64_t node_limit = 10'000'000;
  std::string memory_limit;
  std::optional<std::int64_t> match_limit;
  std::string scheduler = "backoff";
  std::string goal;
  bool explain = false;
  std::string output;
  SearchFlags search;
};

void check_paths(const SaturateFlags& flags) {
  const std::string extension = extension_of(flags.output);
  if (!flags.output.empty() && extension != ".json" && extension != ".dot") {
    throw Error(flags.output, "an e-graph is written as .json or .dot");
  }
  std::vector<std::string> inputs = flags.rules;
  inputs.insert(inputs.end(), {flags.input, flags.goal});
  check_outputs(inputs, {flags.output, flags.search.report});
}

egraph::RuleSet read_rules(const std::vector<std::string>& paths, egraph::Language& language) {
  std::vector<egraph::Rule> rules;
  for (const std::string& path : paths) {
    std::ranges::move(egraph::parse_rules(read_text(path), language, path), std::back_inserter(rules));
  }
  return egraph::RuleSet(std::move(rules));
}

/// Adds a term file or an e-graph file, and returns its roots.
std::vector<egraph::ClassId> load(const std::string& path, egraph::EGraph& graph, egraph::Language& language) {
  if (extension_of(path) != ".json") return {graph.add(egraph::parse_term(read_text(path), language, path))};
  const egraph::Serialized source = egraph::read_serialized(path);
  if (source.roots.empty()) throw Error(path, "the e-graph has no \"root_eclasses\"");
  const auto op = [&](std::string_view name) { return language.op(name); };
  const std::vector<egraph::ClassId> ids = at_place(path, [&] { return deserialize(source, graph, op); });
  std::vector<egraph::ClassId> roots;
  for (const std::uint32_t root : source.roots) roots.push_back(ids[root]);
  return roots;
}

egraph::RunOptions run_options(const SaturateFlags& flags, const Stop& stop) {
  egraph::RunOptions options{
      .scheduler = flags.scheduler == "simple" ? egraph::Scheduler::simple : egraph::Scheduler::backoff,
      .stop = stop,
      .threads = flags.search.thread_count()};
  options.limits.iterations = static_cast<std::size_t>(flags.iterations);
  options.limits.nodes = static_cast<std::size_t>(flags.node_limit);
  if (flags.match_limit) options.limits.matches = static_cast<std::size_t>(*flags.match_limit);
  if (!flags.memory_limit.empty()) options.limits.memory = api::parse_memory_limit(flags.memory_limit);
  return options;
}

void print_steps(const egraph::Explainer& explainer, egraph::ClassId from, egraph::ClassId to,
                 const egraph::RuleSet& rules, const egraph::Language& language) {
  const auto steps = explainer.steps(from, to);
  if (!steps) {
    warn("the explanation is too long to print");
    print(to_string(explainer.term(to), language) + "\n");
    return;
  }
  std::string text = to_string(explainer.term(from), language) + "\n";
  for (const egraph::Step& step : *steps) {
    text += fmt::format("{}  ; {}{}\n", to_string(step.term, language),
                        step.reason == egraph::no_reason ? "given" : rules.rules()[step.reason].name,
                        step.forward || step.reason == egraph::no_reason ? "" : ", backwards");
  }
  print(text);
}

Json report_of(const egraph::RunReport& run, const egraph::EGraph& graph, const egraph::RuleSet& rules,
               double seconds) {
  Json::Array iterations;
  for (const egraph::Iteration& iteration : run.iterations) {
    iterations.emplace_back(Json::Object{{"nodes", iteration.nodes},
                                         {"classes", iteration.classes},
                                         {"matches", iteration.matches},
                                         {"applications", iteration.applications}});
  }
  Json::Array applied;
  for (std::size_t rule = 0; rule < run.applications.size(); ++rule) {
    applied.emplace_back(Json::Object{{"name", rules.rules()[rule].name}, {"applications", run.applications[rule]}});
  }
  return Json::Object{{"format", "tautomer-saturate-report"}, {"version", 1},
                      {"nodes", graph.node_count()},          {"classes", graph.class_count()},
                      {"stop", to_string(run.stop)},          {"seconds", seconds},
                      {"iterations", std::move(iterations)},  {"rules", std::move(applied)}};
}

Exit run_saturate(const SaturateFlags& flags) {
  check_paths(flags);
  OptionalFile output(flags.output);
  OptionalFile report(flags.search.report);

  egraph::Language language;
  egraph::EGraph graph;
  if (flags.explain) graph.enable_explanations();
  const egraph::RuleSet rules = read_rules(flags.rules, language);
  const std::vector<egraph::ClassId> roots = load(flags.input, graph, language);
  const egraph::ClassId goal = flags.goal.empty() ? egraph::ClassId() : load(flags.goal, graph, language).front();

  egraph::RunOptions options = run_options(flags, flags.search.start());
  options.until = [&, status = status_line()](const egraph::EGraph&) {
    if (status) status(fmt::format("{} nodes in {} classes", graph.node_count(), graph.class_count()));
    return goal.valid() && graph.equal(roots.front(), goal);
  };
  const auto start = std::chrono::steady_clock::now();
  const egraph::RunReport outcome = saturate(graph, rules, options);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  if (output.is_wanted()) {
    const egraph::Serialized plain =
        serialize(graph, roots, [&](egraph::Op op) { return std::string(language.name(op)); });
    output.write(extension_of(flags.output) == ".dot" ? to_dot(plain) : to_json(plain));
  }
  if (report.is_wanted()) report.write(report_of(outcome, graph, rules, elapsed.count()).dump());
  note(fmt::format("{}: {} nodes in {} classes after {}", to_string(outcome.stop), graph.node_count(),
                   graph.class_count(), counted(outcome.iterations.size(), "iteration")));

  const bool reached = outcome.stop == egraph::StopReason::goal;
  const std::vector<egraph::Term> smallest = smallest_terms(graph, roots);
  if (flags.explain) {
    std::vector<egraph::ClassId> ends;
    for (const egraph::Term& term : smallest) ends.push_back(reached && ends.empty() ? goal : graph.add(term));
    const egraph::Explainer explainer(graph);
    for (std::size_t root = 0; root < ends.size(); ++root) {
      print_steps(explainer, roots[root], ends[root], rules, language);
    }
  } else {
    for (const egraph::Term& term : smallest) print(to_string(term, language) + "\n");
  }
  if (!goal.valid() || reached) return Exit::yes;
  return outcome.stop == egraph::StopReason::saturated ? Exit::no : Exit::undecided;
}

}  // namespace

Command saturate_command() {
  const auto flags = std::make_shared<SaturateFlags>();
  return {.name = "saturate",
          .summary = "Run the bare e-graph engine on any language, and print the smallest term",
          .example = "tautomer saturate examples/algebra.term --rules examples/algebra.rules --explain",
          .arguments = flags->search.after({
              {"TERM_FILE", &flags->input, "FILE", "One s-expression, or an e-graph as egraph-serialize .json", true},
              {"--rules", &flags->rules, "FILE", "Lines of 'name: (add ?a ?b) => (add ?b ?a)'; may be repeated", true},
              {"--iterations", &flags->iterations, "N", "Stop after this many iterations"},
              {"--node-limit", &flags->node_limit, "N", "Stop at this many e-nodes"},
              {"--memory-limit", &flags->memory_limit, "SIZE", "Stop before the e-graph outgrows this, such as 4G"},
              {"--match-limit", &flags->match_limit, "N", "Stop after this many matches"},
              {"--scheduler",
               &flags->scheduler,
               "NAME",
               "backoff rests the rules that grow the e-graph fastest",
               false,
               {"simple", "backoff"}},
              {"--goal", &flags->goal, "FILE", "Stop once the term equals this one; exit with 1 or 3 if it does not"},
              {"--explain", &flags->explain, "", "Print the steps to the smallest term, or to the goal"},
              {"-o,--output", &flags->output, "FILE", "Write the e-graph, as .json (egraph-serialize) or .dot"},
          }),
          .run = [flags] { return run_saturate(*flags); }};
}

}  // namespace tautomer::cli
