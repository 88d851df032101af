#include "naming.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "grammar.hpp"
#include "identities.hpp"
#include "tautomer/rewrite/rule_cost.hpp"

namespace tautomer::synth {
namespace {

constexpr std::size_t hash_digits = 16;

std::string nth_name(std::string_view letters, std::size_t index) {
  const char letter = letters[index % letters.size()];
  return index < letters.size() ? std::string(1, letter) : fmt::format("{}{}", letter, index / letters.size());
}

/// Names variables in the order of their use, and sizes in the order in which whole axes and attributes show them.
Identity with_standard_names(Identity identity) {
  std::map<std::string, std::string> variables;
  ir::Declarations shapes;
  for (ir::Term* side : {&identity.lhs, &identity.rhs}) {
    for (ir::Term::Node& node : side->nodes) {
      auto* variable = std::get_if<ir::Term::Variable>(&node);
      if (variable == nullptr) continue;
      const auto [entry, is_new] = variables.try_emplace(variable->name, nth_name("abcdefgh", variables.size()));
      if (is_new) {
        shapes.push_back(
            {entry->second, std::ranges::find(identity.shapes, entry->first, &ir::Declaration::name)->shape});
      }
      variable->name = entry->second;
    }
  }

  std::vector<std::string> names;
  const auto note_whole = [&](const ir::Size& size) {
    if (size.as_symbol() != nullptr) ir::collect_names(size, names);
  };
  for (const ir::Declaration& variable : shapes) std::ranges::for_each(variable.shape, note_whole);
  change_operations(identity,
                    [&](ir::Operation& operation) { std::ranges::for_each(sizes_in(operation), note_whole); });
  std::ranges::copy(size_names(shapes), std::back_inserter(names));
  const bool starred = has_star(identity);
  ir::Substitution sizes;
  for (const std::string& name : names) {
    if (starred && (ir::Size::named(name) == star() || ir::Size::named(name) == star_product())) continue;
    sizes.try_emplace(name, ir::Size::named(nth_name("mnkpqrtuw", sizes.size())));
  }
  identity.shapes = std::move(shapes);
  rename_sizes(identity, sizes);
  return identity;
}

std::string word_for(const ir::Term::Node& node) {
  if (const auto* call = std::get_if<ir::Term::Call>(&node)) {
    return call->operation.is("swapaxes") ? "transpose" : call->operation.name();
  }
  const auto* number = std::get_if<ir::Size>(&node);
  if (number == nullptr) return {};
  return *number == 0 ? "zero" : *number == 1 ? "one" : *number == -1 ? "negate" : "constant";
}

/// The operators and constants of a term from the outside in, each once.
std::string words_of(const ir::Term& term) {
  std::vector<std::string> words;
  for (std::size_t node = term.nodes.size(); node-- > 0;) {
    std::string word = word_for(term.nodes[node]);
    if (!word.empty() && std::ranges::count(words, word) == 0) words.push_back(std::move(word));
  }
  std::string text;
  for (const std::string& word : words) text += text.empty() ? word : "-" + word;
  return text;
}

std::string stem_of(const Identity& identity) {
  const std::string left = words_of(identity.lhs);
  const std::string right = words_of(identity.rhs);
  if (right.empty()) return left + "-vanishes";
  if (left != right) return left + "-to-" + right;
  const std::size_t operators = operator_count(identity.lhs);
  if (operators > operator_count(identity.rhs)) return left + "-merges";
  if (left.find('-') == std::string::npos && identity.shapes.size() == operators + 1) {
    if (operators == 1) return left + "-comm";
    if (operators == 2) return left + "-assoc";
  }
  return left + "-reorders";
}

std::string text_of(const Identity& identity) {
  return fmt::format("{} = {} {}", to_string(identity.lhs), to_string(identity.rhs), to_string(identity.shapes));
}

}  // namespace

rewrite::Rule make_rule(const Identity& identity, rewrite::Proof proof) {
  // Where cost does not decide, the longer side goes on the left, so that both spellings give one rule.
  const Identity given = with_standard_names(identity);
  const Identity swapped = with_standard_names({identity.shapes, identity.rhs, identity.lhs});
  const auto order = [](const Identity& one) { return std::pair(operator_count(one.lhs), text_of(one)); };
  const Identity& first = order(given) >= order(swapped) ? given : swapped;
  rewrite::Rule rule = rewrite::direct_by_cost({.identity = first});
  if (rule.identity.lhs != first.lhs) rule = rewrite::direct_by_cost({.identity = &first == &given ? swapped : given});
  rule.proof = proof;
  rule.name = fmt::format("{}-{:0{}x}", stem_of(rule.identity), hash_text(text_of(rule.identity)), hash_digits);
  return rule;
}

void shorten_names(rewrite::RuleSet& rules) {
  constexpr std::size_t kept_digits = 4;
  std::set<std::string> taken;
  for (rewrite::Rule& rule : rules) {
    std::size_t length = rule.name.size() - hash_digits + kept_digits;
    while (taken.contains(rule.name.substr(0, length))) ++length;
    rule.name.resize(length);
    taken.insert(rule.name);
  }
}

}  // namespace tautomer::synth
