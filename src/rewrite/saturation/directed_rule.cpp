#include "directed_rule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "rule_traits.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/rewrite/identities.hpp"

namespace tautomer::rewrite {
namespace {

using ir::ElementType;
using ir::Size;

/// A match with more sizes than this that may be 0 is turned down, since each subset of them needs a test.
constexpr int most_possible_zeros = 8;

/// The operation that makes a value of an instance, constants and real variables included.
ir::Operation operation_of(const Instance& instance, ir::ValueId id) {
  const ir::Value& value = instance.graph[id];
  if (const auto real = instance.reals.find(id); real != instance.reals.end())
    return scalar_operation(real->second, ElementType::f64);
  return value.data ? scalar_operation(value.data->real_at(0), value.type.element)
                    : instance.graph[value.producer].operation;
}

/// Scalars are written in `f64` in an instance, and take the element type of the match.
bool takes_matched_type(const ir::Operation& operation) {
  return operation.op().max_operands == 0 && operation.text("type") == "f64";
}

/// A scalar that indexes may be of any integer type.
bool has_any_type(const ir::Operation& operation) {
  return takes_matched_type(operation) || (operation.is("sizes") && operation.sizes("shape").empty());
}

/// Sizes that are not negative wherever `root` is defined.
std::vector<Size> nonnegative_sizes(const ir::Graph& graph, ir::ValueId root) {
  std::vector<Size> sizes;
  for (const ir::NodeId id : graph.nodes_for({&root, 1})) {
    const ir::Application application = graph.application(id);
    for (const ir::Step& step : application.definition.steps()) {
      std::ranges::copy(step.type.shape, std::back_inserter(sizes));
      const auto* slice = std::get_if<ir::primitive::Slice>(&step.primitive);
      if (slice == nullptr) continue;
      const Size whole = application.definition.shape(step.inputs.front())[slice->axis];
      sizes.insert(sizes.end(), {slice->start, whole - slice->start - step.type.shape[slice->axis]});
    }
  }
  return sizes;
}

}  // namespace

DirectedRule::DirectedRule(const Identity& identity, RuleChoice choice, const Skeleton& skeleton, bool pointwise)
    : choice_(std::move(choice)),
      instance_(instantiate(identity, choice_.star_ranks, choice_.permutations)),
      given_(identity.given),
      source_(choice_.reversed ? instance_.rhs() : instance_.lhs()),
      target_(choice_.reversed ? instance_.lhs() : instance_.rhs()),
      pointwise_(pointwise) {
  const ir::Term& source = choice_.reversed ? identity.rhs : identity.lhs;
  outline_.needs = laws_needed(instance_);
  list_patterns(source, skeleton);
  list_permutations(identity, source, skeleton);
  list_conditions(identity);
  list_steps();
}

void DirectedRule::list_patterns(const ir::Term& source, const Skeleton& skeleton) {
  const ir::Graph& graph = instance_.graph;
  const std::vector<ir::ValueId> values = values_of(source, graph, source_);
  std::vector<Size> patterns;
  for (const std::size_t position : skeleton.sources) {
    const ir::ValueId id = values[position];
    if (const auto real = instance_.reals.find(id); real != instance_.reals.end()) {
      bound_.emplace_back(RealOperand{real->second});
    } else if (graph[id].kind == ir::ValueKind::input) {
      slots_[id] = static_cast<Slot>(bound_.size());
      bound_.emplace_back(graph[id].type);
      if (!pointwise_) std::ranges::copy(graph[id].type.shape, std::back_inserter(patterns));
    } else {
      const ir::Operation operation = operation_of(instance_, id);
      for (std::size_t i = 0; i < operation.attributes().size(); ++i) {
        const std::span<const Size> sizes = ir::sizes_of(operation.attributes()[i]);
        std::ranges::copy(sizes, std::back_inserter(patterns));
        if (operation.op().max_operands > 0 && !sizes.empty() && std::ranges::all_of(sizes, &Size::is_constant))
          fixed_attributes_.emplace_back(bound_.size(), i);
      }
      bound_.emplace_back(operation);
    }
  }
  solver_ = SizeSolver(std::move(patterns));
  std::vector<Size> nonnegative =
      graph.ranges.declared.empty() ? std::vector<Size>() : nonnegative_sizes(graph, source_);
  for (const auto& [variable, slot] : slots_)
    std::ranges::copy(graph[variable].type.shape, std::back_inserter(nonnegative));
  for (std::size_t i = 0; i < std::min<std::size_t>(solver_.names().size(), 64); ++i) {
    if (graph.ranges.of(solver_.names()[i]).low == 0) offsets_ |= std::uint64_t{1} << i;
    if (std::ranges::count(nonnegative, Size::named(solver_.names()[i])) != 0) nonnegative_ |= std::uint64_t{1} << i;
  }
}

void DirectedRule::list_permutations(const Identity& identity, const ir::Term& source, const Skeleton& skeleton) {
  for (std::size_t at = 0; at < identity.shapes.size(); ++at) {
    if (identity.shapes[at].kind != ir::Declaration::Kind::permutation) continue;
    PermutationSource& found = permutations_.emplace_back();
    found.length = instance_.graph[instance_.graph.inputs()[at]].type.rank();
    const Size entry = ir::permutation_entry({identity.shapes[at].name});
    for (Slot slot = 0; slot < skeleton.sources.size(); ++slot) {
      const auto* call = std::get_if<ir::Term::Call>(&source.nodes[skeleton.sources[slot]]);
      for (std::size_t i = 0; call != nullptr && i < call->operation.attributes().size(); ++i) {
        if (std::ranges::count(ir::sizes_of(call->operation.attributes()[i]), entry) != 0)
          found = {slot, i, found.length};
      }
    }
  }
}

void DirectedRule::list_conditions(const Identity& identity) {
  const auto input = [&](const std::string& name) {
    return instance_.graph.inputs()[static_cast<std::size_t>(
        std::ranges::find(identity.shapes, name, &ir::Declaration::name) - identity.shapes.begin())];
  };
  for (const auto& [variable, relation, bound] : identity.given) {
    const auto* other = std::get_if<std::string>(&bound);
    const auto real = instance_.reals.find(input(variable));
    if (other != nullptr && (real != instance_.reals.end() || instance_.reals.contains(input(*other)))) {
      throw Error("the variable of an attribute is compared with numbers alone");
    }
    if (real != instance_.reals.end()) {
      real_conditions_.emplace_back(real->second, signs_of(relation), std::get<double>(bound));
    } else {
      using Bound = std::variant<double, Slot>;
      outline_.conditions.push_back(
          {slots_.at(input(variable)), signs_of(relation),
           other != nullptr ? Bound(slots_.at(input(*other))) : Bound(std::get<double>(bound))});
    }
  }
}

DirectedRule::Slot DirectedRule::add_steps(ir::ValueId root) {
  const auto append = [&](ir::ValueId value, std::vector<Slot> operands) {
    slots_[value] = static_cast<Slot>(bound_.size() + steps_.size());
    steps_.push_back({operation_of(instance_, value), std::move(operands)});
  };
  const auto slot_of = [&](ir::ValueId value) {
    if (!slots_.contains(value)) append(value, {});
    return slots_[value];
  };
  for (const ir::NodeId id : instance_.graph.nodes_for({&root, 1})) {
    const ir::Node& node = instance_.graph[id];
    if (slots_.contains(node.results.front())) continue;
    std::vector<Slot> operands;
    for (const ir::ValueId operand : node.operands) operands.push_back(slot_of(operand));
    append(node.results.front(), std::move(operands));
  }
  return slot_of(root);
}

void DirectedRule::list_steps() {
  const std::vector<ir::ValueId> sources = instance_.outputs(source_);
  const std::vector<ir::ValueId> targets = instance_.outputs(target_);
  for (const ir::ValueId matched : std::span(sources).subspan(1))
    outline_.further_outputs.emplace_back(add_steps(matched), 0);
  outline_.matched_steps = steps_.size();
  outline_.result = add_steps(targets.front());
  for (std::size_t i = 1; i < targets.size(); ++i) outline_.further_outputs[i - 1].second = add_steps(targets[i]);
  for (std::size_t index = 0; index < instance_.graph.value_count(); ++index) {
    const std::optional<ir::Tensor>& data = instance_.graph[ir::ValueId(index)].data;
    outline_.has_infinity |= data && std::isinf(data->real_at(0));
  }
}

bool DirectedRule::is_usable() const {
  std::vector<std::string> names = solver_.names();
  const auto collect = [&](const Size& size) {
    collect_names(size, names);
    return size;
  };
  for (const PlannedStep& step : steps_) map_sizes(step.operation, collect);
  for (const ir::Comparison& part : instance_.when) {
    collect(part.left);
    collect(part.right);
  }
  const auto is_found = [](const PermutationSource& source) { return source.slot.has_value(); };
  return solver_.is_complete() && names.size() == solver_.names().size() && names.size() < 64 &&
         std::ranges::all_of(permutations_, is_found);
}

std::optional<RuleChoice> DirectedRule::choice_at(const MatchFacts& match, const Vocabulary& vocabulary) const {
  RuleChoice choice{choice_.reversed, choice_.star_ranks};
  for (const auto& [slot, attribute, length] : permutations_) {
    const std::span<const Size> order =
        ir::sizes_of(vocabulary[match.bound[*slot]->attributes].attributes()[attribute]);
    if (order.size() < length) return std::nullopt;
    ir::Axes& axes = choice.permutations.emplace_back();
    for (const Size& axis : order.first(length)) {
      if (axes.emplace_back(axis.constant_part()) >= length) return std::nullopt;
    }
  }
  return choice;
}

std::vector<DirectedRule::Slot> DirectedRule::dropped_variables() const {
  std::vector<Slot> dropped;
  for (Slot slot = 0; slot < bound_.size(); ++slot) {
    const auto reads = [&](const PlannedStep& step) { return std::ranges::count(step.operands, slot) != 0; };
    if (std::holds_alternative<ir::Type>(bound_[slot]) && slot != outline_.result &&
        std::ranges::none_of(steps_, reads))
      dropped.push_back(slot);
  }
  return dropped;
}

/// That of all variables which are no indices or truth values. An index must fit an `i64`.
std::optional<ElementType> DirectedRule::element_at(const MatchFacts& match, const Vocabulary& vocabulary) const {
  std::optional<ElementType> element;
  for (std::size_t i = 0; i < bound_.size(); ++i) {
    const auto* declared = std::get_if<ir::Type>(&bound_[i]);
    if (declared == nullptr) continue;
    const ElementType met = vocabulary[match.bound[i]->type].element;
    const bool fits = declared->element == ElementType::f64   ? std::exchange(element, met).value_or(met) == met
                      : declared->element == ElementType::i64 ? is_integer(met) && met != ElementType::u64
                                                              : met == declared->element;
    if (!fits) return std::nullopt;
  }
  return element.value_or(vocabulary[match.root].element);
}

bool DirectedRule::is_stand_in(double number) const {
  return std::ranges::any_of(instance_.reals, [&](const auto& real) { return real.second == number; });
}

/// Appends the sizes in the attributes of `met`, notes its real variables, and says whether all else is as in
/// `pattern`.
bool DirectedRule::match_operation(const ir::Operation& pattern, const ir::Operation& met,
                                   ShortList<const Size*>& sizes, Reals& reals) const {
  if (&pattern.op() != &met.op()) return false;
  for (std::size_t i = 0; i < pattern.attributes().size(); ++i) {
    const ir::Attribute& wanted = pattern.attributes()[i];
    const ir::Attribute& found = met.attributes()[i];
    if (wanted.index() != found.index() || ir::sizes_of(wanted).size() != ir::sizes_of(found).size()) return false;
    for (const Size& size : ir::sizes_of(found)) sizes.push_back(&size);
    if (const double* number = std::get_if<double>(&wanted)) {
      const double value = std::get<double>(found);
      if ((is_stand_in(*number) ? reals.try_emplace(*number, value).first->second : *number) != value) return false;
    } else if (std::holds_alternative<std::string>(wanted) && wanted != found && !has_any_type(pattern)) {
      return false;
    }
  }
  return true;
}

std::optional<DirectedRule::Solution> DirectedRule::solve(const MatchFacts& match, const Vocabulary& vocabulary) const {
  // Most rules of a pattern are for other axes, and this turns them down at once.
  for (const auto& [variable, position] : fixed_attributes_) {
    if (std::get<ir::Operation>(bound_[variable]).attributes()[position] !=
        vocabulary[match.bound[variable]->attributes].attributes()[position])
      return std::nullopt;
  }
  const std::optional<ElementType> element = element_at(match, vocabulary);
  if (!element || !allows(laws_of(*element), outline_.needs)) return std::nullopt;
  ShortList<const Size*> met;
  Reals reals;
  for (std::size_t i = 0; i < bound_.size(); ++i) {
    if (const auto* operation = std::get_if<ir::Operation>(&bound_[i])) {
      const ir::Operation& found = vocabulary[match.bound[i]->attributes];
      if (!match_operation(*operation, found, met, reals)) return std::nullopt;
      if (takes_matched_type(*operation) &&
          !allows(laws_of(ir::parse_element_type(found.text("type"))), outline_.needs))
        return std::nullopt;
    } else if (const auto* real = std::get_if<RealOperand>(&bound_[i])) {
      const std::optional<ir::Tensor> scalar = scalar_constant(vocabulary[match.bound[i]->attributes]);
      if (!scalar || reals.try_emplace(real->stand_in, scalar->real_at(0)).first->second != scalar->real_at(0))
        return std::nullopt;
    } else if (!pointwise_) {
      for (const Size& size : vocabulary[match.bound[i]->type].shape) met.push_back(&size);
    }
  }
  std::optional<std::vector<Size>> sizes = solver_.solve(items(met));
  if (!sizes || !std::ranges::all_of(reals, [](const auto& real) { return std::isfinite(real.second); }))
    return std::nullopt;
  return Solution{*element, std::move(*sizes), std::move(reals)};
}

ir::Operation DirectedRule::solved(const ir::Operation& pattern, const Solution& solution) const {
  ir::Operation operation =
      map_sizes(pattern, [&](const Size& size) { return solver_.substitute(size, solution.sizes); });
  for (std::size_t i = 0; !solution.reals.empty() && i < pattern.attributes().size(); ++i) {
    const double* number = std::get_if<double>(&pattern.attributes()[i]);
    if (number == nullptr || !is_stand_in(*number)) continue;
    if (pattern.op().max_operands == 0) return scalar_operation(solution.reals.at(*number), solution.element);
    operation = operation.with(pattern.op().attributes[i].name, solution.reals.at(*number));
  }
  return takes_matched_type(operation) ? operation.with("type", std::string(to_string(solution.element))) : operation;
}

std::optional<RewritePlan> DirectedRule::plan(RuleUse use, const MatchFacts& match, Vocabulary& vocabulary) const {
  const std::optional<Solution> solution = solve(match, vocabulary);
  if (!solution) return std::nullopt;
  RewritePlan plan = outline_;
  plan.use = use;
  ShortList<TypeId> types;
  for (const Facts* facts : match.bound) types.push_back(facts->type);
  const auto append = [&](const ir::Operation& operation, const std::vector<Slot>& operands) {
    if (vocabulary.rounds && !suits_graphs(operation)) return false;
    ShortList<TypeId> operand_types;
    for (const Slot slot : operands) operand_types.push_back(types[slot]);
    const Inferred* inferred = vocabulary.infer(vocabulary.intern(operation), items(operand_types));
    if (inferred == nullptr || (vocabulary.admits && !vocabulary.admits(*inferred))) return false;
    plan.steps.push_back({inferred->operation, operands});
    types.push_back(inferred->type);
    return true;
  };
  for (const PlannedStep& step : steps_) {
    if (!append(solved(step.operation, *solution), step.operands)) return std::nullopt;
  }
  if (pointwise_ && types[plan.result] != match.root) {
    const ir::Operation widen("broadcast_to", {{"shape", vocabulary[match.root].shape}});
    if (!append(widen, {plan.result})) return std::nullopt;
    plan.result = static_cast<Slot>(types.size() - 1);
  }
  const auto keeps_type = [&](const std::pair<Slot, Slot>& output) {
    return types[output.first] == types[output.second];
  };
  if (types[plan.result] != match.root || !std::ranges::all_of(plan.further_outputs, keeps_type) ||
      !holds_at(*solution, vocabulary.ranges()))
    return std::nullopt;
  return plan;
}

/// Whether the rule holds at all values that the sizes can take. It was proved for those from 1, and offsets from 0.
bool DirectedRule::holds_at(const Solution& solution, const ir::Ranges& ranges) const {
  const std::vector<Size>& sizes = solution.sizes;
  std::uint64_t possible_zeros = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (provably_at_most(1, sizes[i], ranges)) continue;
    if ((nonnegative_ >> i & 1U) == 0 && !provably_nonnegative(sizes[i], ranges)) return false;
    possible_zeros |= (std::uint64_t{1} << i) & ~offsets_;
  }
  for (ir::Comparison part : instance_.when) {
    part = {solver_.substitute(part.left, sizes), part.relation, solver_.substitute(part.right, sizes)};
    if (!provably_holds({part}, ranges)) return false;
  }
  for (const auto& [stand_in, signs, bound] : real_conditions_) {
    const double value = solution.reals.at(stand_in);
    if (!ir::Signs{value >= bound, value <= bound, value != bound}.implies(signs)) return false;
  }
  if (std::popcount(possible_zeros) > most_possible_zeros) return false;
  for (std::uint64_t zeros = possible_zeros; zeros != 0; zeros = (zeros - 1) & possible_zeros) {
    if (!holds_with_zeros(zeros)) return false;
  }
  return true;
}

bool DirectedRule::holds_with_zeros(std::uint64_t zeros) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = tested_zeros_.find(zeros); found != tested_zeros_.end()) return found->second;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < solver_.names().size(); ++i) {
    if ((zeros >> i & 1U) != 0) names.push_back(solver_.names()[i]);
  }
  return tested_zeros_[zeros] = holds_at_zero(instance_, given_, source_, target_, names);
}

}  // namespace tautomer::rewrite
