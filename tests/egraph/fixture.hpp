#pragma once

#include <string>
#include <vector>

#include "tautomer/egraph/language.hpp"
#include "tautomer/egraph/runner.hpp"

namespace tautomer::egraph {

inline constexpr std::string_view sum_rules =
    "comm: (add ?a ?b) => (add ?b ?a)\nassoc: (add (add ?a ?b) ?c) => (add ?a (add ?b ?c))";

struct Fixture {
  Language language;
  EGraph graph;

  ClassId add(std::string_view text) { return graph.add(parse_term(text, language)); }
  Pattern pattern(std::string_view text) { return parse_pattern(text, language); }
  RunReport run(std::string_view rules, const RunOptions& options = {}) {
    return saturate(graph, RuleSet(parse_rules(rules, language)), options);
  }

  ClassId add_sum(int leaves) {
    ClassId sum = add("x0");
    for (int i = 1; i < leaves; ++i) sum = graph.add(language.op("add"), {sum, add("x" + std::to_string(i))});
    return sum;
  }

  /// One class of `count` terms, with their number in place of each '@'.
  ClassId add_class(const std::string& shape, int count) {
    ClassId id;
    for (int i = 0; i < count; ++i) {
      std::string text;
      for (const char letter : shape) text += letter == '@' ? std::to_string(i) : std::string(1, letter);
      id.valid() ? void(graph.merge(id, add(text))) : void(id = add(text));
    }
    return id;
  }

  /// Every id, in order.
  std::vector<std::uint32_t> dump() const {
    std::vector<std::uint32_t> numbers;
    for (const ClassId id : graph.classes()) {
      for (const Node node : graph.nodes(id)) {
        numbers.insert(numbers.end(), {id.index(), node.op});
        for (const ClassId child : node.children) numbers.push_back(child.index());
      }
    }
    return numbers;
  }
};

}  // namespace tautomer::egraph
