#include "condition.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "store.hpp"

namespace tautomer::egraph {

Condition::Condition(Pattern test, Language& language)
    : test_(std::move(test)), language_(std::make_shared<Language>()), tests_(test_.size()) {
  if (test_.size() > max_size) throw Error(fmt::format("a condition has at most {} nodes", max_size));
  language_->names_ = language.names_;
  for (Term::Index node = 0; node < test_.size(); ++node) {
    const std::string_view name = test_.is_variable(node) ? "" : language.name(test_.op(node));
    arithmetic_.push_back(arithmetic_named(name));
    literals_.push_back(test_.children(node).empty() ? read_number(name) : std::nullopt);
  }
  compile(test_.root());
}

void Condition::compile(Term::Index node) {
  struct Form {
    std::string name;
    Test test;
    /// 0 for any number.
    std::size_t operands;
  };
  static const std::vector<Form> forms{
      {"not", Test::negation, 1},  {"and", Test::conjunction, 0}, {"or", Test::disjunction, 0},
      {"number", Test::number, 1}, {"integer", Test::integer, 1}, {"symbol", Test::symbol, 1},
      {"=", Test::equal, 2},       {"!=", Test::comparison, 2},   {"<", Test::comparison, 2},
      {"<=", Test::comparison, 2}, {">", Test::comparison, 2},    {">=", Test::comparison, 2}};
  const std::span<const Term::Index> operands = test_.children(node);
  if (operands.empty()) throw Error("a condition is a test in parentheses, such as (number ?a) or (> ?a 0)");
  const std::string_view name = language_->name(test_.op(node));
  const auto form = std::ranges::find(forms, name, &Form::name);
  if (form == forms.end()) {
    throw Error(fmt::format("{} is no test; there are number, integer, symbol, =, !=, <, <=, >, >=, not, and, or",
                            quote(name)));
  }
  if (form->operands != 0 && form->operands != operands.size())
    throw Error(fmt::format("the test {} takes {}", quote(name), form->operands == 1 ? "one operand" : "two operands"));
  tests_[node] = form->test;
  if (form->test > Test::disjunction) return;
  for (const Term::Index operand : operands) compile(operand);
}

bool Condition::holds(Term::Index node, const Match& match) const {
  const std::span<const Term::Index> operands = test_.children(node);
  const auto is_true = [&](Term::Index operand) { return holds(operand, match); };
  switch (tests_[node]) {
    case Test::negation: return !is_true(operands[0]);
    case Test::conjunction: return std::ranges::all_of(operands, is_true);
    case Test::disjunction: return std::ranges::any_of(operands, is_true);
    case Test::number: return number_of(operands[0], match).has_value();
    case Test::integer: {
      const std::optional<Number> number = number_of(operands[0], match);
      return number && is_integer(*number);
    }
    case Test::symbol: {
      const std::optional<ClassId> id = class_of(operands[0], match);
      return id && Store::of(match.graph).has_leaf(*id, [&](Op op) { return !read_number(language_->name(op)); });
    }
    case Test::equal: {
      const std::optional<ClassId> left = class_of(operands[0], match);
      if (left && left == class_of(operands[1], match)) return true;
      const std::optional<Number> number = number_of(operands[0], match);
      return number && number == number_of(operands[1], match);
    }
    case Test::comparison: break;
  }
  return number_of(node, match) == Number(1);
}

std::optional<ClassId> Condition::class_of(Term::Index node, const Match& match) const {
  if (test_.is_variable(node)) return match.graph.find(match[test_.op(node)]);
  boost::container::small_vector<ClassId, 4> children;
  for (const Term::Index child : test_.children(node)) {
    const std::optional<ClassId> id = class_of(child, match);
    if (!id) return std::nullopt;
    children.push_back(*id);
  }
  return match.graph.lookup(test_.op(node), {children.data(), children.size()});
}

std::optional<Number> Condition::number_of(Term::Index node, const Match& match) const {
  if (literals_[node]) return literals_[node];
  if (arithmetic_[node] == Arithmetic::none || test_.children(node).empty()) {
    std::optional<Number> number;
    if (const std::optional<ClassId> id = class_of(node, match))
      Store::of(match.graph).has_leaf(*id, [&](Op op) {
        return (number = read_number(language_->name(op))).has_value();
      });
    return number;
  }
  std::vector<Number> values;
  for (const Term::Index child : test_.children(node)) {
    std::optional<Number> value = number_of(child, match);
    if (!value) return std::nullopt;
    values.push_back(std::move(*value));
  }
  std::vector<const Number*> operands;
  for (const Number& value : values) operands.push_back(&value);
  return evaluate(arithmetic_[node], operands).value;
}

}  // namespace tautomer::egraph
