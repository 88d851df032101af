#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "reading.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/rewrite/identities.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/rewrite/tensor_rules.hpp"
#include "tautomer/support/json.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::rewrite {
namespace {

constexpr std::string_view blanks = " \t\n";
constexpr std::size_t nowhere = std::string_view::npos;

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_name_character(char c) { return is_word_character(c) || c == '-' || c == '.' || c == '/'; }

/// The position after the quoted text that starts at `open`, which ends with its line at the latest.
std::size_t skip_quoted(std::string_view text, std::size_t open) {
  for (std::size_t at = open + 1; at < text.size(); ++at) {
    if (text[at] == '\n') return at;
    if (text[at] == '"') return at + 1;
    if (text[at] == '\\') ++at;
  }
  return text.size();
}

/// `text` with spaces for its comments, so that places stay as they are.
std::string without_comments(std::string_view text) {
  std::string result(text);
  for (std::size_t at = text.find_first_of("#\""); at != nowhere; at = text.find_first_of("#\"", at)) {
    if (text[at] == '"') {
      at = skip_quoted(text, at);
    } else {
      for (; at < text.size() && text[at] != '\n'; ++at) result[at] = ' ';
    }
  }
  return result;
}

/// The first `token` outside quotes and brackets. A word must stand alone.
std::size_t find_token(std::string_view text, std::string_view token) {
  const bool is_word = is_word_character(token.front());
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); at = text[at] == '"' ? skip_quoted(text, at) : at + 1) {
    const char c = text[at];
    depth += (c == '(' || c == '[' ? 1 : 0) - (c == ')' || c == ']' ? 1 : 0);
    if (!text.substr(at).starts_with(token)) continue;
    if (!is_word) return at;  // Even within brackets, so that the term's parser reports the open one.
    const std::size_t end = at + token.size();
    const bool alone = (at == 0 || !is_word_character(text[at - 1])) &&
                       (end == text.size() || (!is_word_character(text[end]) && text[end] != '='));
    if (depth == 0 && alone) return at;
  }
  return nowhere;
}

/// Drops the variables that the rule does not mention, unless they declare a size that it does.
void drop_unused_variables(Identity& identity) {
  std::vector<std::string> wanted;
  collect_size_names(identity.lhs, wanted);
  collect_size_names(identity.rhs, wanted);
  collect_size_names(identity.when, wanted);
  std::vector<std::string> mentioned = ir::variables_of(identity.lhs);
  std::ranges::copy(ir::variables_of(identity.rhs), std::back_inserter(mentioned));
  for (const ir::ValueCondition& condition : identity.given) {
    mentioned.push_back(condition.variable);
    if (const auto* other = std::get_if<std::string>(&condition.bound)) mentioned.push_back(*other);
  }
  for_each_operation(identity, [&](const ir::Operation& operation) {
    for (const ir::Attribute& attribute : operation.attributes()) {
      for (const ir::Size& entry : ir::sizes_of(attribute))
        std::ranges::copy(ir::permutation_word(entry), std::back_inserter(mentioned));
    }
  });
  // An offset says something of a size even if a tensor declares that too.
  std::vector<std::string> sizes = wanted;
  for (const ir::Declaration& variable : identity.shapes) {
    if (std::ranges::count(mentioned, variable.name) > 0)
      std::ranges::copy(unstarred_size_names({variable}), std::back_inserter(sizes));
  }
  const auto is_mentioned = [&](const ir::Declaration& variable) {
    return std::ranges::count(variable.kind == ir::Declaration::Kind::offset ? sizes : mentioned, variable.name) > 0;
  };
  const auto supplies_wanted = [&](const ir::Declaration& variable) {
    std::size_t supplied = 0;
    for (const std::string& name : unstarred_size_names({variable})) supplied += std::erase(wanted, name);
    return supplied > 0;
  };
  for (const ir::Declaration& variable : identity.shapes) {
    if (is_mentioned(variable)) supplies_wanted(variable);
  }
  ir::Declarations kept;
  for (const ir::Declaration& variable : identity.shapes) {
    if (is_mentioned(variable) || supplies_wanted(variable)) kept.push_back(variable);
  }
  identity.shapes = std::move(kept);
}

/// Takes a `proof LEVEL` off the end of a rule.
std::optional<Proof> take_proof(std::string_view& body) {
  const auto last_word = [](std::string_view text) { return text.substr(text.find_last_of(blanks) + 1); };
  const auto before = [](std::string_view text, std::string_view end) {
    return trimmed(text.substr(0, text.size() - end.size()));
  };
  const std::string_view level = last_word(body);
  const auto* const known = std::ranges::find(proof_names, level);
  const std::string_view rest = before(body, level);
  if (known == proof_names.end() || last_word(rest) != "proof") return std::nullopt;
  body = before(rest, "proof");
  return static_cast<Proof>(known - proof_names.begin());
}

/// Whether `optimize` would use the rule more freely if it lost its level of proof.
bool needs_level(const Rule& rule) try {
  return rule.proof && (risk_of(rule.identity) != Risk::none || risk_of(reversed(rule.identity)) != Risk::none);
} catch (const Error&) {  // An ill-formed rule is not used at all.
  return false;
}

class TextReader {
 public:
  TextReader(const std::string& file, const ir::OperatorTable& operators) : file_(file), operators_(operators) {}

  /// Reads a statement that starts on `line`.
  void read(std::string_view statement, std::size_t line) {
    statement_ = statement;
    line_ = line;
    const std::string_view text = trimmed(statement);
    if (text.empty()) return;
    const std::size_t length =
        text.front() == '"'
            ? skip_quoted(text, 0)
            : static_cast<std::size_t>(std::ranges::find_if_not(text, is_name_character) - text.begin());
    const std::string_view head = text.substr(0, length);
    const std::string_view rest = trimmed(text.substr(length));
    if (!head.empty() && rest.starts_with(':')) {
      read_rule(head, rest.substr(1));
    } else if (head == "shapes") {
      shapes_ = ir::parse_declarations(rest, place_of(rest));
    } else if (head == "version") {
      read_version(rest);
    } else {
      throw Error(place_of(text), "expected 'NAME: LHS => RHS' or 'shapes ...'; indent a line to continue a rule");
    }
  }

  RuleSet finish() {
    check_distinct_names(rules_);
    return std::move(rules_);
  }

 private:
  Location place_of(std::string_view part) const {
    Location place = locate(file_, statement_, static_cast<std::size_t>(part.data() - statement_.data()));
    place.line += line_ - 1;
    return place;
  }

  void read_version(std::string_view text) const {
    const std::optional<std::int64_t> version = to_number<std::int64_t>(text);
    if (!version) throw Error(place_of(text), "expected a version number");
    at_place(to_string(place_of(text)), [&] { check_version(*version); });
  }

  std::string read_name(std::string_view text) const {
    if (text.front() != '"') return std::string(text);
    try {
      std::string name = parse_json(text, file_).as_string();
      if (!name.empty()) return name;
    } catch (const Error&) {  // Its place is within the name; the one below is within the file.
    }
    throw Error(place_of(text), "a quoted name must be a JSON string that is not empty");
  }

  void read_rule(std::string_view name, std::string_view body) {
    const std::optional<Proof> proof = take_proof(body);
    const std::size_t arrow = find_token(body, "=>");
    if (arrow == nowhere) throw Error(place_of(name), "the rule has no '=>' between its sides");
    const std::string_view lhs = body.substr(0, arrow > 0 && body[arrow - 1] == '<' ? arrow - 1 : arrow);
    const std::string_view tail = body.substr(arrow + 2);
    const std::size_t for_at = find_token(tail, "for");
    const std::size_t when_at = find_token(tail, "when");
    const std::string_view rhs = tail.substr(0, std::min(for_at, when_at));
    const auto clause = [&](std::size_t at, std::size_t keyword_length, std::size_t other_at) {
      return trimmed(tail.substr(0, other_at > at ? other_at : nowhere).substr(at + keyword_length));
    };

    Rule rule{.name = read_name(name), .place = to_string(Location{file_, place_of(name).line})};
    rule.proof = proof;
    Identity& identity = rule.identity;
    if (for_at != nowhere) {
      const std::string_view text = clause(for_at, 3, when_at);
      identity.shapes = ir::parse_declarations(text, place_of(text));
    } else if (shapes_) {
      identity.shapes = *shapes_;
    } else {
      throw Error(place_of(name), "the rule has no shapes: add 'for a=[m,n] ...' to it, or a 'shapes' line above it");
    }
    identity.lhs = ir::parse_term(trimmed(lhs), identity.shapes, place_of(trimmed(lhs)), operators_);
    identity.rhs = ir::parse_term(trimmed(rhs), identity.shapes, place_of(trimmed(rhs)), operators_);
    if (when_at != nowhere) {
      const std::string_view text = clause(when_at, 4, for_at);
      read_conditions(identity, text, place_of(text));
    }
    if (for_at == nowhere) drop_unused_variables(identity);
    rules_.push_back(std::move(rule));
  }

  const std::string& file_;
  const ir::OperatorTable& operators_;
  std::string_view statement_;
  std::size_t line_ = 1;
  std::optional<ir::Declarations> shapes_;
  RuleSet rules_;
};

std::string written_name(const std::string& name) {
  return std::ranges::all_of(name, is_name_character) ? name : std::string(trimmed(Json(name).dump()));
}

}  // namespace

RuleSet parse_rules_text(std::string_view text, const std::string& file, const ir::OperatorTable& operators) {
  const std::string plain = without_comments(text);
  TextReader reader(file, operators);
  std::size_t line = 1;
  for (std::string_view rest = plain; !rest.empty();) {
    // A statement goes on until a line that is not indented.
    std::size_t end = rest.find('\n');
    while (end != nowhere && end + 1 < rest.size() && blanks.find(rest[end + 1]) != nowhere) {
      end = rest.find('\n', end + 1);
    }
    const std::string_view statement = rest.substr(0, end == nowhere ? nowhere : end + 1);
    reader.read(statement, line);
    line += static_cast<std::size_t>(std::ranges::count(statement, '\n'));
    rest.remove_prefix(statement.size());
  }
  return reader.finish();
}

std::string write_rules_text(std::span<const Rule> rules) {
  std::string text;
  std::int64_t version = version_needed(rules);
  for (const Rule& rule : rules) {
    const Identity& identity = rule.identity;
    text += fmt::format("\n{}: {} {} {}\n  for {}\n", written_name(rule.name), ir::to_string(identity.lhs),
                        rule.direction.value_or(Direction::forward) == Direction::forward ? "=>" : "<=>",
                        ir::to_string(identity.rhs), ir::to_string(identity.shapes));
    if (const std::string when = conditions_text(identity); !when.empty()) text += fmt::format("  when {}\n", when);
    if (needs_level(rule)) {
      text += fmt::format("  proof {}\n", proof_names.at(static_cast<std::size_t>(*rule.proof)));
      version = 2;
    }
    if (rule.direction == Direction::conditional) {
      text += fmt::format("  # The right side is cheaper when {}\n", ir::to_string(rule.cheaper_when));
    }
  }
  return fmt::format("version {}\n{}", version, text);
}

}  // namespace tautomer::rewrite
