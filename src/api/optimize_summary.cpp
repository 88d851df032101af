#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "known_sizes.hpp"
#include "tautomer/api/optimize_file.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::api {
namespace {

using optimize::Declined;

constexpr std::size_t most_rules_listed = 8;
constexpr std::size_t most_notes = 3;
constexpr std::size_t longest_polynomial = 100;

std::string amount(const ir::Size& size) {
  if (size.is_constant()) return with_commas(size.constant_part());
  const std::string text = to_factored_string(size);
  return text.size() <= longest_polynomial
             ? text
             : to_string(size).substr(0, to_string(size).rfind(" + ", longest_polynomial)) + " + ...";
}

std::string flops_line(const ir::Size& before, const ir::Size& after) {
  if (before == after) return fmt::format("FLOPs  {}, unchanged\n", amount(before));
  if (!before.is_constant() || !after.is_constant())
    return fmt::format("FLOPs  {}\n    -> {}\n", amount(before), amount(after));
  constexpr std::int64_t large_factor = 100;
  if (const std::int64_t factor = after == 0 ? 0 : before.constant_part() / after.constant_part();
      factor >= large_factor) {
    return fmt::format("FLOPs  {} -> {} ({} times fewer)\n", amount(before), amount(after), with_commas(factor));
  }
  const auto was = static_cast<double>(before.constant_part());
  const double change = was == 0 ? 0 : 100 * (static_cast<double>(after.constant_part()) - was) / was;
  return fmt::format("FLOPs  {} -> {} ({:+.{}f}%)\n", amount(before), amount(after), change,
                     std::abs(change) < 0.1 ? 3 : 1);
}

std::string rules_line(const optimize::Report& report) {
  std::map<std::string, std::size_t> uses;
  for (const optimize::Rewrite& rewrite : report.applied) {
    for (const std::string& rule : rewrite.rules) ++uses[rule];
  }
  std::vector<std::pair<std::string, std::size_t>> ranked(uses.begin(), uses.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  std::string text;
  for (const auto& [rule, count] : std::span(ranked).first(std::min(ranked.size(), most_rules_listed))) {
    text += (text.empty() ? "" : ", ") + rule + (count > 1 ? fmt::format(" ({})", count) : "");
  }
  if (ranked.size() > most_rules_listed) text += fmt::format(" and {} more", ranked.size() - most_rules_listed);
  return text.empty() ? "" : fmt::format("Rules  {}\n", text);
}

std::string place_of(const optimize::Rewrite& rewrite) {
  return rewrite.nodes.empty() ? "of one part" : "at " + quote(rewrite.nodes.back());
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '=' || c == '-';
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

/// The flags that would settle `condition`.
std::string settling_flags(const ir::Condition& condition, const std::vector<std::string>& input_sizes) {
  std::vector<std::string> names;
  for (const ir::Comparison& part : condition) {
    collect_names(part.left, names);
    collect_names(part.right, names);
  }
  std::erase_if(names, [&](const std::string& name) { return std::ranges::count(input_sizes, name) == 0; });
  if (names.empty()) return "These sizes depend on data, so no flag can settle it.";
  std::string ranges;
  std::string typical;
  for (const std::string& name : names) {
    ranges += " --dim " + shell_word(name + "=LO..HI");
    typical += " --assume " + shell_word(name + "=N");
  }
  return fmt::format("To settle it, promise a range with{}, or give a typical size with{}.", ranges, typical);
}

/// What was done for some sizes, and what that means for others.
std::string size_notes(const optimize::Report& report) {
  std::string text;
  std::map<std::string, std::size_t> dispatched;
  for (const optimize::Rewrite& rewrite : report.applied) {
    if (!rewrite.dispatched_when.empty()) ++dispatched[to_string(rewrite.dispatched_when)];
  }
  for (const auto& [condition, count] : dispatched)
    text += fmt::format("In {}, an If takes a cheaper form when {}.\n", counted(count, "place"), condition);
  for (const auto& [sizes, factor] : std::span(report.regrets).first(std::min(report.regrets.size(), most_notes))) {
    std::string where;
    for (const auto& [name, size] : sizes) where += fmt::format("{}{}={}", where.empty() ? "" : ", ", name, size);
    text += fmt::format("At {} the result is {:.2g} times as dear as the input.\n", where, factor);
  }
  return report.regrets.empty() ? text : text + "  --dispatch keeps a form for each side, and needs no --assume.\n";
}

std::string notes(const OptimizeResult& result) {
  const optimize::Report& report = result.report;
  std::string text = size_notes(report);
  std::set<std::string> conditions;
  for (const Declined& declined : report.declined) {
    const std::string condition = to_string(declined.cheaper_when);
    if (declined.cause != Declined::Cause::sizes || !conditions.insert(condition).second ||
        conditions.size() > most_notes)
      continue;
    text += fmt::format("Another form {} is cheaper only when {}.\n  {}\n", place_of(declined.rewrite), condition,
                        settling_flags(declined.cheaper_when, result.input_sizes));
  }
  if (conditions.size() > most_notes)
    text += fmt::format("--report lists {} more of these.\n", conditions.size() - most_notes);
  const auto first = std::ranges::find(report.declined, Declined::Cause::numerics, &Declined::cause);
  if (first != report.declined.end()) {
    const auto count = std::ranges::count(report.declined, Declined::Cause::numerics, &Declined::cause);
    text += fmt::format("{} declined to keep floating-point results: {}{}.\n",
                        counted(static_cast<std::size_t>(count), "cheaper form"), first->detail,
                        count > 1 ? ", and --report lists the others" : "");
  }
  if (const auto count = std::ranges::count(report.declined, Declined::Cause::time, &Declined::cause); count > 0) {
    text += fmt::format("{} declined by estimated time.\n", counted(static_cast<std::size_t>(count), "cheaper form"));
  }
  if (const auto large = std::ranges::find(report.declined, Declined::Cause::memory, &Declined::cause);
      large != report.declined.end()) {
    text +=
        fmt::format("A cheaper form {} was declined to save memory: {}.\n", place_of(large->rewrite), large->detail);
  }
  const auto is_tested = [](const optimize::Rewrite& rewrite) { return !rewrite.tested_rules.empty(); };
  if (const auto count = static_cast<std::size_t>(std::ranges::count_if(report.applied, is_tested)); count > 0) {
    text += fmt::format("{} of {} had a step that was tested, not proved; --report names the rules.\n", count,
                        counted(report.applied.size(), "rewrite"));
  }
  if (report.too_large_to_fold > 0) {
    text += fmt::format("{} stayed unfolded to keep the model small; --max-growth PERCENT allows more.\n",
                        counted(report.too_large_to_fold, "constant"));
  }
  return text;
}

}  // namespace

std::string summary(const OptimizeRequest& request, const OptimizeResult& result) {
  const optimize::Report& report = result.report;
  std::string text = result.changed ? "" : "Nothing to gain: the graph is as it was.\n";
  if (report.before && report.after) {
    const ir::Substitution known = known_sizes(request, result);
    text += flops_line(at_known(report.before->flops, known), at_known(report.after->flops, known));
  }
  if (request.target != "portable" && report.seconds_before && report.seconds_after && result.changed) {
    text += fmt::format("Time   {:.3g} ms -> {:.3g} ms, estimated for one thread\n", 1e3 * *report.seconds_before,
                        1e3 * *report.seconds_after);
  }
  const auto nodes = [](const FileSize& size) { return with_commas(static_cast<std::int64_t>(size.nodes)); };
  text += result.changed ? fmt::format("Nodes  {} -> {}\n", nodes(result.before), nodes(result.after))
                         : fmt::format("Nodes  {}\n", nodes(result.before));
  text += rules_line(report);
  if (!request.kernels.empty()) {
    std::size_t replaced = 0;
    for (const optimize::KernelUse& use : report.kernels) replaced += use.nodes.size();
    text += fmt::format("Fused  {} into {} of {}\n", counted(replaced, "node"),
                        counted(report.kernels.size(), "kernel"), request.kernels);
  }
  if (report.folded > 0) text += fmt::format("Folded {}\n", counted(report.folded, "constant"));
  if (report.merged > 0) text += fmt::format("Merged {}\n", counted(report.merged, "redundant node"));
  return text + notes(result);
}

std::vector<std::string> warnings(const OptimizeResult& result) {
  std::vector<std::string> lines = result.report.warnings;
  for (const Declined& declined : result.report.declined) {
    if (declined.cause != Declined::Cause::check) continue;
    lines.push_back(fmt::format("a cheaper form {} gives other values, and was not used: {}",
                                place_of(declined.rewrite), declined.detail));
  }
  if (!result.report.finished) lines.emplace_back("the search was cut short, so a cheaper graph may exist");
  return lines;
}

}  // namespace tautomer::api
