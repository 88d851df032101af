#include "term_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "notation.hpp"
#include "spelling_hints.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/support/suggest.hpp"
#include "term_builder.hpp"

namespace tautomer::ir {
namespace {

constexpr int max_size_nesting = 100;
constexpr std::int64_t max_exponent = 64;

class SizeParser {
 public:
  SizeParser(Lexer& lexer, const Scope* scope, bool may_count_axes = false)
      : lexer_(lexer), scope_(scope), may_count_axes_(may_count_axes) {}

  Size sum() {
    Size total = product();
    while (lexer_.peek().is("+") || lexer_.peek().is("-")) {
      const Token sign = lexer_.take();
      const Size next = product();
      total = lexer_.at(sign.offset, [&] { return sign.is("+") ? total + next : total - next; });
    }
    return total;
  }

  Size name(const std::string& prefix) {
    const Token token = lexer_.expect_name("a size");
    const std::string name = prefix + token.text;
    if (ranked_star(Symbol(name))) lexer_.fail(token.offset, "this name is reserved");
    if (scope_ == nullptr || scope_->is_size(name)) return Size::named(name);
    if (scope_->is_tensor(name)) {
      lexer_.fail(token.offset,
                  fmt::format("{} is a tensor, not a size; operators on tensors are calls, as in mul(2, {})",
                              quote(name), name_text(name)));
    }
    lexer_.fail(token.offset, fmt::format("unknown name {}{}", quote(name), suggestion(name, scope_->names())));
  }

 private:
  Size product() {
    Size total = factor();
    while (lexer_.peek().is("*") || lexer_.peek().is("//") || lexer_.peek().is("%")) {
      const Token sign = lexer_.take();
      const Size next = factor();
      total = lexer_.at(sign.offset, [&] {
        if (sign.is("*")) return total * next;
        return sign.is("//") ? floor_div(total, next) : total - next * floor_div(total, next);
      });
    }
    return total;
  }

  Size factor() {
    const std::size_t offset = lexer_.peek().offset;
    if (++depth_ > max_size_nesting) lexer_.fail(offset, fmt::format("a size nests deeper than {}", max_size_nesting));
    const bool negated = lexer_.accept("-");
    const Size base = negated ? factor() : atom();
    const std::int64_t exponent = !negated && lexer_.accept("**") ? read_integer(lexer_) : 1;
    if (exponent < 0 || exponent > max_exponent)
      lexer_.fail(offset, fmt::format("a power may be 0 to {}", max_exponent));
    --depth_;
    return lexer_.at(offset,
                     [&] { return negated ? -base : ir::product(Shape(static_cast<std::size_t>(exponent), base)); });
  }

  Size atom() {
    if (lexer_.peek().kind == Token::Kind::integer) return read_integer(lexer_);
    if (lexer_.accept("(")) {
      Size inner = sum();
      lexer_.expect(")");
      return inner;
    }
    if (lexer_.peek().is("len") && lexer_.peek_second().is("(") && may_count_axes_) return rank();
    if (!(lexer_.peek().is("min") || lexer_.peek().is("max")) || !lexer_.peek_second().is("(")) return name("");
    const Token function = lexer_.take();
    lexer_.take();
    const Size left = sum();
    lexer_.expect(",");
    const Size right = sum();
    lexer_.expect(")");
    return lexer_.at(function.offset, [&] { return function.is("min") ? minimum(left, right) : maximum(left, right); });
  }

  Size rank() {
    lexer_.take();
    lexer_.take();
    const Size star = name("*");
    lexer_.expect(")");
    return rank_of(*unstarred(star));
  }

  Lexer& lexer_;
  const Scope* scope_;
  bool may_count_axes_;
  int depth_ = 0;
};

template <class Number>
Number read_number(Lexer& lexer, std::string_view what) {
  const std::size_t offset = lexer.peek().offset;
  std::string text = lexer.accept("-") ? "-" : "";
  const Token::Kind kind = lexer.peek().kind;
  if (kind != Token::Kind::integer && (kind != Token::Kind::real || std::is_integral_v<Number>))
    lexer.fail_expecting(what);
  text += lexer.take().text;
  Number number{};
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) {
    lexer.fail(offset, fmt::format("{} is out of range", quote(text)));
  }
  return number;
}

bool at_real(const Lexer& lexer) {
  return (lexer.peek().is("-") ? lexer.peek_second() : lexer.peek()).kind == Token::Kind::real;
}

std::optional<bool> accept_truth(Lexer& lexer) {
  if (lexer.accept("true") || lexer.accept("True")) return true;
  if (lexer.accept("false") || lexer.accept("False")) return false;
  return std::nullopt;
}

/// Keeps the open calls on a stack of its own, since terms may be deep.
class TermParser {
 public:
  TermParser(Lexer& lexer, const Scope& scope, const OperatorTable& operators)
      : lexer_(lexer), scope_(scope), operators_(operators) {}

  Term parse() {
    std::vector outputs{output()};
    while (scope_.declarations != nullptr && lexer_.accept(",")) outputs.push_back(output());
    if (outputs.size() > 1) builder_.add(Term::Call{several_outputs(), std::move(outputs)});
    return builder_.take();
  }

 private:
  std::size_t output() {
    while (true) {
      std::optional<std::size_t> finished;
      if (lexer_.peek().kind == Token::Kind::word && lexer_.peek_second().is("(")) {
        open();
      } else {
        const Token first = lexer_.peek();
        refuse_prefix(lexer_, scope_, operators_);
        if (!calls_.empty()) refuse_unnamed_attribute(lexer_, scope_, *calls_.back().op, calls_.back().operands.size());
        finished = builder_.add(leaf());
        refuse_suffix(lexer_, scope_, &first);
      }
      while (!calls_.empty()) {
        if (finished) calls_.back().operands.push_back(*finished);
        if (at_operand(finished.has_value())) break;
        finished = close();
        refuse_suffix(lexer_, scope_, nullptr);
      }
      if (calls_.empty()) return *finished;
    }
  }

  struct OpenCall {
    const Operator* op;
    std::size_t offset;
    std::vector<std::size_t> operands;
  };

  void open() {
    const Token name = lexer_.take();
    if (calls_.size() == max_nesting) lexer_.fail(name.offset, fmt::format("calls nest deeper than {}", max_nesting));
    calls_.push_back({lexer_.at(name.offset, [&] { return &operators_.at(name.text); }), name.offset, {}});
    lexer_.take();
  }

  bool at_operand(bool after_operand) {
    if (after_operand && !lexer_.peek().is(")") && !lexer_.accept(",")) lexer_.fail_expecting("',' or ')'");
    return !lexer_.peek().is(")") && !lexer_.peek_second().is("=");
  }

  Term::Node leaf() {
    if (at_real(lexer_)) return read_real(lexer_);
    const Token& token = lexer_.peek();
    if (token.is_name() && scope_.is_tensor(token.text)) return Term::Variable{lexer_.take().text};
    if (!token.is_name() && token.kind != Token::Kind::integer && !token.is("-") && !token.is("(")) {
      lexer_.fail_expecting("a term");
    }
    return read_size(lexer_, &scope_);
  }

  const Declaration* next_declared() const {
    const auto found = std::ranges::find(*scope_.declarations, lexer_.peek().text, &Declaration::name);
    return lexer_.peek().is_name() && found != scope_.declarations->end() ? &*found : nullptr;
  }

  bool at_permutation() const {
    return next_declared() != nullptr && next_declared()->kind == Declaration::Kind::permutation;
  }

  /// `p[q]`
  Size read_permutation() {
    PermutationWord word;
    do {
      if (!at_permutation()) lexer_.fail_expecting("a permutation, declared as in p=perm(B)");
      word.push_back(lexer_.take().text);
      if (word.size() > 1) lexer_.expect("]");
    } while (lexer_.accept("["));
    return permutation_entry(word);
  }

  /// The value of an attribute of a rule, unless it is written as in a graph.
  std::optional<Attribute> with_variables(AttributeKind kind) {
    using enum AttributeKind;
    if (const Declaration* variable = next_declared(); kind == real && variable != nullptr) {
      if (!variable->is_tensor() || !variable->shape.empty() || variable->element != ElementType::f64)
        lexer_.fail_expecting("a number or a scalar variable");
      return Size::named(lexer_.take().text);
    }
    if (kind == permutation && at_permutation()) return Shape{read_permutation()};
    if (kind != axis && kind != new_axis && kind != axes && kind != permutation) return std::nullopt;
    if (at_real(lexer_)) return std::nullopt;
    if (!lexer_.accept("[")) return SizeParser(lexer_, &scope_, true).sum();
    Shape list;
    while (!lexer_.accept("]")) {
      list.push_back(list.empty() && lexer_.accept("*") ? read_permutation() : SizeParser(lexer_, &scope_, true).sum());
      if (!lexer_.peek().is("]") && !lexer_.accept(",")) lexer_.fail_expecting("',' or ']'");
    }
    return list;
  }

  Attribute attribute_value(const Operator& op, const std::string& name) {
    const auto spec = std::ranges::find(op.attributes, name, &AttributeSpec::name);
    const bool wants_size =
        spec != op.attributes.end() && (spec->kind == AttributeKind::start || spec->kind == AttributeKind::stop);
    if (spec != op.attributes.end() && scope_.declarations != nullptr) {
      if (std::optional<Attribute> value = with_variables(spec->kind)) return std::move(*value);
    }
    if (lexer_.peek().is("[")) return read_shape(lexer_, &scope_);
    if (lexer_.peek().kind == Token::Kind::quoted && !wants_size) return lexer_.take().text;
    if (at_real(lexer_)) return read_real(lexer_);
    if (const std::optional<bool> truth = accept_truth(lexer_)) return Size(*truth ? 1 : 0);
    return read_size(lexer_, &scope_);
  }

  std::size_t close() {
    OpenCall call = std::move(calls_.back());
    calls_.pop_back();
    std::vector<std::pair<std::string, Attribute>> given;
    while (!lexer_.accept(")")) {
      std::string name = lexer_.expect_name("an attribute (operands come first)").text;
      lexer_.expect("=");
      Attribute value = attribute_value(*call.op, name);
      given.emplace_back(std::move(name), std::move(value));
      if (!lexer_.peek().is(")") && !lexer_.accept(",")) lexer_.fail_expecting("',' or ')'");
    }
    const std::vector<Operation::NamedAttribute> attributes(given.begin(), given.end());
    Operation operation = lexer_.at(call.offset, [&] { return Operation(*call.op, attributes); });
    if (scope_.declarations == nullptr && !suits_graphs(operation)) {
      lexer_.fail(call.offset,
                  operation.name() +
                      ": only a shape, a start or a stop may name a size; the other attributes must be whole numbers");
    }
    return builder_.add(Term::Call{std::move(operation), std::move(call.operands)});
  }

  Lexer& lexer_;
  const Scope& scope_;
  const OperatorTable& operators_;
  std::vector<OpenCall> calls_;
  TermBuilder builder_;
};

const Declaration* next_tensor(const Lexer& lexer, const Declarations& declarations) {
  const auto found = std::ranges::find(declarations, lexer.peek().text, &Declaration::name);
  return lexer.peek().is_name() && found != declarations.end() && found->is_tensor() ? &*found : nullptr;
}

ValueCondition read_value_condition(Lexer& lexer, const Declarations& declarations) {
  const Declaration& variable = *next_tensor(lexer, declarations);
  const std::size_t offset = lexer.take().offset;
  const auto* sign = std::ranges::find_if(relation_signs, [&](std::string_view one) { return lexer.peek().is(one); });
  if (sign == relation_signs.end()) lexer.fail_expecting("!=, <, <=, > or >= after a tensor");
  lexer.take();
  ValueCondition condition{variable.name, static_cast<ValueCondition::Relation>(sign - relation_signs.begin())};
  const Declaration* other = next_tensor(lexer, declarations);
  if (other == nullptr) {
    condition.bound = read_real(lexer);
  } else if (other == &variable || (!other->shape.empty() && other->shape != variable.shape)) {
    lexer.fail_expecting("a number, a scalar or another variable of the same shape");
  } else {
    condition.bound = lexer.take().text;
  }
  if (variable.element != ElementType::f64 ||
      (other != nullptr ? other->element != ElementType::f64 : !std::isfinite(std::get<double>(condition.bound)))) {
    lexer.fail(offset, "a condition on values compares real numbers");
  }
  return condition;
}

std::optional<Comparison> accept_comparison(Lexer& lexer, const Size& left) {
  using enum Comparison::Relation;
  if (lexer.accept("==")) return Comparison{left, equal, read_size(lexer)};
  if (lexer.accept("!=")) return Comparison{left, not_equal, read_size(lexer)};
  if (lexer.accept("<")) return Comparison{left, less, read_size(lexer)};
  if (lexer.accept("<=")) return Comparison{left, at_most, read_size(lexer)};
  if (lexer.accept(">")) return Comparison{read_size(lexer), less, left};
  if (lexer.accept(">=")) return Comparison{read_size(lexer), at_most, left};
  return std::nullopt;
}

}  // namespace

std::int64_t read_integer(Lexer& lexer) { return read_number<std::int64_t>(lexer, "a whole number"); }
double read_real(Lexer& lexer) { return read_number<double>(lexer, "a number"); }
Size read_size(Lexer& lexer, const Scope* scope) { return SizeParser(lexer, scope).sum(); }

Shape read_axes(Lexer& lexer, const std::function<Size()>& read_axis) {
  lexer.expect("[");
  Shape shape;
  while (!lexer.accept("]")) {
    shape.push_back(read_axis());
    if (!lexer.peek().is("]") && !lexer.accept(",")) lexer.fail_expecting("',' or ']'");
  }
  return shape;
}

Shape read_shape(Lexer& lexer, const Scope* scope) {
  return read_axes(lexer,
                   [&] { return lexer.accept("*") ? SizeParser(lexer, scope).name("*") : read_size(lexer, scope); });
}

Term read_term(Lexer& lexer, const Scope& scope, const OperatorTable& operators) {
  return TermParser(lexer, scope, operators).parse();
}

Term parse_term(std::string_view text, const Declarations& declarations, const Location& start,
                const OperatorTable& operators) {
  const std::vector<std::string> sizes = size_names(declarations);
  const Scope scope{[&](const std::string& name) {
                      const auto found = std::ranges::find(declarations, name, &Declaration::name);
                      return found != declarations.end() && found->is_tensor();
                    },
                    [&](const std::string& name) { return std::ranges::count(sizes, name) != 0; },
                    [&] {
                      std::vector<std::string> names;
                      for (const Declaration& declaration : declarations) names.push_back(declaration.name);
                      names.insert(names.end(), sizes.begin(), sizes.end());
                      return names;
                    },
                    &declarations};
  Lexer lexer(text, start);
  Term term = read_term(lexer, scope, operators);
  lexer.expect_end();
  return term;
}

Size parse_size(std::string_view text, const Location& start) {
  Lexer lexer(text, start);
  Size size = read_size(lexer);
  lexer.expect_end();
  return size;
}

Condition parse_condition(std::string_view text, const Location& start) {
  std::vector<ValueCondition> none;
  return parse_condition(text, start, {}, none);
}

Condition parse_condition(std::string_view text, const Location& start, const Declarations& declarations,
                          std::vector<ValueCondition>& on_values) {
  Lexer lexer(text, start);
  Condition condition;
  do {
    if (next_tensor(lexer, declarations) != nullptr) {
      on_values.push_back(read_value_condition(lexer, declarations));
    } else if (const std::optional<bool> truth = accept_truth(lexer)) {
      if (!*truth) condition.push_back({0, Comparison::Relation::less, 0});
    } else if (std::optional<Comparison> comparison = accept_comparison(lexer, read_size(lexer))) {
      condition.push_back(std::move(*comparison));
    } else {
      lexer.fail_expecting("a comparison");
    }
  } while (lexer.accept("and"));
  lexer.expect_end();
  return condition;
}

}  // namespace tautomer::ir
