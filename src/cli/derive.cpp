#include <memory>

#include "commands.hpp"
#include "console.hpp"
#include "outputs.hpp"
#include "tautomer/api/identity.hpp"

namespace tautomer::cli {
namespace {

using Outcome = synth::Derivation::Outcome;

struct DeriveFlags {
  api::IdentityText identity;
  std::vector<std::string> rules;
  std::int64_t nodes = static_cast<std::int64_t>(synth::DeriveOptions().nodes);
  SearchFlags search;
};

Exit run_derive(const DeriveFlags& flags) {
  check_outputs(rule_files(flags.rules), {flags.search.report});
  OptionalFile report(flags.search.report);
  const rewrite::Identity identity = api::parse_identity(flags.identity);
  const api::NamedDerivation result = api::derive(identity, flags.rules,
                                                  {.nodes = static_cast<std::size_t>(flags.nodes),
                                                   .threads = flags.search.thread_count(),
                                                   .stop = flags.search.start()});
  for (const std::string& warning : result.warnings) warn(warning);
  print(api::summary(result));
  if (report.is_wanted()) report.write(api::report_json(result).dump());
  if (result.derivation.outcome == Outcome::stopped) return Exit::undecided;
  return result.derivation.outcome == Outcome::derived ? Exit::yes : Exit::no;
}

}  // namespace

Command derive_command() {
  const auto flags = std::make_shared<DeriveFlags>();
  return {
      .name = "derive",
      .summary = "Say whether the rules connect two terms, and print the steps",
      .example = "tautomer derive 'sub(add(a, b), b)' a --shapes 'a=[m,n] b=[m,n]'",
      .arguments = flags->search.after({
          {"LHS", &flags->identity.lhs, "TERM", "The term to start from", true},
          {"RHS", &flags->identity.rhs, "TERM", "The term to reach", true},
          {"--shapes", &flags->identity.shapes, "SHAPES", "The variables, as in \"a=[m,k] b=[k,n]\""},
          {"--when", &flags->identity.when, "CONDITION", "What the rules may assume of values, as in \"a > 0\""},
          {"--rules", &flags->rules, "SET", "A rule file, `synthesized` or `core`; repeats (default: both)"},
          {"--node-limit", &flags->nodes, "N", "Give up when the e-graph has this many nodes"},
      }),
      .run = [flags] { return run_derive(*flags); },
  };
}

}  // namespace tautomer::cli
