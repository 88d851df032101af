#include "savings.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "tautomer/support/error.hpp"

namespace tautomer::api {
namespace {

using optimize::Work;

Work difference(const Work& before, const Work& after) {
  return {before.flops - after.flops, before.operators - after.operators, before.bytes - after.bytes};
}

Work only_nodes(std::size_t before, std::size_t after) {
  return {.operators = static_cast<std::int64_t>(before) - static_cast<std::int64_t>(after)};
}

/// The innermost module that holds most of the nodes, as exporters name it: "/encoder/layer.5". Of one rewrite, else
/// its last node.
std::string common_place(const optimize::Report& report, const std::vector<std::size_t>& rewrites) {
  constexpr double most_of_them = 0.75;
  std::map<std::string_view, std::size_t> held;
  std::size_t total = 0;
  for (const std::size_t at : rewrites) {
    for (const std::string_view name : report.applied[at].nodes) {
      total += name.find('/') != std::string_view::npos ? 1 : 0;
      for (std::size_t slash = name.find('/', 1); slash != std::string_view::npos; slash = name.find('/', slash + 1))
        ++held[name.substr(0, slash)];
    }
  }
  for (const auto& [place, count] : std::views::reverse(held)) {
    if (static_cast<double>(count) >= most_of_them * static_cast<double>(total)) return std::string(place);
  }
  const std::vector<std::string>& nodes = report.applied[rewrites.front()].nodes;
  return rewrites.size() == 1 && !nodes.empty() ? nodes.back() : "";
}

void share_out_time(const optimize::Report& report, std::vector<Saving>& rows) {
  constexpr double least_time_share = 0.02;
  const double before = report.example_seconds_before.value_or(0);
  std::vector<double> saved;
  double all = 0;
  for (const Saving& row : rows) {
    double& seconds = saved.emplace_back();
    for (const std::size_t at : row.rewrites) seconds += report.applied[at].seconds_saved;
    if (row.kind == "kernels") {
      for (const optimize::KernelUse& use : report.kernels) seconds += use.seconds_before - use.seconds_after;
    }
    all += std::abs(seconds);
  }
  for (std::size_t at = 0; at < rows.size() && before > 0 && all > 0; ++at) {
    const double share = (1 - (report.example_seconds_after.value_or(before) / before)) * saved[at] / all;
    if (saved[at] > 0 && share >= least_time_share) rows[at].time_share = share;
  }
}

std::vector<Saving> rewrite_rows(const optimize::Report& report) {
  std::vector<Saving> rows;
  Saving dispatch{"dispatch", "An If takes a cheaper form at some sizes, and both are counted",
                  report.side_savings->dispatched};
  for (std::size_t at = 0; at < report.applied.size(); ++at) {
    const optimize::Rewrite& rewrite = report.applied[at];
    if (!rewrite.dispatched_when.empty()) {
      dispatch.rewrites.push_back(at);
      continue;
    }
    auto row = std::ranges::find(rows, rewrite.effect, &Saving::what);
    if (row == rows.end()) row = rows.insert(row, {"rewrites", rewrite.effect});
    add_work(row->work, saved_by(rewrite));
    row->rewrites.push_back(at);
  }
  if (!dispatch.rewrites.empty()) rows.push_back(std::move(dispatch));
  for (Saving& row : rows) row.place = common_place(report, row.rewrites);
  return rows;
}

}  // namespace

void add_work(Work& total, const Work& more) {
  total = {total.flops + more.flops, total.operators + more.operators, total.bytes + more.bytes};
}

Work saved_by(const optimize::Rewrite& rewrite) { return difference(rewrite.before, rewrite.after); }

std::size_t constant_nodes(const FileSize& size) {
  const auto found = size.operators.find("Constant");
  return found == size.operators.end() ? 0 : found->second;
}

std::vector<Saving> savings_of(const OptimizeResult& result) try {
  const optimize::Report& report = result.report;
  if (!report.before || !report.after || !report.side_savings) return {};
  std::vector<Saving> rows = rewrite_rows(report);
  rows.insert(rows.end(),
              {
                  {"kernels", "Nodes are fused into generated kernels", {.operators = report.nodes_saved_by_kernels}},
                  {"merged", "Nodes that repeat another or do nothing are gone", report.side_savings->merged},
                  {"folded", "Work on constants is done ahead of time", report.side_savings->folded},
                  {"dead", "Nodes that lost their last reader are gone", report.side_savings->dead},
                  {"unused",
                   "Nodes that no output needs, and branches never taken, are gone",
                   {.operators = result.unused_nodes}},
                  {"outputs", "Only the outputs selected are computed", {.operators = result.deselected_nodes}},
                  {"constants", "Constant nodes are stored as weights",
                   only_nodes(constant_nodes(result.before), constant_nodes(result.after))},
              });
  // The search sees sizes and operators where a file has the nodes that spell them.
  Work rest = difference(*report.before, *report.after);
  rest.operators = only_nodes(result.before.nodes, result.after.nodes).operators;
  for (const Saving& row : rows) rest = difference(rest, row.work);
  rows.push_back({"spelling", "Shape arithmetic is worked out, and operators are spelled anew", rest});
  std::erase_if(rows, [](const Saving& row) {
    return row.rewrites.empty() && row.work.flops == 0 && row.work.bytes == 0 && row.work.operators == 0;
  });
  share_out_time(report, rows);
  return rows;
} catch (const Overflow&) {
  return {};
}

}  // namespace tautomer::api
