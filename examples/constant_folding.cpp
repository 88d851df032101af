// A small language of integer arithmetic, simplified by rules and by an analysis that folds constants.
#include <charconv>
#include <iostream>
#include <optional>
#include <string>

#include "tautomer/egraph/analysis.hpp"
#include "tautomer/egraph/language.hpp"
#include "tautomer/egraph/runner.hpp"
#include "tautomer/extract/egraph.hpp"

using namespace tautomer::egraph;

using Value = std::optional<long>;

struct Constants : Analysis<Value> {
  explicit Constants(Language& names) : language(names) {}

  Value make(Node node) override {
    const std::string_view name = language.name(node.op);
    long value = 0;
    if (node.children.empty()) {
      const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), value);
      return error == std::errc() && end == name.data() + name.size() ? Value(value) : std::nullopt;
    }
    if (node.children.size() != 2) return std::nullopt;
    const Value a = data(node.children.front());
    const Value b = data(node.children.back());
    if (name == "+" && a && b && !__builtin_add_overflow(*a, *b, &value)) return value;
    if (name == "*" && a && b && !__builtin_mul_overflow(*a, *b, &value)) return value;
    return std::nullopt;
  }

  bool join(Value& into, const Value& from) override { return !into && (into = from).has_value(); }

  void modify(EGraph& graph, ClassId id) override {
    if (const Value value = data(id)) graph.merge(id, graph.add(language.op(std::to_string(*value))));
  }

  Language& language;
};

int main() {
  Language language;
  const RuleSet rules(parse_rules(R"(
    swap-sum:     (+ ?a ?b) => (+ ?b ?a)
    swap-product: (* ?a ?b) => (* ?b ?a)
    regroup:      (+ (+ ?a ?b) ?c) => (+ ?a (+ ?b ?c))
    factor:       (+ (* ?a ?b) (* ?a ?c)) => (* ?a (+ ?b ?c))
    times-one:    (* ?a 1) => ?a)",
                                  language));
  EGraph graph;
  graph.attach<Constants>(language);
  const ClassId root = graph.add(parse_term("(+ (+ (* x 3) 2) (+ (* -2 x) (* 4 10)))", language));
  const RunReport report = saturate(graph, rules);

  const Term smallest = tautomer::extract::best_terms(graph, root).at(0).term;
  std::cout << to_string(smallest, language) << " (" << to_string(report.stop) << ")\n";
}
