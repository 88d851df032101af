#include "search.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "explain.hpp"
#include "saturated.hpp"
#include "tautomer/extract/extract.hpp"

namespace tautomer::optimize {
namespace {

// The exact comparison comes later. These only steer extraction among forms of nearly equal cost.
/// For each element that a run-time operator writes.
constexpr double movement_weight = 1e-7;
/// For each element that an operator only copies. Otherwise a weight would be joined to an input to save one addition.
constexpr double copy_weight = 0.25;
/// For each element of a new constant: a weight is rewritten only for a saving that is more than nothing.
constexpr double new_constant_weight = 1e-3;

/// A region with a smaller budget is one of very many, and is tried at its largest and smallest sizes alone.
constexpr std::size_t least_budget_for_all_points = 64;

/// A small region has few useful forms, and would spend a large budget on ever longer ones.
constexpr std::size_t budget_for_each_node = 120;

/// The saturated e-graph as an extraction problem, and the way back from a choice to a graph.
class Extractor {
 public:
  Extractor(const Excerpt& excerpt, Saturated& saturated, const Options& options)
      : source_(excerpt.graph),
        saturated_(saturated),
        graph_(saturated.graph),
        options_(options),
        problem_(graph_.engine().id_bound()),
        start_(graph_.engine().id_bound(), extract::no_node) {
    list_nodes();
    for (const ir::Output& output : source_.outputs()) problem_.add_root(class_of(output.value));
  }

  /// The cheapest form at `point`. Among equals it prefers what is cheaper at `typical`, and then the original.
  extract::Choice cheapest(const Point& point, const Point& typical) {
    double typical_total = 1;
    for (const Entry& entry : entries_) typical_total += entry.original.valid() ? cost(entry, typical) : 0;
    const double tie_weight = point == typical ? 0 : 0.5 / typical_total;
    for (extract::NodeIndex node = 0; node < entries_.size(); ++node) {
      const Entry& entry = entries_[node];
      problem_.set_cost(node, cost(entry, point) + (tie_weight * cost(entry, typical)));
    }
    return extract::solve(problem_, {.start = start_, .stop = options_.stop}).choice;
  }

  /// Adds the chosen nodes that `grown` lacks, and returns the replacements that put them to use.
  std::vector<ir::Replacement> build(const extract::Choice& choice, ir::Graph& grown, Numbers& numbers) const {
    std::vector<ValueId> value_of(problem_.class_count());
    for (const extract::ClassIndex owner : chosen_classes(problem_, choice)) {
      const Entry& entry = entries_[choice[owner]];
      std::vector<ValueId> operands;
      for (const extract::ClassIndex child : problem_.children(choice[owner])) operands.push_back(value_of[child]);
      if (can_stay(entry, operands)) {
        value_of[owner] = entry.original;
      } else if (std::optional<ir::Tensor> number = rewrite::scalar_constant(operation(entry))) {
        value_of[owner] = grown.add_constant({}, std::move(*number));
        numbers.emplace(value_of[owner], entry.inferred->operation);
      } else {
        value_of[owner] = grown.add(operation(entry), std::move(operands));
      }
    }
    std::vector<ir::Replacement> replacements;
    for (std::size_t index = 0; index < source_.value_count(); ++index) {
      const ValueId value(index);
      const ValueId chosen = value_of[class_of(value)];
      if (is_own_[index] && chosen.valid() && chosen != value) replacements.push_back({value, chosen});
    }
    return replacements;
  }

  extract::ClassIndex class_of(ValueId value) const {
    return graph_.engine().find(saturated_.classes[value.index()]).index();
  }

 private:
  struct Entry {
    /// Null for a leaf.
    const rewrite::Inferred* inferred = nullptr;
    /// The first of the excerpt's values that is this very node, if any.
    ValueId original;
    bool at_run_time = false;
  };

  const ir::Operation& operation(const Entry& entry) const { return saturated_.vocabulary[entry.inferred->operation]; }

  /// Values from outside the region are never replaced, so a node stays only if those that it reads were chosen.
  bool can_stay(const Entry& entry, const std::vector<ValueId>& operands) const {
    if (!entry.original.valid() || entry.inferred == nullptr) return entry.original.valid();
    const std::vector<ValueId>& old_operands = source_[source_[entry.original].producer].operands;
    return std::ranges::equal(old_operands, operands,
                              [&](ValueId was, ValueId is) { return was == is || is_own_[was.index()]; });
  }

  static std::vector<std::uint32_t> key(rewrite::OperationId operation, std::vector<std::uint32_t> operands) {
    operands.push_back(operation.index());
    return operands;
  }

  std::map<std::vector<std::uint32_t>, ValueId> original_nodes() {
    const Survey survey(source_, saturated_.vocabulary);
    std::map<std::vector<std::uint32_t>, ValueId> originals;
    is_own_.resize(source_.value_count());
    for (std::size_t index = 0; index < source_.node_count(); ++index) {
      const ir::Node& node = source_[NodeId(index)];
      is_own_[node.results.front().index()] = survey.timing(NodeId(index)) == Timing::run_time;
      std::vector<std::uint32_t> operands;
      for (const ValueId operand : node.operands) operands.push_back(class_of(operand));
      originals.try_emplace(key(saturated_.vocabulary.intern(node.operation), operands), node.results.front());
    }
    return originals;
  }

  bool can_write(const Entry& entry, std::span<const ClassId> operands) {
    if (!options_.can_write) return true;
    const auto [known, is_new] = writable_.try_emplace(entry.inferred);
    if (is_new) {
      std::vector<ir::Type> types;
      for (const ClassId operand : operands) types.push_back(graph_.type(operand));
      known->second = rewrite::scalar_constant(operation(entry)) || options_.can_write(operation(entry), types);
    }
    return known->second;
  }

  void list_nodes() {
    const std::map<std::vector<std::uint32_t>, ValueId> originals = original_nodes();
    for (const ClassId owner : graph_.engine().classes()) {
      if (!graph_.facts(owner).type.valid()) continue;
      for (const egraph::Node node : graph_.engine().nodes(owner)) {
        const rewrite::TensorNode tensor = graph_.view(node);
        Entry entry;
        std::vector<std::uint32_t> children;
        for (const ClassId operand : tensor.operands) {
          children.push_back(operand.index());
          entry.at_run_time |= graph_.facts(operand).timing == Timing::run_time;
        }
        if (tensor.operation.valid()) {
          entry.inferred = graph_.infer(tensor.operation, tensor.operands);
          entry.at_run_time |= entry.inferred->reads_sizes;
          if (const auto found = originals.find(key(tensor.operation, children)); found != originals.end())
            entry.original = found->second;
          if (!entry.original.valid() && !can_write(entry, tensor.operands)) continue;
        } else {
          entry.original = source_.inputs()[tensor.leaf];
        }
        const extract::NodeIndex index = problem_.add_node(owner.index(), 0, children);
        entries_.push_back(entry);
        // The earliest original of each class makes a choice without cycles.
        extract::NodeIndex& first = start_[owner.index()];
        if (entry.original.valid() && (first == extract::no_node || entry.original < entries_[first].original))
          first = index;
      }
    }
  }

  double cost(const Entry& entry, const Point& point) const {
    if (entry.inferred == nullptr || (entry.original.valid() && !entry.at_run_time)) return 0;
    const double elements = point.elements(saturated_.vocabulary[entry.inferred->type].shape);
    if (!entry.at_run_time) return new_constant_weight * (1 + elements);
    const bool is_charged = !entry.original.valid() || source_[source_[entry.original].producer].charged;
    const bool copies =
        entry.inferred->flops == 0 && !operation(entry).is("reshape") && !operation(entry).is("expand_dims");
    return point(entry.inferred->flops) + (is_charged ? static_cast<double>(options_.op_cost) : 0) +
           (movement_weight * (1 + elements)) + (copies ? copy_weight * elements : 0);
  }

  const ir::Graph& source_;
  Saturated& saturated_;
  rewrite::TensorEGraph& graph_;
  const Options& options_;
  extract::Problem problem_;
  extract::Choice start_;
  std::vector<Entry> entries_;
  /// By value: whether the region computes it at run time, and so may replace it.
  std::vector<bool> is_own_;
  std::unordered_map<const rewrite::Inferred*, bool> writable_;
};

/// Ranks candidates: by what they save, or failing that by what they would save.
std::pair<double, double> merit(const std::vector<Change>& changes, const CostModel& costs, const Point& typical) {
  std::pair<double, double> saved;
  for (const Change& change : changes) {
    (change.declined ? saved.second : saved.first) +=
        1 + typical(costs.total(change.before) - costs.total(change.after));
  }
  return saved;
}

}  // namespace

Findings search(const Excerpt& excerpt, const Rules& rules, const CostModel& costs, std::size_t budget,
                const Options& options) {
  std::vector<Point> points = costs.sample_points(size_names(excerpt.graph));
  if (budget < least_budget_for_all_points && points.size() > 2) points.erase(points.begin() + 1, points.end() - 1);
  budget = std::min(budget, budget_for_each_node * excerpt.graph.node_count());
  Saturated saturated(excerpt, rules.compiled(), costs, points, budget, options.stop);
  Extractor extractor(excerpt, saturated, options);
  Findings best;
  Numbers best_numbers;
  for (const Point& point : points) {
    const extract::Choice choice = extractor.cheapest(point, points.front());
    ir::Graph grown = excerpt.graph;
    Numbers numbers;
    const std::vector<ir::Replacement> candidate = extractor.build(choice, grown, numbers);
    if (candidate.empty()) continue;
    std::vector<Change> changes = judge(excerpt, grown, candidate, costs, point, saturated.vocabulary);
    if (merit(changes, costs, points.front()) > merit(best.changes, costs, points.front())) {
      best = {std::move(grown), std::move(changes)};
      best_numbers = std::move(numbers);
    }
  }
  if (!best.changes.empty()) explain(best, best_numbers, saturated, rules.compiled());
  return best;
}

}  // namespace tautomer::optimize
