#include "fusion/claim.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "tautomer/eval/error_bound.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::optimize {
namespace {

constexpr std::size_t most_claimed_nodes = 64;

std::string variable_name(std::size_t part) { return fmt::format("v{}", part); }

}  // namespace

FusionClaim::FusionClaim(const Neighbours& around, rewrite::Vocabulary& vocabulary, std::string_view rule_name,
                         ValueId result, std::span<const ValueId> operands)
    : rule(rule_name),
      root(result),
      around_(around),
      vocabulary_(vocabulary),
      element_(around.info().graph()[result].type.element) {
  for (const ValueId operand : operands) {
    if (copies_.contains(operand)) continue;
    const std::uint32_t part = add({.type = around.info().type(operand), .input = operand});
    copies_[operand] = {part, part};
  }
}

std::uint32_t FusionClaim::add(Part part) {
  parts_.push_back(std::move(part));
  return static_cast<std::uint32_t>(parts_.size() - 1);
}

ClaimValue FusionClaim::copy(ValueId value) {
  if (const auto found = copies_.find(value); found != copies_.end()) return found->second;
  if (const std::optional<double> constant = around_.scalar(value)) return number(*constant);
  if (const std::optional<double> constant = around_.uniform(value))
    return broadcast(number(*constant), around_.shape(value));
  const GraphInfo& info = around_.info();
  if (info.rewritable(value) == nullptr || nodes.size() == most_claimed_nodes) throw Misfit();
  if (info.graph()[value].type.element == ir::ElementType::boolean && std::ranges::count(allowed_tests, value) == 0)
    throw Misfit();
  const NodeId node = nodes.emplace_back(info.graph()[value].producer);
  std::vector<ClaimValue> operands;
  for (const ValueId operand : info.graph()[node].operands) operands.push_back(copy(operand));
  return copies_[value] = call(info.inferred(node)->operation, operands);
}

/// Exporters work constants out in one type and store them in another, which can cost a second rounding.
bool FusionClaim::rounds(double exact, double constant) const {
  return std::abs(exact - constant) <= 2 * eval::unit_roundoff(element_) * std::abs(exact);
}

double FusionClaim::meant(double constant) const {
  const std::optional<double> decimal = to_number<double>(fmt::format("{:.5g}", constant));
  return decimal && rounds(*decimal, constant) ? *decimal : constant;
}

ClaimValue FusionClaim::number(double value) {
  const std::uint32_t written = add({.number = value});
  const auto of = [&](std::string_view name, double a, double b) {
    const ClaimValue left{add({.number = a}), written};
    return ClaimValue{call(name, {left, {add({.number = b}), written}}).proved, written};
  };
  // The definition of `gelu` has these three.
  constexpr double root_half = std::numbers::sqrt2 / 2;
  constexpr double cubic = 0.044715;
  const double slope = std::sqrt(2 / std::numbers::pi);
  for (const double known : {root_half, slope}) {
    if (rounds(known, value)) return {add({.number = known}), written};
    if (rounds(1 / known, value)) return of("div", 1, known);
  }
  if (rounds(slope * cubic, value)) return of("mul", slope, cubic);
  constexpr double most_counted = 1 << 16;
  const double count = std::round(1 / value);
  if (meant(value) == value && count > 2 && count <= most_counted && rounds(1 / count, value))
    return of("div", 1, count);
  return {add({.number = meant(value)}), written};
}

ClaimValue FusionClaim::call(rewrite::OperationId operation, std::span<const ClaimValue> operands) {
  const auto add_call = [&](std::uint32_t ClaimValue::* reading) {
    Part part{.operation = operation};
    for (const ClaimValue& operand : operands) part.operands.push_back(operand.*reading);
    return add(std::move(part));
  };
  const std::uint32_t proved = add_call(&ClaimValue::proved);
  const bool is_same = std::ranges::all_of(operands, [](ClaimValue x) { return x.proved == x.written; });
  return {proved, is_same ? proved : add_call(&ClaimValue::written)};
}

ClaimValue FusionClaim::call(const ir::Operation& operation, std::span<const ClaimValue> operands) {
  return call(vocabulary_.intern(operation), operands);
}

ClaimValue FusionClaim::transpose(ClaimValue value, const ir::Axes& order) {
  return std::ranges::is_sorted(order) ? value
                                       : call(ir::Operation("transpose", {{"perm", ir::size_list(order)}}), {value});
}

ClaimValue FusionClaim::unknown(ClaimValue value, const ir::Shape& shape) {
  return {add({.type = vocabulary_.intern(ir::Type{element_, shape})}), value.written};
}

void FusionClaim::assume(ValueId value, ClaimValue same) {
  if (!copies_.contains(value)) nodes.push_back(around_.info().graph()[value].producer);
  copies_[value] = same;
}

void FusionClaim::add_form(ClaimValue form) {
  original_ = copy(root);
  forms_.push_back(form);
}

std::u32string FusionClaim::key() const {
  std::u32string key{static_cast<char32_t>(element_), original_.proved};
  for (const ClaimValue form : forms_) key += {U'f', form.proved, form.written};
  for (const Part& part : parts_) {
    const auto bits = std::bit_cast<std::uint64_t>(part.number);
    const bool is_known = part.input.valid() && !around_.info().is_run_time(part.input);
    key += {is_known ? U'k' : U'p',
            part.type.index(),
            part.operation.index(),
            static_cast<char32_t>(bits),
            static_cast<char32_t>(bits >> 32U),
            static_cast<char32_t>(part.operands.size())};
    key.append(part.operands.begin(), part.operands.end());
  }
  return key;
}

ir::Term FusionClaim::term(std::uint32_t root_part) const {
  std::vector<bool> is_needed(root_part + 1);
  is_needed.back() = true;
  for (std::size_t at = is_needed.size(); at-- > 0;) {
    for (const std::uint32_t operand : parts_[at].operands) is_needed[operand] = is_needed[operand] || is_needed[at];
  }
  ir::Term term;
  std::vector<std::size_t> positions(is_needed.size());
  for (std::size_t at = 0; at < is_needed.size(); ++at) {
    if (!is_needed[at]) continue;
    const Part& part = parts_[at];
    positions[at] = term.nodes.size();
    if (part.type.valid()) {
      term.nodes.emplace_back(ir::Term::Variable{variable_name(at)});
    } else if (part.operation.valid()) {
      ir::Term::Call made{vocabulary_[part.operation], {}};
      for (const std::uint32_t operand : part.operands) made.operands.push_back(positions[operand]);
      term.nodes.emplace_back(std::move(made));
    } else {
      term.nodes.emplace_back(part.number);
    }
  }
  return term;
}

rewrite::Identity FusionClaim::identity(std::size_t form) const {
  rewrite::Identity identity{.lhs = term(original_.proved), .rhs = term(forms_[form].proved)};
  for (std::size_t at = 0; at < parts_.size(); ++at) {
    if (parts_[at].type.valid()) identity.shapes.push_back({variable_name(at), vocabulary_[parts_[at].type].shape});
  }
  return identity;
}

ir::Graph FusionClaim::graph(std::size_t form) const {
  ir::Graph graph;
  std::unordered_map<std::string, ValueId> variables;
  for (std::size_t at = 0; at < parts_.size(); ++at) {
    if (!parts_[at].input.valid()) continue;
    const ir::ValueKind kind =
        around_.info().is_run_time(parts_[at].input) ? ir::ValueKind::input : ir::ValueKind::param;
    variables[variable_name(at)] = graph.add_input({}, vocabulary_[parts_[at].type], kind);
  }
  const auto lookup = [&](const std::string& name) { return variables.at(name); };
  graph.add_output({}, ir::add_term(graph, term(forms_[form].written), lookup, element_));
  return graph;
}

std::vector<ValueId> FusionClaim::inputs() const {
  std::vector<ValueId> inputs;
  for (const Part& part : parts_) {
    if (part.input.valid()) inputs.push_back(part.input);
  }
  return inputs;
}

}  // namespace tautomer::optimize
