#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "egraph_file.hpp"
#include "outputs.hpp"
#include "smallest_terms.hpp"
#include "tautomer/api/memory_limit.hpp"
#include "tautomer/egraph/explain.hpp"
#include "tautomer/egraph/folding.hpp"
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

constexpr egraph::Reason folded = egraph::no_reason - 1;

struct SaturateFlags {
  std::string input;
  std::vector<std::string> rules;
  std::int64_t iterations = 30;
  std::int64_t node_limit = 10'000'000;
  std::string memory_limit;
  std::optional<std::int64_t> match_limit;
  std::string scheduler;
  std::string fold;
  std::vector<std::string> roots;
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
std::vector<egraph::ClassId> load(const std::string& path, const std::vector<std::string>& named_roots,
                                  egraph::EGraph& graph, egraph::Language& language) {
  if (extension_of(path) != ".json") {
    if (!named_roots.empty()) throw Error(path, "--root is for an e-graph in a .json file");
    return {graph.add(egraph::parse_term(read_text(path), language, path))};
  }
  const egraph::Serialized source = read_egraph(path, named_roots);
  const auto op = [&](std::string_view name) { return language.op(name); };
  const std::vector<egraph::ClassId> ids = at_place(path, [&] { return deserialize(source, graph, op); });
  std::vector<egraph::ClassId> roots;
  for (const std::uint32_t root : source.roots) roots.push_back(ids[root]);
  return roots;
}

/// A term, which is added, or a pattern, which is searched for.
class Goal {
 public:
  Goal(const std::string& path, egraph::EGraph& graph, egraph::Language& language) : graph_(graph) {
    if (extension_of(path) == ".json") {
      id_ = load(path, {}, graph, language).front();
      return;
    }
    pattern_ = egraph::parse_pattern(read_text(path), language, variables_, path);
    if (variables_.empty()) id_ = graph.add(pattern_);
  }

  bool is_met(egraph::ClassId root) const {
    return id_.valid() ? graph_.equal(root, id_) : !search(graph_, pattern_, root).empty();
  }

  /// The term that met it. A variable stands for its smallest term, which is noted.
  egraph::ClassId instance(egraph::ClassId root, const egraph::Language& language) const {
    if (id_.valid()) return id_;
    std::vector<egraph::ClassId> bindings;
    for (const egraph::Term& term : smallest_terms(graph_, search(graph_, pattern_, root).front().bindings)) {
      note(fmt::format("{} = {}", variables_[bindings.size()], to_string(term, language)));
      bindings.push_back(graph_.add(term));
    }
    return graph_.add(pattern_, bindings);
  }

 private:
  egraph::EGraph& graph_;
  egraph::Pattern pattern_;
  std::vector<std::string> variables_;
  egraph::ClassId id_;
};

egraph::RunOptions run_options(const SaturateFlags& flags, const Stop& stop) {
  egraph::RunOptions options{.scheduler = egraph::scheduler_named(flags.scheduler).value_or(egraph::Scheduler::backoff),
                             .stop = stop,
                             .threads = flags.search.thread_count()};
  options.limits.iterations = static_cast<std::size_t>(flags.iterations);
  options.limits.nodes = static_cast<std::size_t>(flags.node_limit);
  if (flags.match_limit) options.limits.matches = static_cast<std::size_t>(*flags.match_limit);
  if (!flags.memory_limit.empty()) options.limits.memory = api::parse_memory_limit(flags.memory_limit);
  return options;
}

/// No schedule reaches all that another does within the same limits. So where a limit keeps ours from the goal, egg's
/// gets a turn from the start, and its e-graph is kept if it does better.
egraph::RunReport pursue(egraph::EGraph& graph, bool folds, const egraph::RuleSet& rules, egraph::RunOptions options) {
  using enum egraph::StopReason;
  egraph::EGraph other = folds ? graph.copy<egraph::ConstantFolding>() : graph.copy();
  egraph::RunReport ours = saturate(graph, rules, options);
  if (ours.stop == goal || ours.stop == time_limit || ours.stop == interrupted) return ours;
  // Pruning depends on the order of the rules, so with it even a saturated e-graph may lack the goal.
  if (ours.stop == saturated && !folds && std::ranges::none_of(rules.rules(), &egraph::Rule::subsumes)) return ours;
  std::swap(graph, other);
  options.scheduler = egraph::Scheduler::egg;
  egraph::RunReport eggs = saturate(graph, rules, options);
  if (eggs.stop == goal) return eggs;
  std::swap(graph, other);
  return ours;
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
    const std::string_view builtin = step.reason == folded ? "arithmetic" : "given";
    text += fmt::format("{}  ; {}{}\n", to_string(step.term, language),
                        step.reason >= folded ? builtin : rules.rules()[step.reason].name,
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
  const egraph::Numbers numbers = flags.fold == "integer" ? egraph::Numbers::integer : egraph::Numbers::rational;
  const bool folds = !flags.fold.empty();
  if (folds) graph.attach<egraph::ConstantFolding>(language, numbers, folded);
  const egraph::RuleSet rules = read_rules(flags.rules, language);
  const std::vector<egraph::ClassId> roots = load(flags.input, flags.roots, graph, language);
  std::optional<Goal> goal;
  if (!flags.goal.empty()) goal.emplace(flags.goal, graph, language);

  egraph::RunOptions options = run_options(flags, flags.search.start());
  options.until = [&, status = status_line()](const egraph::EGraph&) {
    if (status) status(fmt::format("{} nodes in {} classes", graph.node_count(), graph.class_count()));
    return goal && goal->is_met(roots.front());
  };
  const auto start = std::chrono::steady_clock::now();
  const egraph::RunReport outcome =
      goal && flags.scheduler.empty() ? pursue(graph, folds, rules, options) : saturate(graph, rules, options);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  if (output.is_wanted()) {
    const egraph::Serialized plain =
        serialize(graph, roots, [&](egraph::Op op) { return std::string(language.name(op)); });
    output.write(extension_of(flags.output) == ".dot" ? to_dot(plain) : to_json(plain));
  }
  if (report.is_wanted()) report.write(report_of(outcome, graph, rules, elapsed.count()).dump());
  note(fmt::format("{}: {} nodes in {} classes after {}", to_string(outcome.stop), graph.node_count(),
                   graph.class_count(), counted(outcome.iterations.size(), "iteration")));

  if (folds && graph.analysis<egraph::ConstantFolding>().has_overflowed())
    warn("numbers of over 4,096 bits were not folded");

  const bool reached = outcome.stop == egraph::StopReason::goal;
  const egraph::ClassId met = reached ? goal->instance(roots.front(), language) : egraph::ClassId();
  const std::vector<egraph::Term> smallest = smallest_terms(graph, roots);
  if (flags.explain) {
    std::vector<egraph::ClassId> ends;
    for (const egraph::Term& term : smallest) ends.push_back(reached && ends.empty() ? met : graph.add(term));
    const egraph::Explainer explainer(graph);
    for (std::size_t root = 0; root < ends.size(); ++root) {
      print_steps(explainer, roots[root], ends[root], rules, language);
    }
  } else {
    for (const egraph::Term& term : smallest) print(to_string(term, language) + "\n");
  }
  if (!goal || reached) return Exit::yes;
  return outcome.stop == egraph::StopReason::saturated ? Exit::no : Exit::undecided;
}

}  // namespace

Command saturate_command() {
  const auto flags = std::make_shared<SaturateFlags>();
  return {
      .name = "saturate",
      .summary = "Run the bare e-graph engine on any language, and print the smallest term",
      .example = "tautomer saturate examples/algebra.term --rules examples/algebra.rules --explain",
      .arguments = flags->search.after({
          {"TERM_FILE", &flags->input, "FILE", "One s-expression, or an e-graph as egraph-serialize .json", true},
          {"--rules", &flags->rules, "FILE", "Rules such as 'name: (add ?a ?b) => (add ?b ?a)'; may be repeated", true},
          {"--iterations", &flags->iterations, "N", "Stop after this many iterations"},
          {"--node-limit", &flags->node_limit, "N", "Stop at this many e-nodes"},
          {"--memory-limit", &flags->memory_limit, "SIZE", "Stop before the e-graph outgrows this, such as 4G"},
          {"--match-limit", &flags->match_limit, "N", "Stop after this many matches"},
          {"--scheduler",
           &flags->scheduler,
           "NAME",
           "backoff (the default) rests the rules that grow the e-graph fastest; egg does so exactly as egg does",
           false,
           {"simple", "backoff", "egg"}},
          {"--fold",
           &flags->fold,
           "NUMBERS",
           "Fold integer or rational arithmetic, and prune what was folded",
           false,
           {"integer", "rational"}},
          roots_argument(flags->roots),
          {"--goal", &flags->goal, "FILE", "Stop once the term equals this term or pattern; else exit with 1 or 3"},
          {"--explain", &flags->explain, "", "Print the steps to the smallest term, or to the goal"},
          {"-o,--output", &flags->output, "FILE", "Write the e-graph, as .json (egraph-serialize) or .dot"},
      }),
      .run = [flags] { return run_saturate(*flags); }};
}

}  // namespace tautomer::cli
