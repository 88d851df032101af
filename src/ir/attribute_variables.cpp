#include "tautomer/ir/attribute_variables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tautomer/support/text.hpp"

namespace tautomer::ir {
namespace {

// No identifier holds these.
constexpr std::string_view rank_prefix = "\x01len ";
constexpr char letter_separator = '\x01';

template <class Values>
const auto& value_of(const Values& values, std::string_view name) {
  const auto found = values.find(name);
  if (found == values.end()) throw Error(quote(name) + " is not declared");
  return found->second;
}

Axes composed(const PermutationWord& word, const AttributeValues& values) {
  Axes order = value_of(values.permutations, word.front());
  for (const std::string& name : std::span(word).subspan(1)) {
    Axes next = value_of(values.permutations, name);
    if (next.size() != order.size()) throw Error(quote(name) + " permutes another number of axes");
    for (std::size_t& axis : next) axis = order[axis];
    order = std::move(next);
  }
  return order;
}

bool is_variable(AttributeKind kind, const Attribute& attribute) {
  using enum AttributeKind;
  return (kind == axis || kind == new_axis || kind == axes || kind == permutation || kind == real) &&
         !std::ranges::all_of(sizes_of(attribute), &Size::is_constant);
}

}  // namespace

std::optional<std::string_view> unstarred(const Size& size) {
  const Symbol* symbol = size.as_symbol();
  if (symbol == nullptr || !symbol->name().starts_with('*')) return std::nullopt;
  return std::string_view(symbol->name()).substr(1);
}

Size rank_of(std::string_view star) { return Size::named(fmt::format("{}{}", rank_prefix, star)); }

std::optional<std::string_view> ranked_star(const Symbol& symbol) {
  if (!symbol.name().starts_with(rank_prefix)) return std::nullopt;
  return std::string_view(symbol.name()).substr(rank_prefix.size());
}

bool counts_axes(const Size& size) {
  return std::ranges::all_of(size.monomials(), [](const Monomial& monomial) {
    return monomial.symbols.size() == 1 && ranked_star(monomial.symbols.front());
  });
}

Size permutation_entry(const PermutationWord& word) {
  return Size::named(fmt::format("*{}", fmt::join(word, std::string(1, letter_separator))));
}

PermutationWord permutation_word(const Size& entry) {
  const std::optional<std::string_view> letters = unstarred(entry);
  if (!letters) return {};
  const std::vector<std::string_view> names = split(*letters, letter_separator);
  return {names.begin(), names.end()};
}

const std::string* real_variable(const Attribute& attribute) {
  const Size* size = std::get_if<Size>(&attribute);
  const Symbol* symbol = size != nullptr ? size->as_symbol() : nullptr;
  return symbol != nullptr && symbol->kind() == Symbol::Kind::named ? &symbol->name() : nullptr;
}

std::span<const Size> sizes_of(const Attribute& attribute) {
  if (const auto* one = std::get_if<Size>(&attribute)) return {one, 1};
  if (const auto* several = std::get_if<Shape>(&attribute)) return *several;
  return {};
}

Attribute map_sizes(Attribute attribute, const std::function<Size(const Size&)>& change) {
  if (auto* one = std::get_if<Size>(&attribute)) *one = change(*one);
  if (auto* several = std::get_if<Shape>(&attribute)) std::ranges::transform(*several, several->begin(), change);
  return attribute;
}

Operation bind_attributes(const Operation& operation, const AttributeValues& values) {
  const auto counted = [&](const Size& size) {
    return map_symbols(size, [&](const Symbol& rank) -> Size {
      return static_cast<std::int64_t>(value_of(values.ranks, *ranked_star(rank)));
    });
  };
  Operation bound = operation;
  for (std::size_t i = 0; i < operation.attributes().size(); ++i) {
    const AttributeSpec& spec = operation.op().attributes[i];
    const Attribute& attribute = operation.attributes()[i];
    if (!is_variable(spec.kind, attribute)) continue;
    if (spec.kind == AttributeKind::real) {
      bound = bound.with(spec.name, value_of(values.reals, *real_variable(attribute)));
    } else if (spec.kind == AttributeKind::permutation) {
      Shape order;
      for (const Size& entry : sizes_of(attribute)) {
        const PermutationWord word = permutation_word(entry);
        std::ranges::copy(word.empty() ? Shape{counted(entry)} : size_list(composed(word, values)),
                          std::back_inserter(order));
      }
      bound = bound.with(spec.name, std::move(order));
    } else {
      bound = bound.with(spec.name, map_sizes(attribute, counted));
    }
  }
  return bound;
}

Term bind_attributes(Term term, const AttributeValues& values) {
  for (Term::Node& node : term.nodes) {
    auto* call = std::get_if<Term::Call>(&node);
    if (call != nullptr && has_attribute_variables(call->operation))
      call->operation = bind_attributes(call->operation, values);
  }
  return term;
}

bool has_attribute_variables(const Operation& operation) {
  for (std::size_t i = 0; i < operation.attributes().size(); ++i) {
    if (is_variable(operation.op().attributes[i].kind, operation.attributes()[i])) return true;
  }
  return false;
}

std::vector<std::string> variables_of(const Term& term) {
  std::vector<std::string> names;
  for (const Term::Node& node : term.nodes) {
    if (const auto* variable = std::get_if<Term::Variable>(&node)) names.push_back(variable->name);
    const auto* call = std::get_if<Term::Call>(&node);
    for (std::size_t i = 0; call != nullptr && i < call->operation.attributes().size(); ++i) {
      const std::string* name = real_variable(call->operation.attributes()[i]);
      if (name != nullptr && call->operation.op().attributes[i].kind == AttributeKind::real) names.push_back(*name);
    }
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace tautomer::ir
