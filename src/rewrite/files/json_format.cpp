#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "reading.hpp"
#include "tautomer/rewrite/identities.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/json.hpp"
#include "tautomer/support/suggest.hpp"

namespace tautomer::rewrite {
namespace {

constexpr std::string_view format_name = "tautomer-rules";
constexpr std::array<std::string_view, 3> direction_names{"forward", "both", "conditional"};

constexpr std::array<std::string_view, 10> member_names{"name",      "shapes",    "lhs",       "rhs",          "when",
                                                        "lhs_flops", "rhs_flops", "direction", "cheaper_when", "proof"};

/// Throws an `Error` with a suggestion if `name` is not among `names`.
std::size_t position_among(std::span<const std::string_view> names, std::string_view name, std::string_view what) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  const std::vector<std::string> known(names.begin(), names.end());
  throw Error(fmt::format("unknown {} {}{}", what, quote(name), suggestion(name, known)));
}

/// The line on which each object of the "rules" list starts. `Json` keeps no places, and `text` is known to be valid.
std::vector<std::size_t> rule_lines(std::string_view text) {
  std::vector<std::size_t> lines;
  std::size_t line = 1;
  int depth = 0;
  bool in_rules = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      if (depth == 1) in_rules = text.substr(at).starts_with("\"rules\"");
      for (++at; text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    }
    if (c == '{' && depth == 2 && in_rules) lines.push_back(line);
    depth += (c == '{' || c == '[' ? 1 : 0) - (c == '}' || c == ']' ? 1 : 0);
    line += c == '\n' ? 1 : 0;
  }
  return lines;
}

/// Null for a member that is missing or null.
const std::string* optional_text(const Json& rule, std::string_view key) {
  const Json* member = rule.find(key);
  if (member == nullptr || member->is_null()) return nullptr;
  if (!member->is_string()) throw Error(fmt::format("{} must be a string", quote(key)));
  return &member->as_string();
}

const std::string& required_text(const Json& rule, std::string_view key) {
  const std::string* text = optional_text(rule, key);
  if (text == nullptr || (text->empty() && key != "shapes")) throw Error(fmt::format("{} is missing", quote(key)));
  return *text;
}

Location start_of(const char* key) { return {key, 1, 1}; }

class RuleReader {
 public:
  explicit RuleReader(const ir::OperatorTable& operators) : operators_(operators) {}

  /// Throws an `Error` whose place, if it has one, is within a member.
  void read(const Json& json, Rule& rule) {
    const Json::Object& members = json.as_object();
    rule.name = required_text(json, "name");
    // A misspelt "when" that went unread would make the rule claim more than its author meant.
    for (const auto& member : members) position_among(member_names, member.first, "member");

    Identity& identity = rule.identity;
    identity.shapes = shapes(required_text(json, "shapes"));
    identity.lhs = ir::parse_term(required_text(json, "lhs"), identity.shapes, start_of("lhs"), operators_);
    identity.rhs = ir::parse_term(required_text(json, "rhs"), identity.shapes, start_of("rhs"), operators_);
    if (const std::string* text = optional_text(json, "when")) {
      read_conditions(identity, *text, start_of("when"));
    }
    rule.lhs_flops = flops(json, "lhs_flops");
    rule.rhs_flops = flops(json, "rhs_flops");
    if (const std::string* text = optional_text(json, "direction")) {
      rule.direction = static_cast<Direction>(position_among(direction_names, *text, "direction"));
    }
    if (const std::string* text = optional_text(json, "cheaper_when")) {
      rule.cheaper_when = parse_condition_on(identity.shapes, *text, start_of("cheaper_when"));
    } else if (rule.direction == Direction::conditional) {
      throw Error("a conditional rule needs 'cheaper_when'");
    }
    if (const std::string* text = optional_text(json, "proof")) {
      rule.proof = static_cast<Proof>(position_among(proof_names, *text, "level of proof"));
    }
  }

 private:
  // Rules repeat each other's shapes and FLOPs, so each text is parsed once.
  const ir::Declarations& shapes(const std::string& text) {
    auto found = shapes_.find(text);
    if (found == shapes_.end()) found = shapes_.emplace(text, ir::parse_declarations(text, start_of("shapes"))).first;
    return found->second;
  }

  std::optional<ir::Size> flops(const Json& json, const char* key) {
    if (const Json* member = json.find(key); member != nullptr && member->is_integer()) return member->as_integer();
    const std::string* text = optional_text(json, key);
    if (text == nullptr) return std::nullopt;
    auto found = sizes_.find(*text);
    if (found == sizes_.end()) found = sizes_.emplace(*text, ir::parse_size(*text, start_of(key))).first;
    return found->second;
  }

  const ir::OperatorTable& operators_;
  std::map<std::string_view, ir::Declarations> shapes_;
  std::map<std::string_view, ir::Size> sizes_;
};

const Json::Array& rule_list(const Json& document, const std::string& file) {
  try {
    const Json* format = document.is_object() ? document.find("format") : nullptr;
    if (format == nullptr || !format->is_string() || format->as_string() != format_name) {
      throw Error(fmt::format(R"(not a rule set: it lacks "format": "{}")", format_name));
    }
    if (!document.at("version").is_integer()) throw Error("its 'version' is no whole number");
    check_version(document.at("version").as_integer());
    const Json::Array& rules = document.at("rules").as_array();
    for (const Json& rule : rules) {
      if (!rule.is_object()) throw Error(fmt::format("rule {} is not an object", &rule - rules.data() + 1));
    }
    return rules;
  } catch (const Error& error) {
    throw Error(file, error.what());
  }
}

Json to_json(const Rule& rule) {
  const Identity& identity = rule.identity;
  const std::string when = conditions_text(identity);
  Json::Object members{{"name", rule.name},
                       {"shapes", ir::to_string(identity.shapes)},
                       {"lhs", ir::to_string(identity.lhs)},
                       {"rhs", ir::to_string(identity.rhs)},
                       {"when", when.empty() ? Json() : Json(when)}};
  if (rule.lhs_flops) members.emplace_back("lhs_flops", ir::to_factored_string(*rule.lhs_flops));
  if (rule.rhs_flops) members.emplace_back("rhs_flops", ir::to_factored_string(*rule.rhs_flops));
  if (rule.direction) members.emplace_back("direction", to_string(*rule.direction));
  if (rule.direction == Direction::conditional) members.emplace_back("cheaper_when", ir::to_string(rule.cheaper_when));
  if (rule.proof) members.emplace_back("proof", to_string(*rule.proof));
  return members;
}

}  // namespace

std::string_view to_string(Direction direction) { return direction_names.at(static_cast<std::size_t>(direction)); }
std::string_view to_string(Proof proof) { return proof_names.at(static_cast<std::size_t>(proof)); }

RuleSet parse_rules_json(std::string_view text, const std::string& file, const ir::OperatorTable& operators) {
  const Json document = parse_json(text, file);
  const Json::Array& list = rule_list(document, file);
  const std::vector<std::size_t> lines = rule_lines(text);
  RuleReader reader(operators);
  RuleSet rules(list.size());
  for (std::size_t i = 0; i < list.size(); ++i) {
    Rule& rule = rules[i];
    rule.place = to_string(Location{file, lines.size() == list.size() ? lines[i] : 0});
    try {
      reader.read(list[i], rule);
    } catch (const Error& error) {
      const std::string which = rule.name.empty() ? std::to_string(i + 1) : quote(rule.name);
      throw Error(rule.place, fmt::format("rule {}: {}", which, error.what()));
    }
  }
  check_distinct_names(rules);
  return rules;
}

std::string write_rules_json(std::span<const Rule> rules) {
  Json::Array list;
  for (const Rule& rule : rules) list.push_back(to_json(rule));
  return Json(Json::Object{{"format", format_name}, {"version", version_needed(rules)}, {"rules", std::move(list)}})
      .dump();
}

}  // namespace tautomer::rewrite
