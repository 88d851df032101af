#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "outputs.hpp"
#include "tautomer/api/memory_limit.hpp"
#include "tautomer/api/synthesis.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/file.hpp"

namespace tautomer::cli {
namespace {

struct SynthFlags {
  std::string output = "-";
  api::SearchSpace space;
  std::string checkpoint;
  std::string memory_limit;
  SearchFlags search;
};

Exit run_synth(const SynthFlags& flags) {
  check_outputs({flags.space.recipe}, {flags.output, flags.search.report});
  const std::vector<synth::Workload> workloads = api::workloads_of(flags.space);
  const std::uint64_t memory_limit = api::parse_memory_limit(flags.memory_limit);
  const std::unique_ptr<synth::Cluster> cluster = synth::launched_cluster();
  const bool is_first = cluster->rank() == 0;
  std::optional<AtomicFile> output;
  if (is_first) output.emplace(flags.output);
  OptionalFile report(is_first ? flags.search.report : "");

  const synth::Synthesis result = synth::synthesize(workloads, {.threads = flags.search.thread_count(),
                                                                .memory_limit = memory_limit,
                                                                .checkpoint = flags.checkpoint,
                                                                .cluster = cluster.get(),
                                                                .stop = flags.search.start(),
                                                                .progress = is_first ? status_line() : Progress()});
  if (!is_first) return Exit::yes;
  for (const std::string& warning : api::warnings(result)) warn(warning);
  note(api::summary(result));
  const bool as_text = extension_of(flags.output) == ".tr";
  output->write(as_text ? rewrite::write_rules_text(result.rules) : rewrite::write_rules_json(result.rules));
  output->commit();
  if (report.is_wanted()) report.write(api::report_json(result).dump());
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
          {"--max-ops", &flags->space.max_ops, "N", "The most operators on one side of a rule (default 3)"},
          {"--ops", &flags->space.ops, "NAMES", "The operators to search, separated by commas"},
          {"--shapes", &flags->space.shapes, "SHAPES", "The variables (default \"a=[m,n] b=[m,n] c=[n,k] v=[n]\")"},
          {"--max-rank", &flags->space.max_rank, "N",
           "The most axes of a subterm (default 2, or as the variables need)"},
          {"--general", &flags->space.general, "",
           "Generalize to any axis, permutation and attribute, and allow conditions"},
          {"--recipe", &flags->space.recipe, "FILE", "Search the workloads that this file lists"},
          {"--checkpoint", &flags->checkpoint, "DIR", "Save each finished level here, and resume from it"},
          {"--memory-limit", &flags->memory_limit, "SIZE", "Refuse a search estimated to need more, such as 4G"},
      }),
      .run = [flags] { return run_synth(*flags); },
  };
}

}  // namespace tautomer::cli
