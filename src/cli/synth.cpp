#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/json.hpp"
#include "tautomer/synth/synthesize.hpp"

namespace tautomer::cli {
namespace {

struct SynthFlags {
  std::string output = "-";
  std::optional<std::int64_t> max_ops;
  std::optional<std::int64_t> max_rank;
  std::vector<std::string> ops;
  std::string shapes;
  std::string recipe;
  std::string checkpoint;
  std::string memory_limit;
  SearchFlags search;
};

/// `512M`, `4GiB` or a number of bytes. Without one, the machine's memory.
std::uint64_t parse_memory_limit(const std::string& text) {
  if (text.empty()) return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  double number = 0;
  const char* end = text.data() + text.size();
  std::string unit(std::from_chars(text.data(), end, number).ptr, end);
  std::erase(unit, ' ');
  std::ranges::transform(unit, unit.begin(), [](unsigned char letter) { return std::toupper(letter); });
  const std::size_t power = unit.empty() ? 0 : std::string_view("BKMGT").find(unit[0]);
  const std::string rest = unit.empty() ? unit : unit.substr(1);
  if (!(number > 0) || power == std::string_view::npos || !(rest.empty() || rest == "B" || rest == "IB")) {
    throw Error("--memory-limit", fmt::format("{} is no amount of memory, such as 512M or 4G", quote(text)));
  }
  return static_cast<std::uint64_t>(std::min(std::ldexp(number, static_cast<int>(10 * power)), 0x1p62));
}

std::vector<synth::Workload> workloads_of(const SynthFlags& flags) {
  if (!flags.recipe.empty()) {
    if (flags.max_ops || flags.max_rank || !flags.ops.empty() || !flags.shapes.empty()) {
      throw Error("--recipe", "a recipe takes the place of --max-ops, --max-rank, --ops and --shapes");
    }
    if (same_file(flags.recipe, flags.output)) throw Error(flags.output, "the rules would overwrite their recipe");
    return synth::parse_recipe(read_text(flags.recipe), flags.recipe);
  }
  synth::Workload workload = synth::default_workload();
  if (flags.max_ops) workload.max_ops = static_cast<std::size_t>(*flags.max_ops);
  if (!flags.shapes.empty()) workload.variables = ir::parse_declarations(flags.shapes, {"--shapes", 1, 1});
  for (const ir::Declaration& variable : workload.variables) {
    workload.max_rank = std::max(workload.max_rank, variable.shape.size());
  }
  if (flags.max_rank) workload.max_rank = static_cast<std::size_t>(*flags.max_rank);
  if (!flags.ops.empty()) {
    std::string names;
    for (const std::string& some : flags.ops) names += some + ",";
    try {
      workload.operators = synth::parse_operators(names);
    } catch (const Error& error) {
      throw Error("--ops", error.what());
    }
  }
  return {workload};
}

std::ptrdiff_t count_proofs(const synth::Synthesis& result, rewrite::Proof proof) {
  return std::ranges::count(result.rules, proof, &rewrite::Rule::proof);
}

Json report_of(const synth::Synthesis& result) {
  Json::Array levels;
  for (const synth::Level& level : result.levels) {
    levels.emplace_back(Json::Object{{"workload", level.workload},
                                     {"ops", level.ops},
                                     {"candidates", level.candidates},
                                     {"classes", level.classes},
                                     {"conjectures", level.conjectures},
                                     {"refuted", level.refuted},
                                     {"abandoned", level.abandoned},
                                     {"rules", level.rules},
                                     {"enumeration_seconds", level.enumeration_seconds},
                                     {"seconds", level.seconds},
                                     {"resumed", level.resumed}});
  }
  return Json::Object{{"format", "tautomer-synth-report"},
                      {"version", 1},
                      {"finished", result.finished},
                      {"rules", result.rules.size()},
                      {"proofs", Json::Object{{"all-sizes", count_proofs(result, rewrite::Proof::all_sizes)},
                                              {"bounded", count_proofs(result, rewrite::Proof::bounded)}}},
                      {"levels", std::move(levels)}};
}

std::string summary_of(const synth::Synthesis& result) {
  std::uint64_t candidates = 0;
  for (const synth::Level& level : result.levels) candidates += level.candidates;
  const std::ptrdiff_t resumed = std::ranges::count(result.levels, true, &synth::Level::resumed);
  return fmt::format("{} rules from {} candidates: {} proved for all sizes, {} at bounded sizes{}", result.rules.size(),
                     candidates, count_proofs(result, rewrite::Proof::all_sizes),
                     count_proofs(result, rewrite::Proof::bounded),
                     resumed == 0 ? "" : fmt::format("; {} of {} levels resumed", resumed, result.levels.size()));
}

Exit run_synth(const SynthFlags& flags) {
  const std::vector<synth::Workload> workloads = workloads_of(flags);
  const std::uint64_t memory_limit = parse_memory_limit(flags.memory_limit);
  const std::unique_ptr<synth::Cluster> cluster = synth::launched_cluster();
  const bool is_first = cluster->rank() == 0;
  // Opened now, so that a bad path does not cost a whole search.
  std::optional<AtomicFile> output;
  std::optional<AtomicFile> report;
  if (is_first) output.emplace(flags.output);
  if (is_first && !flags.search.report.empty()) report.emplace(flags.search.report);

  const synth::Synthesis result = synth::synthesize(workloads, {.threads = flags.search.thread_count(),
                                                                .memory_limit = memory_limit,
                                                                .checkpoint = flags.checkpoint,
                                                                .cluster = cluster.get(),
                                                                .stop = flags.search.start(),
                                                                .progress = is_first ? status_line() : Progress()});
  if (!is_first) return Exit::yes;
  if (!result.finished) warn("the search was stopped early: these rules are true, but not complete or minimal");
  note(summary_of(result));
  const bool as_text = extension_of(flags.output) == ".tr";
  output->write(as_text ? rewrite::write_rules_text(result.rules) : rewrite::write_rules_json(result.rules));
  output->commit();
  if (report) {
    report->write(report_of(result).dump());
    report->commit();
  }
  return Exit::yes;
}

}  // namespace

Command synth_command() {
  const auto flags = std::make_shared<SynthFlags>();
  return {
      .name = "synth",
      .summary = "Discover, prove and minimize rewrite rules",
      .example = "tautomer synth --max-ops 3 -o rules.json",
      .arguments = flags->search.after({
          {"-o,--output", &flags->output, "FILE", "Where to write the rules, as JSON or .tr"},
          {"--max-ops", &flags->max_ops, "N", "The most operators on one side of a rule (default 3)"},
          {"--ops", &flags->ops, "NAMES", "The operators to search, separated by commas"},
          {"--shapes", &flags->shapes, "SHAPES", "The variables (default \"a=[m,n] b=[m,n] c=[n,k] v=[n]\")"},
          {"--max-rank", &flags->max_rank, "N", "The most axes of a subterm (default 2, or as the variables need)"},
          {"--recipe", &flags->recipe, "FILE", "Search the workloads that this file lists"},
          {"--checkpoint", &flags->checkpoint, "DIR", "Save each finished level here, and resume from it"},
          {"--memory-limit", &flags->memory_limit, "SIZE", "Refuse a search estimated to need more, such as 4G"},
      }),
      .run = [flags] { return run_synth(*flags); },
  };
}

}  // namespace tautomer::cli
