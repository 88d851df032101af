#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "identities.hpp"
#include "naming.hpp"
#include "tautomer/ir/attribute_variables.hpp"

namespace tautomer::synth {
namespace {

using Words = std::vector<std::string>;

std::string word_for(const ir::Term::Node& node) {
  if (const auto* call = std::get_if<ir::Term::Call>(&node)) {
    if (call->operation == ir::several_outputs()) return {};
    return call->operation.is("swapaxes") ? "transpose" : call->operation.name();
  }
  if (std::holds_alternative<ir::Term::Variable>(node)) return {};
  const auto* number = std::get_if<ir::Size>(&node);
  return number == nullptr ? "constant"
         : *number == 0    ? "zero"
         : *number == 1    ? "one"
         : *number == -1   ? "minus-one"
                           : "constant";
}

/// The operators and constants of a term from the outside in, each once.
Words words_of(const ir::Term& term) {
  Words words;
  for (std::size_t node = term.nodes.size(); node-- > 0;) {
    std::string word = word_for(term.nodes[node]);
    if (!word.empty() && std::ranges::count(words, word) == 0) words.push_back(std::move(word));
  }
  return words;
}

std::string dashed(const Words& words) { return fmt::format("{}", fmt::join(words, "-")); }

/// Of sides that have the same two operators, the other one outside.
std::string exchange_of(const Identity& identity, const Words& left) {
  const std::size_t on_left = operator_count(identity.lhs);
  const std::size_t on_right = operator_count(identity.rhs);
  if (on_left == on_right) return fmt::format("{}-commutes-with-{}", left[0], left[1]);
  return fmt::format("{}-distributes-over-{}", left[on_left > on_right ? 1 : 0], left[on_left > on_right ? 0 : 1]);
}

std::string stem_of(const Identity& identity) {
  const Words left = words_of(identity.lhs);
  const Words right = words_of(identity.rhs);
  if (rewrite::has_several_outputs(identity))
    return "join-parallel-" + dashed(left.size() < right.size() ? left : right);
  const std::size_t operators = operator_count(identity.lhs);
  if (right.empty())
    return left.size() == 2 && operators == 2 ? left[0] + "-undoes-" + left[1] : dashed(left) + "-vanishes";
  if (left.size() == 2 && right == Words{left[1], left[0]}) return exchange_of(identity, left);
  if (right.size() == 1 && left.size() > 1 && left[0] == right[0])
    return left[0] + "-absorbs-" + dashed({left.begin() + 1, left.end()});
  if (left != right) return dashed(left) + "-as-" + dashed(right);
  if (operators > operator_count(identity.rhs)) return dashed(left) + "-merges";
  if (left.size() == 1 && ir::variables_of(identity.lhs).size() == operators + 1 && operators <= 2)
    return left[0] + (operators == 1 ? "-comm" : "-assoc");
  return dashed(left) + "-reorders";
}

// What variants can differ in, each as a list of words.

/// Where each side goes deeper.
Words nesting(const Identity& identity) {
  Words words;
  for (const ir::Term* side : {&identity.lhs, &identity.rhs}) {
    const auto* root = std::get_if<ir::Term::Call>(&side->nodes.back());
    const auto is_call = [&](std::size_t node) { return std::holds_alternative<ir::Term::Call>(side->nodes[node]); };
    if (root == nullptr || root->operands.size() < 2 || std::ranges::all_of(root->operands, is_call)) continue;
    if (std::ranges::any_of(root->operands, is_call))
      words.emplace_back(is_call(root->operands.front()) ? "left" : "right");
  }
  return words;
}

Words operands(const Identity& identity) {
  Words words;
  for (const ir::Declaration& variable : identity.shapes) {
    if (!variable.is_tensor()) continue;
    const ir::Shape& shape = variable.shape;
    const auto is_star = [](const ir::Size& size) { return ir::unstarred(size).has_value(); };
    const auto last = static_cast<std::size_t>(std::find_if(shape.rbegin(), shape.rend(), is_star) - shape.rbegin());
    constexpr std::array plain{"scalar", "vector", "matrix", "tensor"};
    constexpr std::array batched{"tensor", "vectors", "matrices", "tensor"};
    words.emplace_back(std::ranges::count(shape, ir::Size(1)) != 0
                           ? "unit"
                           : (last == shape.size() ? plain : batched)[std::min<std::size_t>(last, 3)]);
  }
  return words;
}

/// The axes that the left side names.
Words axes(const Identity& identity) {
  Words words;
  for (const ir::Term::Node& node : identity.lhs.nodes) {
    const auto* call = std::get_if<ir::Term::Call>(&node);
    for (std::size_t i = 0; call != nullptr && i < call->operation.attributes().size(); ++i) {
      using enum ir::AttributeKind;
      const ir::AttributeKind kind = call->operation.op().attributes[i].kind;
      if (kind != axis && kind != new_axis && kind != ir::AttributeKind::axes) continue;
      for (const ir::Size& place : ir::sizes_of(call->operation.attributes()[i])) {
        const bool is_first = place.monomials().size() <= 1 && place.constant_part() == 0;
        words.emplace_back(place == -1 ? "last" : is_first ? "outer" : place.constant_part() < 0 ? "next" : "inner");
      }
    }
  }
  return words;
}

/// Appends to each name the words of `feature` that not all of the rules have.
void tell_apart(std::span<rewrite::Rule* const> rules, Words (*feature)(const Identity&)) {
  std::vector<Words> all;
  for (const rewrite::Rule* rule : rules) all.push_back(feature(rule->identity));
  for (std::size_t i = 0; i < rules.size(); ++i) {
    Words own;
    for (std::size_t at = 0; at < all[i].size(); ++at) {
      const bool is_common =
          std::ranges::all_of(all, [&](const Words& other) { return at < other.size() && other[at] == all[i][at]; });
      if (!is_common && (own.empty() || own.back() != all[i][at])) own.push_back(all[i][at]);
    }
    if (!own.empty()) rules[i]->name += (rules[i]->name.find('/') == std::string::npos ? "/" : "-") + dashed(own);
  }
}

std::map<std::string, std::vector<rewrite::Rule*>> by_name(rewrite::RuleSet& rules) {
  std::map<std::string, std::vector<rewrite::Rule*>> groups;
  for (rewrite::Rule& rule : rules) groups[rule.name].push_back(&rule);
  return groups;
}

}  // namespace

void assign_names(rewrite::RuleSet& rules) {
  for (rewrite::Rule& rule : rules) rule.name = stem_of(rule.identity);
  for (const auto feature : {nesting, operands, axes}) {
    for (const auto& [name, group] : by_name(rules)) tell_apart(group, feature);
  }
  for (const auto& [name, group] : by_name(rules)) {
    for (std::size_t i = 1; i < group.size(); ++i)
      group[i]->name += fmt::format("{}{}", name.find('/') == std::string::npos ? '/' : '-', i + 1);
  }
}

}  // namespace tautomer::synth
