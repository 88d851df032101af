#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "tautomer/api/optimize_file.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/rewrite/vocabulary.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::api {
namespace {

using optimize::Declined;
using optimize::Work;

constexpr std::size_t most_rules_listed = 8;
constexpr std::size_t most_notes = 3;
constexpr std::size_t longest_polynomial = 100;

std::string with_commas(std::int64_t number) {
  std::string text = std::to_string(number);
  for (std::size_t end = text.size(); end > (number < 0 ? 4 : 3); end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(static_cast<std::int64_t>(count)), noun, count == 1 ? "" : "s");
}

/// The sizes that are assumed or pinned.
ir::Substitution known_sizes(const OptimizeRequest& request, const OptimizeResult& result) {
  ir::Substitution known(request.assumed.begin(), request.assumed.end());
  for (const auto& [name, range] : result.dims) {
    if (range.high == range.low) known.emplace(name, range.low);
  }
  return known;
}

/// `size` at the known sizes; as it is if that overflows.
ir::Size at_known(const ir::Size& size, const ir::Substitution& known) {
  try {
    return substitute(size, known);
  } catch (const Error&) {
    return size;
  }
}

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

/// The flags that would settle `condition`.
std::string settling_flags(const ir::Condition& condition) {
  std::vector<std::string> names;
  for (const ir::Comparison& part : condition) {
    collect_names(part.left, names);
    collect_names(part.right, names);
  }
  std::string ranges;
  std::string typical;
  for (const std::string& name : names) {
    ranges += fmt::format(" --dim {}=LO..HI", name);
    typical += fmt::format(" --assume {}=N", name);
  }
  return fmt::format("To settle it, promise a range with{}, or give a typical size with{}.", ranges, typical);
}

std::string notes(const optimize::Report& report) {
  std::string text;
  std::set<std::string> conditions;
  for (const Declined& declined : report.declined) {
    const std::string condition = to_string(declined.cheaper_when);
    if (declined.cause != Declined::Cause::sizes || !conditions.insert(condition).second ||
        conditions.size() > most_notes)
      continue;
    text += fmt::format("Another form {} is cheaper only when {}.\n  {}\n", place_of(declined.rewrite), condition,
                        settling_flags(declined.cheaper_when));
  }
  if (conditions.size() > most_notes)
    text += fmt::format("--report lists {} more of these.\n", conditions.size() - most_notes);
  if (report.too_large_to_fold > 0) {
    text += fmt::format("{} stayed unfolded to keep the model small; --max-growth PERCENT allows more.\n",
                        counted(report.too_large_to_fold, "constant"));
  }
  return text;
}

template <class Item>
Json::Array array_of(const std::vector<Item>& items) {
  return Json::Array(items.begin(), items.end());
}

Json::Object work_json(const std::optional<Work>& work, const ir::Substitution& known) {
  if (!work) return {{"flops", nullptr}, {"flops_assumed", nullptr}, {"operators", nullptr}, {"bytes_moved", nullptr}};
  const ir::Size assumed = at_known(work->flops, known);
  return {{"flops", to_string(work->flops)},
          {"flops_assumed", assumed.is_constant() ? Json(assumed.constant_part()) : Json()},
          {"operators", work->operators},
          {"bytes_moved", to_string(work->bytes)}};
}

Json graph_json(const std::optional<Work>& work, const FileSize& size, const ir::Substitution& known) {
  Json::Object members = work_json(work, known);
  members.emplace_back("nodes", size.nodes);
  members.emplace_back("file_bytes", size.bytes);
  return members;
}

Json value_json(const optimize::Trace::Value& value, const std::string& name) {
  constexpr std::array kinds{"input", "param", "constant", "operation"};
  const std::optional<ir::Tensor> number = value.operation ? rewrite::scalar_constant(*value.operation) : std::nullopt;
  std::string attributes = value.operation ? attributes_text(*value.operation) : "";
  if (number)
    attributes =
        is_float(number->element()) ? fmt::format("{}", number->real_at(0)) : std::to_string(number->integer_at(0));
  return Json::Object{{"name", name.empty() ? Json() : Json(name)},
                      {"type", to_string(value.type)},
                      {"kind", kinds[static_cast<std::size_t>(value.kind)]},
                      {"op", value.operation && !number ? Json(value.operation->name()) : Json()},
                      {"attributes", attributes},
                      {"operands", array_of(value.operands)}};
}

Json trace_graph_json(const optimize::Rewrite& rewrite) {
  const optimize::Trace& trace = *rewrite.trace;
  Json::Array values;
  for (std::size_t index = 0; index < trace.values.size(); ++index)
    values.push_back(value_json(trace.values[index], rewrite.value_names[index]));
  return Json::Object{{"values", values}, {"before", array_of(trace.before)}, {"after", array_of(trace.after)}};
}

Json steps_json(const optimize::Trace& trace) {
  if (!trace.steps) return nullptr;
  Json::Array steps;
  for (const auto& [rule, forward, results] : *trace.steps)
    steps.emplace_back(Json::Object{{"rule", rule}, {"forward", forward}, {"results", array_of(results)}});
  return steps;
}

Json::Object rewrite_json(const optimize::Rewrite& rewrite, const ir::Substitution& known) {
  const Work saving{rewrite.before.flops - rewrite.after.flops, rewrite.before.operators - rewrite.after.operators,
                    rewrite.before.bytes - rewrite.after.bytes};
  return {{"nodes", array_of(rewrite.nodes)},         {"before", work_json(rewrite.before, known)},
          {"after", work_json(rewrite.after, known)}, {"saving", work_json(saving, known)},
          {"rules", array_of(rewrite.rules)},         {"graph", trace_graph_json(rewrite)},
          {"steps", steps_json(*rewrite.trace)}};
}

Json declined_json(const Declined& declined, const ir::Substitution& known) {
  constexpr std::array causes{"sizes", "fusion", "check"};
  Json::Object members = rewrite_json(declined.rewrite, known);
  members.emplace_back("cause", causes[static_cast<std::size_t>(declined.cause)]);
  members.emplace_back("cheaper_when", declined.cheaper_when.empty() ? Json() : Json(to_string(declined.cheaper_when)));
  members.emplace_back("detail", declined.detail.empty() ? Json() : Json(declined.detail));
  return members;
}

}  // namespace

std::string summary(const OptimizeRequest& request, const OptimizeResult& result) {
  const optimize::Report& report = result.report;
  std::string text = result.changed ? "" : "Nothing to gain: the graph is as it was.\n";
  if (report.before && report.after) {
    const ir::Substitution known = known_sizes(request, result);
    text += flops_line(at_known(report.before->flops, known), at_known(report.after->flops, known));
  }
  const auto nodes = [](const FileSize& size) { return with_commas(static_cast<std::int64_t>(size.nodes)); };
  text += result.changed ? fmt::format("Nodes  {} -> {}\n", nodes(result.before), nodes(result.after))
                         : fmt::format("Nodes  {}\n", nodes(result.before));
  text += rules_line(report);
  if (report.folded > 0) text += fmt::format("Folded {}\n", counted(report.folded, "constant"));
  if (report.merged > 0) text += fmt::format("Merged {}\n", counted(report.merged, "redundant node"));
  return text + notes(report);
}

std::vector<std::string> warnings(const OptimizeResult& result) {
  std::vector<std::string> lines = result.report.warnings;
  for (const Declined& declined : result.report.declined) {
    if (declined.cause != Declined::Cause::check) continue;
    lines.push_back(fmt::format("kept the original {}: on random inputs the cheaper form gives other values: {}",
                                place_of(declined.rewrite), declined.detail));
  }
  if (!result.report.finished) lines.emplace_back("the search was cut short, so a cheaper graph may exist");
  return lines;
}

Json report_json(const OptimizeRequest& request, const OptimizeResult& result) {
  const optimize::Report& report = result.report;
  const ir::Substitution known = known_sizes(request, result);
  Json::Object dims;
  for (const auto& [name, range] : result.dims) dims.emplace_back(name, Json::Array{range.low, range.high});
  Json::Array rewrites;
  for (const optimize::Rewrite& rewrite : report.applied) rewrites.emplace_back(rewrite_json(rewrite, known));
  Json::Array declined;
  for (const Declined& one : report.declined) declined.push_back(declined_json(one, known));

  return Json::Object{
      {"format", "tautomer-optimize-report"},
      {"version", 1},
      {"input", std::filesystem::path(request.input).filename().string()},
      {"changed", result.changed},
      {"finished", report.finished},
      {"dims", dims},
      {"assumed", Json::Object(request.assumed.begin(), request.assumed.end())},
      {"op_cost", request.op_cost},
      {"numerics", request.numerics == optimize::Numerics::exact ? "exact" : "real"},
      {"before", graph_json(report.before, result.before, known)},
      {"after", graph_json(report.after, result.after, known)},
      {"merged", report.merged},
      {"folded", report.folded},
      {"too_large_to_fold", report.too_large_to_fold},
      {"rewrites", rewrites},
      {"declined", declined},
      {"warnings", array_of(warnings(result))},
  };
}

}  // namespace tautomer::api
