#include "tautomer/api/synthesis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tautomer/support/file.hpp"
#include "tautomer/support/place.hpp"

namespace tautomer::api {
namespace {

std::ptrdiff_t count_proofs(const synth::Synthesis& result, rewrite::Proof proof) {
  return std::ranges::count(result.rules, proof, &rewrite::Rule::proof);
}

}  // namespace

std::vector<synth::Workload> workloads_of(const SearchSpace& space) {
  if (!space.recipe.empty()) {
    if (space.max_ops || space.max_rank || !space.ops.empty() || !space.shapes.empty() || space.general) {
      throw Error("--recipe", "a recipe takes the place of --max-ops, --max-rank, --ops, --shapes and --general");
    }
    return synth::parse_recipe(read_text(space.recipe), space.recipe);
  }
  synth::Workload workload = synth::default_workload();
  workload.general = space.general;
  if (space.max_ops) workload.max_ops = static_cast<std::size_t>(*space.max_ops);
  if (!space.shapes.empty()) workload.variables = ir::parse_declarations(space.shapes, {"--shapes", 1, 1});
  for (const ir::Declaration& variable : workload.variables) {
    workload.max_rank = std::max(workload.max_rank, variable.shape.size());
  }
  if (space.max_rank) workload.max_rank = static_cast<std::size_t>(*space.max_rank);
  if (!space.ops.empty()) {
    std::string names;
    for (const std::string& some : space.ops) names += some + ",";
    workload.operators = at_place("--ops", [&] { return synth::parse_operators(names); });
  }
  return {workload};
}

std::string summary(const synth::Synthesis& result) {
  std::uint64_t candidates = 0;
  for (const synth::Level& level : result.levels) candidates += level.candidates;
  const std::ptrdiff_t resumed = std::ranges::count(result.levels, true, &synth::Level::resumed);
  return fmt::format("{} rules from {} candidates: {} proved for all sizes{}", result.rules.size(), candidates,
                     count_proofs(result, rewrite::Proof::all_sizes),
                     resumed == 0 ? "" : fmt::format("; {} of {} levels resumed", resumed, result.levels.size()));
}

std::vector<std::string> warnings(const synth::Synthesis& result) {
  std::vector<std::string> lines = result.warnings;
  if (!result.finished)
    lines.emplace_back("the search was stopped early: these rules are true, but not complete or minimal");
  return lines;
}

Json report_json(const synth::Synthesis& result) {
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
                      {"levels", std::move(levels)},
                      {"warnings", Json::Array(result.warnings.begin(), result.warnings.end())}};
}

}  // namespace tautomer::api
