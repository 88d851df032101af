#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "flag_text.hpp"
#include "known_sizes.hpp"
#include "savings.hpp"
#include "tautomer/api/optimize_file.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::api {
namespace {

using Lines = std::vector<std::string>;
using optimize::Declined;

constexpr std::size_t most_changes = 6;
constexpr std::size_t most_sizes = 4;
constexpr std::size_t most_data_sizes = 2;
constexpr std::size_t longest_name = 60;
/// A smaller share of the FLOPs is not mentioned.
constexpr double least_share = 0.0005;

std::string section(std::string_view label, const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text += fmt::format("{:<9}{}\n", text.empty() ? label : "", line);
  return text;
}

std::string place_of(const optimize::Rewrite& rewrite) {
  return rewrite.nodes.empty() ? "of one part" : "at " + quote(rewrite.nodes.back());
}

std::string size_text(const std::string& name, std::int64_t value) {
  const std::string quoted = quote(abridged(name, longest_name));
  const bool is_plain = quoted.size() == name.size() + 2 && name.find(' ') == std::string::npos;
  return fmt::format("{}={}", is_plain ? name : quoted, value);
}

/// ` (-12.5%)`, or the factor where that says more.
std::string change(double before, double after) {
  constexpr double large_factor = 100;
  if (before <= 0) return "";
  if (after > 0 && before >= large_factor * after)
    return fmt::format(" ({} times less)", with_commas(std::llround(before / after)));
  const double percent = 100 * (after - before) / before;
  return fmt::format(" ({:+.{}f}%)", percent, std::abs(percent) < 0.1 && percent != 0 ? 3 : 1);
}

std::string counts(std::int64_t before, std::int64_t after) {
  if (before == after) return with_commas(before) + ", unchanged";
  return fmt::format("{} -> {}{}", with_commas(before), with_commas(after),
                     change(static_cast<double>(before), static_cast<double>(after)));
}

std::string duration(double seconds) {
  if (seconds >= 100) return with_commas(std::llround(seconds)) + " s";
  return seconds >= 0.9995 ? fmt::format("{:.3g} s", seconds) : fmt::format("{:.3g} ms", 1e3 * seconds);
}

std::string totals(const OptimizeResult& result) {
  const optimize::Report& report = result.report;
  const std::optional before = report.before ? at_example(report.before->flops, report) : std::nullopt;
  const std::optional after = report.after ? at_example(report.after->flops, report) : std::nullopt;
  std::string text = section("FLOPs", {before && after ? counts(*before, *after) : "too many to count"});
  if (const auto was = report.example_seconds_before, is = report.example_seconds_after; was && is && result.changed) {
    text += section("Time", {fmt::format("{} -> {}{}, estimated for one thread of ONNX Runtime", duration(*was),
                                         duration(*is), change(*was, *is))});
  }
  const auto nodes = [](const FileSize& size) { return static_cast<std::int64_t>(size.nodes - constant_nodes(size)); };
  return text + section("Nodes", {counts(nodes(result.before), nodes(result.after))});
}

/// The sizes that the FLOPs depend on.
Lines size_lines(const OptimizeRequest& request, const OptimizeResult& result) {
  const optimize::Report& report = result.report;
  if (!report.before || !report.after) return {};
  std::vector<std::string> used;
  collect_names(report.before->flops, used);
  collect_names(report.after->flops, used);
  const ir::Substitution known = known_sizes(request, result);
  std::array<Lines, 3> kinds;
  for (const std::string& name : example_names(result)) {
    const std::size_t kind = known.contains(name) ? 0 : std::ranges::count(result.data_sizes, name) == 0 ? 1 : 2;
    if (std::ranges::count(used, name) != 0) kinds.at(kind).push_back(size_text(name, report.example.at(name)));
  }
  constexpr std::array remarks{"as given", "as an example", "as an example of what depends on data"};
  Lines lines;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    if (!kinds.at(kind).empty())
      lines.push_back(
          fmt::format("{}, {}", listed(kinds.at(kind), kind == 2 ? most_data_sizes : most_sizes), remarks.at(kind)));
  }
  return lines;
}

double flop_share(const Saving& row, const optimize::Report& report) {
  const auto flops = [&](const ir::Size& size) { return static_cast<double>(at_example(size, report).value_or(0)); };
  const double share = flops(row.work.flops) / std::max(flops(report.before->flops), 1.0);
  return std::abs(share) < least_share ? 0 : share;
}

std::string change_line(const Saving& row, double flops) {
  std::string figures;
  const auto add = [&](const std::string& figure) { figures += (figures.empty() ? "" : ", ") + figure; };
  if (row.rewrites.size() > 1) add(counted(row.rewrites.size(), "rewrite"));
  if (flops != 0) add(fmt::format("{:+.1f}% FLOPs", -100 * flops));
  if (flops == 0 && row.time_share > 0) add("saves time");
  if (const std::int64_t nodes = row.work.operators; nodes != 0)
    add((nodes > 0 ? "-" : "+") + counted(static_cast<std::size_t>(std::abs(nodes)), "node"));
  const std::string place = row.place.empty() ? "" : ", in " + quote(abridged(row.place, longest_name));
  return row.what + place + (figures.empty() ? "" : " (" + figures + ")");
}

/// Those that save FLOPs or time first, and the others by their nodes.
Lines change_lines(const OptimizeResult& result) {
  const optimize::Report& report = result.report;
  std::vector<std::pair<std::pair<double, std::int64_t>, std::string>> rows;
  for (const Saving& row : savings_of(result)) {
    if (row.kind == "constants" || (row.kind == "spelling" && row.work.operators <= 0)) continue;
    const double flops = flop_share(row, report);
    rows.push_back(
        {{std::max(std::abs(flops), row.time_share), std::abs(row.work.operators)}, change_line(row, flops)});
  }
  if (rows.empty() && !report.applied.empty()) return {counted(report.applied.size(), "rewrite")};
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.first; });
  Lines lines;
  for (auto& row : std::span(rows).first(rows.size() <= most_changes + 1 ? rows.size() : most_changes))
    lines.push_back(std::move(row.second));
  if (rows.size() > lines.size())
    lines.push_back(fmt::format("and {} smaller kinds, which --html shows", rows.size() - lines.size()));
  return lines;
}

std::string operator_list(const std::map<std::string, std::size_t>& counts) {
  std::vector<std::pair<std::string, std::size_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  Lines items;
  for (const auto& [name, count] : ranked) items.push_back(fmt::format("{} {}", count, quote(name)));
  return listed(items, 3);
}

std::string declined_line(const optimize::Report& report) {
  using enum Declined::Cause;
  constexpr auto reasons = std::to_array<std::pair<Declined::Cause, std::string_view>>({
      {sizes, "dearer at some sizes"},
      {time, "no faster"},
      {fusion, "would break a fusion"},
      {numerics, "could change results"},
      {memory, "would need far more memory"},
      {check, "failed the check"},
  });
  Lines parts;
  for (const auto& [cause, words] : reasons) {
    if (const auto count = std::ranges::count(report.declined, cause, &Declined::cause); count > 0)
      parts.push_back(fmt::format("{} {}", count, words));
  }
  return fmt::format("{}: {}", counted(report.declined.size(), "cheaper form"), listed(parts, reasons.size()));
}

Lines skipped_lines(const optimize::Report& report) {
  Lines lines;
  if (!report.declined.empty()) lines.push_back(declined_line(report));
  const auto first = [&](Declined::Cause cause) { return std::ranges::find(report.declined, cause, &Declined::cause); };
  if (const auto risky = first(Declined::Cause::numerics); risky != report.declined.end())
    lines.push_back("  For one, " + risky->detail);
  if (const auto large = first(Declined::Cause::memory); large != report.declined.end())
    lines.push_back(fmt::format("  For the one {}, {}", place_of(large->rewrite), large->detail));
  if (!report.unmodelled.empty())
    lines.push_back("Not modelled, so left as they are: " + operator_list(report.unmodelled));
  if (!report.uncounted.empty())
    lines.push_back(report.uncounted == report.unmodelled
                        ? "  Their FLOPs are not counted"
                        : "  FLOPs are not counted for " + operator_list(report.uncounted));
  if (report.too_large_to_fold > 0) {
    lines.push_back(fmt::format("{} stayed unfolded to keep the model small; --max-growth PERCENT allows more",
                                counted(report.too_large_to_fold, "constant")));
  }
  return lines;
}

/// What the figures above do not show.
Lines note_lines(const OptimizeRequest& request, const OptimizeResult& result) {
  const optimize::Report& report = result.report;
  Lines lines;
  if (const Lines flags = specializing_flags(request); !flags.empty())
    lines.push_back("All figures but the nodes are for the model under " + listed(flags, 3));
  const std::map<std::string, std::size_t>& operators = result.before.operators;
  if (operators.contains("Loop") || operators.contains("Scan"))
    lines.emplace_back("The body of a loop is counted once");
  if (operators.contains("If") && result.after.operators.contains("If"))
    lines.emplace_back("Both branches of an If are counted");
  if (!report.kernels.empty())
    lines.push_back(
        fmt::format("It needs {}, for {}", quote(request.kernels), counted(report.kernels.size(), "kernel")));
  const auto is_dispatched = [](const optimize::Rewrite& rewrite) { return !rewrite.dispatched_when.empty(); };
  if (const auto first = std::ranges::find_if(report.applied, is_dispatched); first != report.applied.end())
    lines.push_back(fmt::format("The If {} takes the cheaper form when {}", place_of(*first),
                                abridged(to_string(first->dispatched_when), longest_name)));
  if (!report.regrets.empty()) {
    Lines sizes;
    for (const auto& [name, size] : report.regrets.front().sizes) sizes.push_back(size_text(name, size));
    lines.push_back(fmt::format("At {} the result is {:.2g} times as dear as the input; --dispatch keeps both forms",
                                listed(sizes), report.regrets.front().factor));
  }
  const auto is_tested = [](const optimize::Rewrite& rewrite) { return !rewrite.tested_rules.empty(); };
  if (const auto count = static_cast<std::size_t>(std::ranges::count_if(report.applied, is_tested)); count > 0)
    lines.push_back(fmt::format("{} of {} had a step that was tested, not proved", count,
                                counted(report.applied.size(), "rewrite")));
  return lines;
}

/// The flags stand alone on their line, ready to be pasted.
Lines advice_lines(const OptimizeResult& result) {
  const optimize::Report& report = result.report;
  if (!report.advice || (result.changed && report.advice->share < least_share)) return {};
  const auto& [assumed, declined, share] = *report.advice;
  const Declined& largest = report.declined[declined.front()];
  const std::string saving = share < least_share ? "nodes" : fmt::format("{:.1f}% of the FLOPs", 100 * share);
  const std::string others = declined.size() > 1 ? fmt::format(" and {} more", declined.size() - 1) : "";
  const std::string condition = to_string(largest.cheaper_when);
  return {fmt::format("Another form {}{} is cheaper {}.", place_of(largest.rewrite), others,
                      condition.size() <= longest_name / 2 ? "when " + condition : "at some sizes"),
          fmt::format("It saves {} at these sizes. If yours are like them, add:", saving), assume_flags(assumed)};
}

/// Forms that only save time are not searched for under another target, so their gain is not known.
Lines target_lines(const OptimizeRequest& request, const OptimizeResult& result) {
  const auto has = [&](const char* name) { return result.after.operators.contains(name); };
  if (request.target != "portable" || !(has("Conv") || has("ConvTranspose") || has("Softmax"))) return {};
  return {"For ONNX Runtime on a CPU, --target onnxruntime also takes forms that only save time."};
}

std::string headline(const OptimizeResult& result) {
  const optimize::Report& report = result.report;
  if (result.changed) return "";
  if (!report.finished) return "The graph is as it was, since the search was cut short.\n";
  if (!report.declined.empty() || report.too_large_to_fold > 0)
    return "The graph is as it was, since what would be cheaper was declined.\n";
  return "Nothing to gain: the graph is as it was.\n";
}

}  // namespace

std::string summary(const OptimizeRequest& request, const OptimizeResult& result) {
  Lines advice = target_lines(request, result);
  std::ranges::move(advice_lines(result), std::back_inserter(advice));
  return headline(result) + totals(result) + section("Sizes", size_lines(request, result)) +
         section("Changed", result.changed ? change_lines(result) : Lines()) +
         section("Skipped", skipped_lines(result.report)) + section("Note", note_lines(request, result)) +
         section("To gain", advice);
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
