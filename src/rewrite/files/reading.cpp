#include "reading.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/rewrite/builtin_rules.hpp"
#include "tautomer/rewrite/identities.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/suggest.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::rewrite {
namespace {

void collect_unstarred(const ir::Size& size, std::vector<std::string>& names) {
  std::vector<std::string> found;
  ir::collect_names(size, found);
  for (std::string& name : found) {
    const ir::Symbol symbol(name);
    if (const std::optional<std::string_view> star = ir::ranked_star(symbol)) name = std::string(*star);
    if (name.starts_with('*')) name.erase(0, 1);
    if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
  }
}

ir::Condition on_declared_sizes(ir::Condition condition, const ir::Declarations& shapes, const Location& start) {
  const std::vector<std::string> declared = unstarred_size_names(shapes);
  std::vector<std::string> names = declared;
  collect_size_names(condition, names);
  if (names.size() > declared.size()) {
    const std::string& unknown = names[declared.size()];
    throw Error(start, fmt::format("no shape has a size {}{}", quote(unknown), suggestion(unknown, declared)));
  }
  return condition;
}

bool is_json(const std::string& path, std::string_view text) {
  return extension_of(path) == ".json" || trimmed(text).starts_with('{');
}

}  // namespace

std::int64_t version_needed(std::span<const Rule> rules) {
  const auto is_plain = [](const ir::Declaration& one) {
    return one.is_tensor() && one.element == ir::ElementType::f64;
  };
  bool suits_first = true;
  for (const Rule& rule : rules) {
    suits_first &= rule.identity.given.empty() && !has_several_outputs(rule.identity) &&
                   std::ranges::all_of(rule.identity.shapes, is_plain);
    for_each_operation(rule.identity, [&](const ir::Operation& operation) { suits_first &= suits_graphs(operation); });
  }
  return suits_first ? 1 : 2;
}

void check_version(std::int64_t version) {
  if (version > rule_format_version) {
    throw Error(fmt::format("version {} of the rule format is newer than this program, which reads up to version {}",
                            version, rule_format_version));
  }
  if (version < 1) throw Error(fmt::format("the rule format has no version {}", version));
}

void check_distinct_names(const RuleSet& rules) {
  std::map<std::string_view, const Rule*> by_name;
  for (const Rule& rule : rules) {
    const auto [first, is_new] = by_name.emplace(rule.name, &rule);
    if (!is_new) {
      throw Error(rule.place, fmt::format("the rule at {} is also named {}", first->second->place, quote(rule.name)));
    }
  }
}

std::vector<std::string> unstarred_size_names(const ir::Declarations& shapes) {
  std::vector<std::string> names;
  for (const ir::Declaration& variable : shapes) {
    for (const ir::Size& size : variable.shape) collect_unstarred(size, names);
  }
  return names;
}

void collect_size_names(const ir::Term& term, std::vector<std::string>& names) {
  for (const ir::Term::Node& node : term.nodes) {
    if (const auto* scalar = std::get_if<ir::Size>(&node)) collect_unstarred(*scalar, names);
    const auto* call = std::get_if<ir::Term::Call>(&node);
    if (call == nullptr) continue;
    for (const ir::Attribute& attribute : call->operation.attributes()) {
      for (const ir::Size& size : ir::sizes_of(attribute)) collect_unstarred(size, names);
    }
  }
}

void collect_size_names(const ir::Condition& condition, std::vector<std::string>& names) {
  for (const ir::Comparison& comparison : condition) {
    collect_unstarred(comparison.left, names);
    collect_unstarred(comparison.right, names);
  }
}

ir::Condition parse_condition_on(const ir::Declarations& shapes, std::string_view text, const Location& start) {
  return on_declared_sizes(ir::parse_condition(text, start), shapes, start);
}

void read_conditions(Identity& identity, std::string_view text, const Location& start) {
  identity.when =
      on_declared_sizes(ir::parse_condition(text, start, identity.shapes, identity.given), identity.shapes, start);
}

CoreRules core_rules(const ir::OperatorTable& operators) {
  const auto read = [&](std::string_view text) { return parse_rules_text(text, "core", operators); };
  return {read(core_text()), read(simplifying_text()), read(kernel_forms_text())};
}

RuleSet released_rules() { return parse_rules_text(released_text(), "released"); }

std::string no_rules_warning(std::string_view name) { return fmt::format("{} holds no rules", quote(name)); }

bool is_builtin_set(std::string_view name) { return name == "synthesized" || name == "core"; }

RuleSet load_rules(const std::string& name, const ir::OperatorTable& operators) {
  if (name == "synthesized") return parse_rules_json(synthesized_text(), name, operators);
  if (name == "core") {
    CoreRules core = core_rules(operators);
    for (RuleSet* part : {&core.simplifying, &core.kernel_forms})
      std::ranges::move(*part, std::back_inserter(core.both_ways));
    return std::move(core.both_ways);
  }
  std::error_code ignored;
  if (name != "-" && name.find_first_of("./") == std::string::npos && !std::filesystem::exists(name, ignored)) {
    const std::vector<std::string> builtin{"synthesized", "core"};
    throw Error(fmt::format("{} is neither a file nor a built-in rule set{}", quote(name), suggestion(name, builtin)));
  }
  const std::string text = read_text(name);
  return is_json(name, text) ? parse_rules_json(text, name, operators) : parse_rules_text(text, name, operators);
}

}  // namespace tautomer::rewrite
