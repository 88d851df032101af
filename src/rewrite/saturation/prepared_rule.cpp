#include "prepared_rule.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "rule_traits.hpp"
#include "size_solver.hpp"

namespace tautomer::rewrite {
namespace {

using ir::Size;
using ir::Term;

/// A match with more sizes than this that may be 0 is turned down, since each subset of them needs a test.
constexpr int most_possible_zeros = 8;

std::vector<std::string> variable_names(const Term& term) {
  std::vector<std::string> names;
  for (const Term::Node& node : term.nodes) {
    if (const auto* variable = std::get_if<Term::Variable>(&node)) names.push_back(variable->name);
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

/// The operator that a node of a term has in an e-graph.
const ir::Operator& matched_operator(const Term::Node& node) {
  if (const auto* real = std::get_if<double>(&node)) return scalar_operation(*real, ir::ElementType::f64).op();
  const auto* call = std::get_if<Term::Call>(&node);
  if (call == nullptr) return ir::builtin_operators().at("sizes");
  return call->operation.is("swapaxes") ? ir::builtin_operators().at("transpose") : call->operation.op();
}

std::optional<Skeleton> skeleton_of(const Term& source, const Term& target) {
  if (!std::holds_alternative<Term::Call>(source.nodes.back())) return std::nullopt;
  if (!std::ranges::includes(variable_names(source), variable_names(target))) return std::nullopt;
  Skeleton skeleton;
  const auto new_variable = [&](std::size_t position) {
    skeleton.sources.push_back(position);
    skeleton.key.push_back(std::numeric_limits<std::uint32_t>::max());
    return skeleton.pattern.add_variable(static_cast<egraph::Variable>(skeleton.sources.size() - 1));
  };
  std::vector<egraph::Term::Index> indices;
  for (const Term::Node& node : source.nodes) {
    const std::size_t position = indices.size();
    if (std::holds_alternative<Term::Variable>(node)) {
      const auto first = static_cast<std::size_t>(std::ranges::find(source.nodes, node) - source.nodes.begin());
      indices.push_back(first < position ? indices[first] : new_variable(position));
      continue;
    }
    std::vector<egraph::Term::Index> children;
    if (const auto* call = std::get_if<Term::Call>(&node)) {
      for (const std::size_t operand : call->operands) children.push_back(indices[operand]);
    }
    const ir::Operator& op = matched_operator(node);
    if (!op.attributes.empty()) children.push_back(new_variable(position));
    indices.push_back(skeleton.pattern.add(engine_op(op), children));
    skeleton.key.insert(skeleton.key.end(), {engine_op(op), static_cast<std::uint32_t>(children.size())});
    skeleton.key.insert(skeleton.key.end(), children.begin(), children.end());
  }
  return skeleton;
}

/// The value that each node of `term` became, given that of its root.
std::vector<ir::ValueId> values_of(const Term& term, const ir::Graph& graph, ir::ValueId root) {
  std::vector<ir::ValueId> values(term.nodes.size());
  values.back() = root;
  for (std::size_t position = values.size(); position-- > 0;) {
    const auto* call = std::get_if<Term::Call>(&term.nodes[position]);
    if (call == nullptr) continue;
    if (!values[position].valid()) throw Error("a term has a node that its root does not reach");
    const ir::Node& node = graph[graph[values[position]].producer];
    for (std::size_t i = 0; i < call->operands.size(); ++i) values[call->operands[i]] = node.operands[i];
  }
  return values;
}

/// The operation that makes a value of an instance, constants included.
ir::Operation operation_of(const ir::Graph& graph, ir::ValueId id) {
  const ir::Value& value = graph[id];
  return value.data ? scalar_operation(value.data->real_at(0), value.type.element) : graph[value.producer].operation;
}

/// Scalars are written in `f64` in an instance, and take the element type of the match.
bool takes_matched_type(const ir::Operation& operation) {
  return operation.op().max_operands == 0 && operation.text("type") == "f64";
}

/// Appends the sizes in the attributes of `met`, and says whether all else in them is as in `pattern`.
bool collect_attribute_sizes(const ir::Operation& pattern, const ir::Operation& met, ShortList<const Size*>& sizes) {
  if (&pattern.op() != &met.op()) return false;
  for (std::size_t i = 0; i < pattern.attributes().size(); ++i) {
    const ir::Attribute& wanted = pattern.attributes()[i];
    const ir::Attribute& found = met.attributes()[i];
    if (wanted.index() != found.index()) return false;
    if (const auto* size = std::get_if<Size>(&found)) {
      sizes.push_back(size);
    } else if (const auto* list = std::get_if<ir::Shape>(&found)) {
      if (list->size() != std::get<ir::Shape>(wanted).size()) return false;
      for (const Size& item : *list) sizes.push_back(&item);
    } else if (wanted != found && !(takes_matched_type(pattern) && std::holds_alternative<std::string>(wanted))) {
      return false;
    }
  }
  return true;
}

/// Counts through all lists of ranks up to `highest`; false after the last.
bool next_ranks(std::vector<std::size_t>& ranks, const std::vector<std::size_t>& highest) {
  for (std::size_t star = 0; star < ranks.size(); ++star) {
    if (ranks[star]++ < highest[star]) return true;
    ranks[star] = 0;
  }
  return false;
}

}  // namespace

class PreparedRule::Directed {
 public:
  Directed(Instance instance, const Term& source, const Skeleton& skeleton, bool reversed, bool pointwise)
      : instance_(std::move(instance)),
        source_(reversed ? instance_.rhs() : instance_.lhs()),
        target_(reversed ? instance_.lhs() : instance_.rhs()),
        pointwise_(pointwise),
        needs_(laws_needed(instance_)) {
    const ir::Graph& graph = instance_.graph;
    const std::vector<ir::ValueId> values = values_of(source, graph, source_);
    std::map<ir::ValueId, std::uint32_t> slots;
    for (const std::size_t position : skeleton.sources) {
      const ir::Value& value = graph[values[position]];
      if (value.kind == ir::ValueKind::input) {
        slots[values[position]] = static_cast<std::uint32_t>(bound_.size());
        bound_.emplace_back(pointwise ? ir::Shape() : value.type.shape);
      } else {
        bound_.emplace_back(operation_of(graph, values[position]));
      }
    }
    ShortList<const Size*> sizes;
    for (const auto& pattern : bound_) {
      if (const auto* operation = std::get_if<ir::Operation>(&pattern)) {
        collect_attribute_sizes(*operation, *operation, sizes);
      } else {
        for (const Size& size : std::get<ir::Shape>(pattern)) sizes.push_back(&size);
      }
    }
    std::vector<Size> patterns;
    for (const Size* size : sizes) patterns.push_back(*size);
    solver_ = SizeSolver(std::move(patterns));
    list_fixed_attributes();
    list_target_steps(slots);
  }

  /// Whether a match fixes every size that the target and the condition need.
  bool is_usable() const {
    std::vector<std::string> names = solver_.names();
    const auto collect = [&](const Size& size) {
      collect_names(size, names);
      return size;
    };
    for (const TargetStep& step : steps_) map_sizes(step.operation, collect);
    for (const ir::Comparison& part : instance_.when) {
      collect(part.left);
      collect(part.right);
    }
    return solver_.is_complete() && names.size() == solver_.names().size() && names.size() < 64;
  }

  std::optional<RewritePlan> plan(RuleUse use, const MatchFacts& match, Vocabulary& vocabulary) const {
    if (!allows(laws_of(match.element), needs_) || !has_fixed_attributes(match, vocabulary)) return std::nullopt;
    const std::optional<std::vector<Size>> sizes = matched_sizes(match, vocabulary);
    if (!sizes) return std::nullopt;

    RewritePlan plan{use, needs_, {}, result_};
    std::vector<TypeId> types;
    for (const Facts* facts : match.bound) types.push_back(facts->type);
    const auto append = [&](const ir::Operation& operation, const std::vector<std::uint32_t>& operands) {
      ShortList<TypeId> operand_types;
      for (const std::uint32_t slot : operands) operand_types.push_back(types[slot]);
      const Inferred* inferred = vocabulary.infer(vocabulary.intern(operation), items(operand_types));
      if (inferred == nullptr || (vocabulary.admits && !vocabulary.admits(*inferred))) return false;
      plan.steps.push_back({inferred->operation, operands});
      types.push_back(inferred->type);
      return true;
    };
    for (const TargetStep& step : steps_) {
      ir::Operation operation = map_sizes(step.operation, [&](const Size& x) { return solver_.substitute(x, *sizes); });
      if (takes_matched_type(operation)) operation = operation.with("type", std::string(to_string(match.element)));
      if (!append(operation, step.operands)) return std::nullopt;
    }
    if (pointwise_ && types[plan.result] != match.root) {
      const ir::Operation widen("broadcast_to", {{"shape", vocabulary[match.root].shape}});
      if (!append(widen, {plan.result})) return std::nullopt;
      plan.result = static_cast<std::uint32_t>(types.size() - 1);
    }
    if (types[plan.result] != match.root || !holds_at(*sizes, vocabulary.ranges())) return std::nullopt;
    return plan;
  }

 private:
  struct TargetStep {
    ir::Operation operation;
    std::vector<std::uint32_t> operands;
  };

  void list_target_steps(std::map<ir::ValueId, std::uint32_t>& slots) {
    const ir::Graph& graph = instance_.graph;
    const auto append = [&](ir::ValueId value, std::vector<std::uint32_t> operands) {
      slots[value] = static_cast<std::uint32_t>(bound_.size() + steps_.size());
      steps_.push_back({operation_of(graph, value), std::move(operands)});
    };
    const auto slot_of = [&](ir::ValueId value) {
      if (!slots.contains(value)) append(value, {});
      return slots[value];
    };
    for (const ir::NodeId id : graph.nodes_for(std::span(&target_, 1))) {
      std::vector<std::uint32_t> operands;
      for (const ir::ValueId operand : graph[id].operands) operands.push_back(slot_of(operand));
      append(graph[id].results.front(), std::move(operands));
    }
    result_ = slot_of(target_);
  }

  /// Most rules of a pattern are for other axes, and this turns them down at once.
  bool has_fixed_attributes(const MatchFacts& match, const Vocabulary& vocabulary) const {
    return std::ranges::all_of(fixed_attributes_, [&](const std::pair<std::size_t, std::size_t>& fixed) {
      const auto& [variable, position] = fixed;
      return std::get<ir::Operation>(bound_[variable]).attributes()[position] ==
             vocabulary[match.bound[variable]->attributes].attributes()[position];
    });
  }

  void list_fixed_attributes() {
    for (std::size_t variable = 0; variable < bound_.size(); ++variable) {
      const auto* operation = std::get_if<ir::Operation>(&bound_[variable]);
      for (std::size_t i = 0;
           operation != nullptr && operation->op().max_operands > 0 && i < operation->attributes().size(); ++i) {
        const auto* size = std::get_if<Size>(&operation->attributes()[i]);
        const auto* list = std::get_if<ir::Shape>(&operation->attributes()[i]);
        if (size != nullptr ? size->is_constant() : list != nullptr && ir::constant_extents(*list))
          fixed_attributes_.emplace_back(variable, i);
      }
    }
  }

  std::optional<std::vector<Size>> matched_sizes(const MatchFacts& match, const Vocabulary& vocabulary) const {
    ShortList<const Size*> met;
    for (std::size_t i = 0; i < bound_.size(); ++i) {
      if (const auto* operation = std::get_if<ir::Operation>(&bound_[i])) {
        if (!collect_attribute_sizes(*operation, vocabulary[match.bound[i]->attributes], met)) return std::nullopt;
      } else if (!pointwise_) {
        for (const Size& size : vocabulary[match.bound[i]->type].shape) met.push_back(&size);
      }
    }
    return solver_.solve(items(met));
  }

  /// Whether the rule holds at all values that `sizes` can take. It was proved for those from 1.
  bool holds_at(const std::vector<Size>& sizes, const ir::Ranges& ranges) const {
    std::uint64_t possible_zeros = 0;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (provably_at_most(1, sizes[i], ranges)) continue;
      if (!provably_nonnegative(sizes[i], ranges)) return false;
      possible_zeros |= std::uint64_t{1} << i;
    }
    for (ir::Comparison part : instance_.when) {
      part = {solver_.substitute(part.left, sizes), part.relation, solver_.substitute(part.right, sizes)};
      if (!provably_holds({part}, ranges)) return false;
    }
    if (std::popcount(possible_zeros) > most_possible_zeros) return false;
    for (std::uint64_t zeros = possible_zeros; zeros != 0; zeros = (zeros - 1) & possible_zeros) {
      if (!holds_with_zeros(zeros)) return false;
    }
    return true;
  }

  bool holds_with_zeros(std::uint64_t zeros) const {
    const std::scoped_lock lock(mutex_);
    if (const auto found = tested_zeros_.find(zeros); found != tested_zeros_.end()) return found->second;
    std::vector<std::string> names;
    for (std::size_t i = 0; i < solver_.names().size(); ++i) {
      if ((zeros >> i & 1U) != 0) names.push_back(solver_.names()[i]);
    }
    return tested_zeros_[zeros] = holds_at_zero(instance_, source_, target_, names);
  }

  Instance instance_;
  ir::ValueId source_;
  ir::ValueId target_;
  bool pointwise_;
  Laws needs_;
  /// What each variable of the skeleton must fit.
  std::vector<std::variant<ir::Shape, ir::Operation>> bound_;
  SizeSolver solver_;
  /// The variable and the position of each attribute that is made of numbers.
  std::vector<std::pair<std::size_t, std::size_t>> fixed_attributes_;
  std::vector<TargetStep> steps_;
  std::uint32_t result_ = 0;

  mutable std::mutex mutex_;
  mutable std::map<std::uint64_t, bool> tested_zeros_;
};

PreparedRule::PreparedRule(Identity identity)
    : identity_(std::move(identity)),
      skeletons_{skeleton_of(identity_.lhs, identity_.rhs), skeleton_of(identity_.rhs, identity_.lhs)} {
  const std::vector<std::string> stars = starred_names(identity_.shapes);
  star_count_ = stars.size();
  for (std::size_t side = 0; side < skeletons_.size(); ++side) {
    if (!skeletons_[side]) continue;
    for (const std::size_t position : skeletons_[side]->sources) {
      std::optional<Rank>& rank = ranks_[side].emplace_back();
      const auto* variable = std::get_if<Term::Variable>(&(side == 0 ? identity_.lhs : identity_.rhs).nodes[position]);
      if (variable == nullptr) continue;
      const auto declared = std::ranges::find(identity_.shapes, variable->name, &ir::Declaration::name);
      if (declared == identity_.shapes.end()) throw Error(quote(variable->name) + " has no declared shape");
      rank.emplace();
      for (const Size& size : declared->shape) {
        const ir::Symbol* symbol = size.as_symbol();
        if (symbol == nullptr || !symbol->name().starts_with('*')) {
          ++rank->fixed;
        } else {
          rank->stars.push_back(
              static_cast<std::size_t>(std::ranges::find(stars, symbol->name().substr(1)) - stars.begin()));
        }
      }
    }
  }
}

PreparedRule::~PreparedRule() = default;

bool PreparedRule::is_pointwise() const {
  std::call_once(pointwise_known_, [&] {
    try {
      pointwise_ = rewrite::is_pointwise(instantiate(identity_, std::vector<std::size_t>(star_count_, 1)));
    } catch (const Error&) {
      pointwise_ = false;
    }
  });
  return pointwise_;
}

const PreparedRule::Directed* PreparedRule::directed(bool reversed, const std::vector<std::size_t>& star_ranks) const {
  const bool pointwise = is_pointwise();
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = instances_.try_emplace({reversed, star_ranks});
  if (!is_new) return entry->second.get();
  try {
    auto made =
        std::make_unique<const Directed>(instantiate(identity_, star_ranks), reversed ? identity_.rhs : identity_.lhs,
                                         *skeleton(reversed), reversed, pointwise);
    if (made->is_usable()) entry->second = std::move(made);
  } catch (const Error&) {
    return nullptr;
  }
  return entry->second.get();
}

bool PreparedRule::ranks_fit(bool reversed, std::span<const std::uint32_t> ranks,
                             const std::vector<std::size_t>& star_ranks) const {
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const std::optional<Rank>& declared = ranks_[reversed ? 1 : 0][i];
    if (!declared) continue;
    std::size_t rank = declared->fixed;
    for (const std::size_t star : declared->stars) rank += star_ranks[star];
    if (rank != ranks[i]) return false;
  }
  return true;
}

std::vector<const PreparedRule::Directed*> PreparedRule::at_ranks(bool reversed,
                                                                  std::span<const std::uint32_t> ranks) const {
  std::vector<const Directed*> found;
  const auto add = [&](const std::vector<std::size_t>& star_ranks) {
    if (const Directed* rule = directed(reversed, star_ranks)) found.push_back(rule);
  };
  if (is_pointwise()) {
    add(std::vector<std::size_t>(star_count_, 1));
    return found;
  }
  std::vector<std::size_t> highest(star_count_);
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const std::optional<Rank>& declared = ranks_[reversed ? 1 : 0][i];
    if (!declared) continue;
    if (ranks[i] < declared->fixed) return found;
    for (const std::size_t star : declared->stars) highest[star] = ranks[i] - declared->fixed;
  }
  std::vector<std::size_t> star_ranks(star_count_);
  do {
    if (ranks_fit(reversed, ranks, star_ranks)) add(star_ranks);
  } while (next_ranks(star_ranks, highest));
  return found;
}

std::optional<RewritePlan> PreparedRule::plan(const Directed& rule, RuleUse use, const MatchFacts& match,
                                              Vocabulary& vocabulary) try {
  return rule.plan(use, match, vocabulary);
} catch (const Overflow&) {
  return std::nullopt;  // The rule has nothing to offer at such sizes.
}

std::shared_ptr<const PreparedRule> prepare(const Identity& identity) {
  return std::make_shared<const PreparedRule>(identity);
}

}  // namespace tautomer::rewrite
