#include "tautomer/optimize/kernels.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/cost.hpp"
#include "kernels/cones.hpp"
#include "tautomer/extract/extract.hpp"
#include "tautomer/ir/graph_text.hpp"

namespace tautomer::optimize {
namespace {

/// A kernel is measured and its rivals are estimated, so it must win by this factor. A call costs more than most.
constexpr double kernel_margin = 1.25;
constexpr double nodes_per_kernel_call = 2;
/// Cones with less of the model's time are not worth compiling.
constexpr double least_share = 2e-4;
/// Named sizes are halved for the measurement until no tensor has more elements.
constexpr double most_measured_elements = 1 << 22;

/// Cones with one outline, at the same sizes.
struct ConeKind {
  ir::Graph graph;
  ir::SizeValues sizes;
  std::vector<std::size_t> cones;
  double seconds = 0;
};

struct KernelCandidate {
  Cone cone;
  std::vector<ValueId> operands;
  KernelUse use;
};

double largest_tensor(const ir::Graph& graph, const ir::SizeValues& sizes) {
  const SizePoint point({sizes.begin(), sizes.end()});
  double largest = 0;
  for (std::size_t value = 0; value < graph.value_count(); ++value)
    largest = std::max(largest, point.elements(graph[ValueId(value)].type.shape));
  return largest;
}

ir::SizeValues affordable(const ir::Graph& graph, ir::SizeValues sizes) {
  while (!sizes.empty() && largest_tensor(graph, sizes) > most_measured_elements) {
    std::int64_t& size = std::ranges::max_element(sizes, {}, [](const auto& entry) { return entry.second; })->second;
    if (size < 2) break;
    size /= 2;
  }
  return sizes;
}

class KernelChooser {
 public:
  KernelChooser(const ir::Graph& graph, const Options& options)
      : options_(options),
        vocabulary_(implied_ranges(graph)),
        costs_(*options.target, vocabulary_.ranges(), options.assumed),
        info_(graph, vocabulary_),
        timer_(*options.target, info_),
        seconds_(graph.node_count()) {
    for (const NodeId id : info_.order())
      total_ += seconds_[id.index()] = timer_.time({&id, 1}, costs_.typical()).total();
  }

  /// False if it was stopped.
  bool measure(const KernelMaker& make) {
    for (const ConeKind& kind : kinds_of_cones()) {
      if (kind.seconds < least_share * total_) break;
      if (options_.stop.requested()) return false;
      const ir::SizeValues sizes = affordable(kind.graph, kind.sizes);
      const std::optional<MeasuredKernel> kernel = make({kind.graph, sizes, kind.seconds / total_});
      if (!kernel) continue;
      for (const std::size_t at : kind.cones) {
        candidates_[at].use.name = kernel->name;
        candidates_[at].use.seconds_after = kernel->seconds * std::max(largest_tensor(kind.graph, kind.sizes), 1.0) /
                                            std::max(largest_tensor(kind.graph, sizes), 1.0);
      }
    }
    return true;
  }

  /// Each value is a class, with the node that makes it and the kernels that could.
  std::vector<KernelCandidate> extract_winners() const {
    const ir::Graph& graph = info_.graph();
    extract::Problem problem(graph.value_count());
    extract::Options how{.start = extract::Choice(graph.value_count(), extract::no_node)};
    const auto add = [&](ValueId value, double seconds, std::span<const ValueId> operands) {
      std::vector<extract::ClassIndex> children;
      for (const ValueId operand : operands) children.push_back(operand.index());
      return problem.add_node(value.index(), seconds / total_, children);
    };
    for (std::size_t value = 0; value < graph.value_count(); ++value) {
      if (!graph[ValueId(value)].producer.valid()) how.start[value] = add(ValueId(value), 0, {});
    }
    for (const NodeId id : info_.order()) {
      for (const ValueId result : graph[id].results)
        how.start[result.index()] = add(result, seconds_[id.index()], graph[id].operands);
    }
    std::map<extract::NodeIndex, const KernelCandidate*> kernels;
    const double call = nodes_per_kernel_call * options_.target->profile()->seconds_per_node();
    for (const KernelCandidate& one : candidates_) {
      if (!one.use.name.empty())
        kernels[add(graph[one.cone.back()].results.front(), (kernel_margin * one.use.seconds_after) + call,
                    one.operands)] = &one;
    }
    if (kernels.empty()) return {};
    for (const ir::Output& output : graph.outputs()) problem.add_root(output.value.index());
    const extract::Choice choice = extract::solve(problem, how).choice;
    std::vector<KernelCandidate> winners;
    for (const auto& [node, candidate] : kernels) {
      if (choice[problem.owner(node)] == node) winners.push_back(*candidate);
    }
    return winners;
  }

  /// The estimate for the nodes that were there and still run.
  double seconds_left() const {
    double left = 0;
    for (const NodeId id : info_.graph().live_nodes()) left += id.index() < seconds_.size() ? seconds_[id.index()] : 0;
    return left;
  }

 private:
  /// The slowest first.
  std::vector<ConeKind> kinds_of_cones() {
    const ir::Graph& graph = info_.graph();
    Recognizer recognizer(vocabulary_, costs_);
    ConstantFacts constants;
    const Guards guards = NumericsAnalysis(constants, options_.numerics).guards(info_);
    std::vector<ConeKind> kinds;
    std::map<std::pair<std::string, ir::SizeValues>, std::size_t> known;
    for (Cone& cone : find_cones(info_, guards, FusedGroups(info_, costs_, recognizer), timer_)) {
      std::optional<ConeOutline> outline = outline_cone(graph, cone);
      if (!outline) continue;
      ir::SizeValues sizes;
      for (const auto& [name, size] : outline->sizes)
        sizes[name] = std::llround(std::clamp(costs_.typical()(size), 1.0, 0x1p40));
      const auto [entry, is_new] = known.try_emplace({ir::write_graph(outline->graph), sizes}, kinds.size());
      if (is_new) kinds.push_back({std::move(outline->graph), sizes});
      KernelUse use;
      for (const NodeId id : cone) {
        use.nodes.push_back(display_name(graph, id));
        use.seconds_before += seconds_[id.index()];
      }
      kinds[entry->second].seconds += use.seconds_before;
      kinds[entry->second].cones.push_back(candidates_.size());
      candidates_.push_back({std::move(cone), std::move(outline->operands), std::move(use)});
    }
    std::ranges::stable_sort(kinds, std::greater(), &ConeKind::seconds);
    return kinds;
  }

  const Options& options_;
  rewrite::Vocabulary vocabulary_;
  CostModel costs_;
  GraphInfo info_;
  Timer timer_;
  /// By node, at the typical sizes.
  std::vector<double> seconds_;
  double total_ = 0;
  std::vector<KernelCandidate> candidates_;
};

}  // namespace

void use_kernels(ir::Graph& graph, const Options& options, const KernelMaker& make, Report& report) {
  KernelChooser chooser(graph, options);
  report.finished &= chooser.measure(make);
  const double total = chooser.seconds_left();
  double in_kernels = 0;
  std::vector<ir::Replacement> replacements;
  for (KernelCandidate& winner : chooser.extract_winners()) {
    const ValueId old = graph[winner.cone.back()].results.front();
    const NodeId kernel =
        graph.add_opaque(std::string(ir::kernel_label), winner.operands, {{.type = graph[old].type}}, winner.use.name);
    replacements.push_back({old, graph[kernel].results.front()});
    in_kernels += winner.use.seconds_after;
    report.kernels.push_back(std::move(winner.use));
  }
  report.nodes_saved_by_kernels = count_nodes(graph);
  graph.replace(replacements);
  report.nodes_saved_by_kernels -= count_nodes(graph);
  // The typical sizes need not be those of the example, so the saving is taken as a share.
  const double share_left = total > 0 ? (chooser.seconds_left() + in_kernels) / total : 1;
  for (std::optional<double>* seconds : {&report.seconds_after, &report.example_seconds_after}) {
    if (*seconds) **seconds *= share_left;
  }
}

}  // namespace tautomer::optimize
