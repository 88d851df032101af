#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "condition.hpp"
#include "syntax.hpp"
#include "tautomer/egraph/language.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::egraph {
namespace {

enum class Kind : std::uint8_t { open, close, comma, equals, arrow, both_ways, name, variable, end };
/// What a variable may do in an expression.
enum class Variables : std::uint8_t { refuse, bind, use };

/// Reads a stretch of a text, one token ahead.
class Parser {
 public:
  Parser(std::string_view text, Language& language, const std::string& file)
      : text_(text), language_(language), file_(file) {}

  /// Begins on the bytes from `first` up to `last`, with these variables known.
  void start(std::size_t first, std::size_t last, std::span<const std::string> variables = {}) {
    next_ = first;
    last_ = last;
    variables_.clear();
    for (const std::string& name : variables) variables_.emplace(name, static_cast<Variable>(variables_.size()));
    advance();
  }

  /// By number.
  std::vector<std::string> variables() const {
    std::vector<std::string> names(variables_.size());
    for (const auto& [name, number] : variables_) names[number] = name;
    return names;
  }

  Kind kind() const { return kind_; }
  [[noreturn]] void fail(std::size_t offset, std::string_view cause) const {
    throw Error(locate(file_, text_, offset), cause);
  }

  bool accept(Kind kind) {
    if (kind_ != kind) return false;
    advance();
    return true;
  }
  bool accept(std::string_view word) { return kind_ == Kind::name && token_ == word && accept(Kind::name); }
  void expect(Kind kind, std::string_view wanted) {
    if (!accept(kind)) unexpected(wanted);
  }

  Term expression(Variables variables) {
    struct Open {
      Op op;
      std::size_t first_child;
      std::size_t offset;
    };
    Term term;
    std::vector<Open> open;
    std::vector<Term::Index> done;
    do {
      if (kind_ == Kind::open) {
        if (open.size() == max_nesting) fail(offset_, fmt::format("the term nests deeper than {}", max_nesting));
        const std::size_t offset = offset_;
        advance();
        if (kind_ != Kind::name) unexpected("an operator's name");
        open.push_back({language_.op(token_), done.size(), offset});
      } else if (kind_ == Kind::close && !open.empty()) {
        const Term::Index node = term.add(open.back().op, std::span(done).subspan(open.back().first_child));
        done.resize(open.back().first_child);
        done.push_back(node);
        open.pop_back();
      } else if (kind_ == Kind::name) {
        done.push_back(term.add(language_.op(token_)));
      } else if (kind_ == Kind::variable) {
        done.push_back(term.add_variable(variable(variables)));
      } else if (open.empty()) {
        unexpected("a term");
      } else if (kind_ == Kind::equals) {
        done.push_back(term.add(language_.op(token_)));
      } else {
        fail(open.back().offset, fmt::format("this '(' is not closed before {}", found()));
      }
      advance();
    } while (!open.empty());
    return term;
  }

  /// One test, or several after commas or `if`s.
  Condition condition() {
    const std::size_t offset = offset_;
    std::vector<Term> tests{expression(Variables::use)};
    while (accept(Kind::comma) || accept("if")) tests.push_back(expression(Variables::use));
    try {
      return {tests.size() == 1 ? tests[0] : Term::node(language_.op("and"), tests), language_};
    } catch (const Error& error) {
      fail(offset, error.what());
    }
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    fail(offset_, fmt::format("expected {}, found {}", wanted, found()));
  }

 private:
  std::string found() const { return kind_ == Kind::end ? "the end" : quote(text_.substr(offset_, next_ - offset_)); }

  Variable variable(Variables variables) {
    if (variables == Variables::refuse) fail(offset_, fmt::format("a term cannot hold the variable {}", found()));
    if (token_.size() == 1) fail(offset_, "a variable needs a name after its '?'");
    const auto [entry, is_new] = variables_.try_emplace(token_, static_cast<Variable>(variables_.size()));
    if (is_new && variables == Variables::use) fail(offset_, fmt::format("{} is not bound by the left side", found()));
    return entry->second;
  }

  void advance() {
    const Kind previous = kind_;
    while (next_ < last_ && (is_space(text_[next_]) || text_[next_] == ';' || text_[next_] == '#')) {
      next_ = is_space(text_[next_]) ? next_ + 1 : std::min(last_, text_.find('\n', next_));
    }
    offset_ = next_;
    if (next_ == last_) {
      kind_ = Kind::end;
      return;
    }
    switch (text_[next_++]) {
      case '(': kind_ = Kind::open; return;
      case ')': kind_ = Kind::close; return;
      case ',': kind_ = Kind::comma; return;
      case '"': return read_quoted();
      default: break;
    }
    while (next_ < last_ && !ends_name(text_[next_])) ++next_;
    token_ = text_.substr(offset_, next_ - offset_);
    kind_ = token_[0] == '?' ? Kind::variable : Kind::name;
    if (previous == Kind::open) return;  // An operator may be called "=" or "=>".
    if (token_ == "=") kind_ = Kind::equals;
    if (token_ == "=>") kind_ = Kind::arrow;
    if (token_ == "<=>") kind_ = Kind::both_ways;
  }

  void read_quoted() {
    unquoted_.clear();
    for (; next_ < last_ && text_[next_] != '"'; ++next_) {
      if (text_[next_] == '\\' && next_ + 1 < last_) ++next_;
      unquoted_ += text_[next_];
    }
    if (next_++ == last_) fail(offset_, "this quotation mark is not closed");
    kind_ = Kind::name;
    token_ = unquoted_;
  }

  std::string_view text_;
  Language& language_;
  const std::string& file_;
  std::size_t next_ = 0;
  std::size_t last_ = 0;
  Kind kind_ = Kind::end;
  std::size_t offset_ = 0;
  std::string_view token_;
  std::string unquoted_;
  std::map<std::string_view, Variable> variables_;
};

Term parse_whole(std::string_view text, Language& language, const std::string& file, Variables variables,
                 std::vector<std::string>& names) {
  Parser parser(text, language, file);
  parser.start(0, text.size(), names);
  Term term = parser.expression(variables);
  parser.expect(Kind::end, "nothing after the term");
  names = parser.variables();
  return term;
}

/// Reads the rest of `left = right, left = right`.
std::vector<Equation> parse_equations(Parser& parser, Pattern left, Variables variables) {
  std::vector<Equation> equations;
  for (;;) {
    parser.expect(Kind::equals, "'='");
    Pattern right = parser.expression(variables);
    equations.push_back({std::move(left), std::move(right)});
    if (!parser.accept(Kind::comma)) return equations;
    left = parser.expression(variables);
  }
}

std::set<Variable> variables_of(const Pattern& pattern) {
  std::set<Variable> variables;
  for (Term::Index node = 0; node < pattern.size(); ++node) {
    if (pattern.is_variable(node)) variables.insert(pattern.op(node));
  }
  return variables;
}

/// Reads what follows a rule's name, and says whether the rule also holds backwards.
bool parse_sides(Parser& parser, Rule& rule) {
  rule.lhs = parser.expression(Variables::bind);
  if (parser.kind() == Kind::equals) rule.premises = parse_equations(parser, rule.lhs, Variables::bind);
  const bool both_ways = rule.premises.empty() && parser.accept(Kind::both_ways);
  if (!both_ways) parser.expect(Kind::arrow, "'=>'");
  Pattern right = parser.expression(Variables::use);
  if (parser.kind() == Kind::equals && !both_ways) {
    rule.conclusions = parse_equations(parser, std::move(right), Variables::use);
  } else {
    rule.rhs = std::move(right);
  }
  if (parser.accept("if")) rule.condition = parser.condition();
  rule.subsumes = !both_ways && parser.accept(":subsume");
  parser.expect(Kind::end, "the end of the rule, or a line that begins with a name and a colon");
  rule.variables = parser.variables();
  return both_ways;
}

/// The position of the colon after a rule's name, if the line begins a rule rather than going on with one.
std::optional<std::size_t> end_of_name(std::string_view line) {
  const std::size_t colon = line.find_first_of(":(");
  if (colon == 0 || colon == std::string_view::npos || line[colon] != ':' || line[0] == '#' || line[0] == ';')
    return {};
  const std::string_view name = line.substr(0, colon);
  const bool is_plain =
      name.find_first_of("?=);#\"") == std::string_view::npos && !line.substr(colon).starts_with(":subsume");
  const bool is_comment = name.find(" ;") != std::string_view::npos || name.find("\t;") != std::string_view::npos ||
                          name.find(");") != std::string_view::npos;
  return is_plain || (!is_comment && line.find("=>", colon) != std::string_view::npos) ? std::optional(colon)
                                                                                       : std::nullopt;
}

/// Where a rule's name starts and ends, and where its text ends.
struct RuleText {
  std::size_t first;
  std::size_t colon;
  std::size_t last;
};

std::vector<RuleText> split_rules(std::string_view text, const Parser& parser) {
  std::vector<RuleText> rules;
  for (std::size_t first = 0, last = 0; first < text.size(); first = last + 1) {
    last = std::min(text.size(), text.find('\n', first));
    while (first < last && is_space(text[first])) ++first;
    if (first == last || text[first] == '#' || text[first] == ';') continue;
    if (const auto colon = end_of_name(text.substr(first, last - first)))
      rules.push_back({first, first + *colon, last});
    if (rules.empty())
      parser.fail(first, "a rule begins with its name and a colon, as in 'comm: (add ?a ?b) => (add ?b ?a)'");
    rules.back().last = last;
  }
  return rules;
}

std::size_t matched_size(const Rule& rule) {
  std::size_t size = rule.lhs.size();
  for (const Equation& premise : rule.premises) size += premise.left.size() + premise.right.size();
  return size;
}

}  // namespace

Term parse_term(std::string_view text, Language& language, const std::string& file) {
  std::vector<std::string> none;
  return parse_whole(text, language, file, Variables::refuse, none);
}

Pattern parse_pattern(std::string_view text, Language& language, const std::string& file) {
  std::vector<std::string> variables;
  return parse_pattern(text, language, variables, file);
}

Pattern parse_pattern(std::string_view text, Language& language, std::vector<std::string>& variables,
                      const std::string& file) {
  return parse_whole(text, language, file, Variables::bind, variables);
}

Pattern parse_pattern_of(const Rule& rule, std::string_view text, Language& language, const std::string& file) {
  std::vector<std::string> variables = rule.variables;
  return parse_whole(text, language, file, Variables::use, variables);
}

std::function<bool(const Match&)> parse_condition_of(const Rule& rule, std::string_view text, Language& language,
                                                     const std::string& file) {
  Parser parser(text, language, file);
  parser.start(0, text.size(), rule.variables);
  Condition condition = parser.condition();
  parser.expect(Kind::end, "nothing after the condition");
  return condition;
}

std::vector<Rule> parse_rules(std::string_view text, Language& language, const std::string& file) {
  Parser parser(text, language, file);
  std::vector<Rule> rules;
  std::set<std::string> names;
  for (const RuleText& place : split_rules(text, parser)) {
    const std::size_t first = place.first;
    const auto add = [&](Rule rule) {
      if (!names.insert(rule.name).second) parser.fail(first, fmt::format("two rules are named {}", quote(rule.name)));
      if (matched_size(rule) > max_pattern_size) {
        parser.fail(first, fmt::format("the rule matches more than {} nodes", max_pattern_size));
      }
      if (rule.subsumes && rule.lhs.is_variable(rule.lhs.root()))
        parser.fail(first, "a variable is no node to subsume");
      rules.push_back(std::move(rule));
    };

    Rule rule{.name = std::string(trimmed(text.substr(first, place.colon - first)))};
    parser.start(place.colon + 1, place.last);
    const bool both_ways = parse_sides(parser, rule);
    add(std::move(rule));
    if (!both_ways) continue;
    const Rule& forward = rules.back();
    if (variables_of(forward.lhs) != variables_of(forward.rhs)) {
      parser.fail(first, "a rule with '<=>' needs the same variables on both sides");
    }
    add({.name = forward.name + "-rev",
         .lhs = forward.rhs,
         .rhs = forward.lhs,
         .condition = forward.condition,
         .variables = forward.variables});
  }
  return rules;
}

}  // namespace tautomer::egraph
