#include "report/advice.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "tautomer/ir/term.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::optimize {
namespace {

constexpr std::int64_t example_size = 128;
constexpr std::int64_t largest_example_size = 1 << 20;

/// Of the sizes that a condition names, this many are varied at once.
constexpr std::size_t most_varied_names = 4;
/// Sizes further from the example are advised only if they save this many times as much.
constexpr double departure_factor = 2;

std::int64_t within(const ir::Range& range, std::int64_t size) {
  return std::min(std::max(size, range.low), range.high.value_or(std::max(size, range.low)));
}

bool names_a_batch(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return name.find("batch") != std::string::npos;
}

std::vector<std::string> names_in(const ir::Condition& condition) {
  std::vector<std::string> names;
  for (const ir::Comparison& part : condition) {
    collect_names(part.left, names);
    collect_names(part.right, names);
  }
  return names;
}

/// `example`, and with each of `names` small or large instead. Each comes with the number of sizes that differ.
void add_departures(const ir::SizeValues& example, std::span<const std::string> names, const ir::Ranges& ranges,
                    std::set<std::pair<int, ir::SizeValues>>& points) {
  std::vector<std::pair<int, ir::SizeValues>> found{{0, example}};
  for (const std::string& name : names.first(std::min(names.size(), most_varied_names))) {
    for (auto [distance, sizes] : std::vector(found)) {
      for (const std::int64_t end : {std::int64_t{1}, large_size}) {
        sizes[name] = within(ranges.of(name), end);
        found.emplace_back(distance + 1, sizes);
      }
    }
  }
  points.insert(found.begin(), found.end());
}

struct Offer {
  Advice advice;
  /// In the target's costs, as a share of the FLOPs. A form may save nodes alone.
  double worth = 0;
};

Offer offer_at(const Report& report, const ir::SizeValues& sizes) {
  const SizePoint point({sizes.begin(), sizes.end()});
  std::vector<std::pair<double, std::size_t>> paying;
  for (std::size_t at = 0; at < report.declined.size(); ++at) {
    const Declined& one = report.declined[at];
    const double saved = point(one.cost_before) - point(one.cost_after);
    if (one.cause == Declined::Cause::sizes && saved > 0) paying.emplace_back(-saved, at);
  }
  std::ranges::sort(paying);
  const double whole = std::max(point(report.after->flops), 1.0);
  Offer offer;
  std::set<std::string> taken;
  for (const auto& [loss, at] : paying) {
    const Declined& one = report.declined[at];
    const Rewrite& rewrite = one.rewrite;
    const std::vector<std::string> names = names_in(one.cheaper_when);
    if (names.empty() ||
        std::ranges::any_of(rewrite.nodes, [&](const std::string& node) { return taken.contains(node); }))
      continue;
    taken.insert(rewrite.nodes.begin(), rewrite.nodes.end());
    offer.advice.declined.push_back(at);
    offer.advice.share += (point(rewrite.before.flops) - point(rewrite.after.flops)) / whole;
    offer.worth -= loss / whole;
    for (const std::string& name : names) offer.advice.assumed[name] = sizes.at(name);
  }
  return offer;
}

ir::SizeValues sizes_near(std::int64_t size, const std::vector<std::string>& names, const ir::Graph& graph,
                          const ir::Ranges& ranges, const ir::SizeValues& assumed) {
  ir::SizeValues sizes = assumed;
  for (const std::string& name : names) sizes.emplace(name, within(ranges.of(name), names_a_batch(name) ? 1 : size));
  // Exporters give a size such names as "past + sequence", and the model runs only if that is true.
  for (const std::string& name : input_size_names(graph)) {
    try {
      if (!assumed.contains(name)) sizes[name] = within(ranges.of(name), evaluate(ir::parse_size(name, {}), sizes));
    } catch (const Error&) {  // It is just a name.
    }
  }
  return sizes;
}

}  // namespace

ir::SizeValues example_sizes(const ir::Graph& graph, const ir::Ranges& ranges, const ir::SizeValues& assumed) {
  std::vector<std::string> names = size_names(graph);
  for (std::size_t index = 0; index < graph.node_count(); ++index) {
    const ir::Node& node = graph[NodeId(index)];
    for (const ValueId result : node.operation.is_opaque() ? std::span(node.results) : std::span<const ValueId>()) {
      for (const ir::Size& size : graph[result].type.shape) collect_names(size, names);
    }
  }
  std::vector<ir::Size> lengths;
  for (const NodeId id : graph.live_nodes()) {
    for (const ValueId result : graph[id].results)
      lengths.insert(lengths.end(), graph[result].type.shape.begin(), graph[result].type.shape.end());
  }
  // A stack of convolutions leaves nothing of a short input.
  const auto vanished = [&](const ir::SizeValues& sizes) {
    const SizePoint point({sizes.begin(), sizes.end()});
    return std::ranges::count_if(lengths, [&](const ir::Size& length) { return point(length) < 1; });
  };
  ir::SizeValues best = sizes_near(example_size, names, graph, ranges, assumed);
  std::ptrdiff_t fewest = vanished(best);
  for (std::int64_t size = 2 * example_size; fewest > 0 && size <= largest_example_size; size *= 2) {
    ir::SizeValues sizes = sizes_near(size, names, graph, ranges, assumed);
    const std::ptrdiff_t count = vanished(sizes);
    if (count >= fewest) continue;
    best = std::move(sizes);
    fewest = count;
  }
  return best;
}

std::optional<Advice> advise(const Report& report, const ir::Ranges& ranges) {
  std::set<std::vector<std::string>> choices;
  for (const Declined& one : report.declined) {
    if (one.cause == Declined::Cause::sizes) choices.insert(names_in(one.cheaper_when));
  }
  std::set<std::pair<int, ir::SizeValues>> points;
  for (const std::vector<std::string>& names : choices) add_departures(report.example, names, ranges, points);
  Offer best;
  int best_distance = 0;
  for (const auto& [distance, sizes] : points) {
    Offer offer = report.after ? offer_at(report, sizes) : Offer();
    if (offer.worth <= best.worth * (distance > best_distance ? departure_factor : 1)) continue;
    best = std::move(offer);
    best_distance = distance;
  }
  return best.advice.declined.empty() ? std::nullopt : std::optional(std::move(best.advice));
}

}  // namespace tautomer::optimize
