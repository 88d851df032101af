// The lambda calculus with integers, evaluated by rules that move a substitution, (let NAME VALUE BODY), inwards.
#include <iostream>
#include <optional>
#include <set>
#include <string>

#include "tautomer/egraph/analysis.hpp"
#include "tautomer/egraph/language.hpp"
#include "tautomer/egraph/runner.hpp"
#include "tautomer/extract/egraph.hpp"

using namespace tautomer::egraph;

struct Facts {
  /// The name that the class is, if it is one.
  std::optional<Op> name;
  /// The names that are free in any of its terms.
  std::set<Op> free;
  std::optional<long> value;
};

class Scopes : public Analysis<Facts> {
 public:
  explicit Scopes(Language& language) : language_(language) {}

  Facts make(Node node) override {
    const auto child = [&](std::size_t position) -> const Facts& { return data(node.children[position]); };
    if (node.children.empty()) {
      const long* number = language_.payload<long>(node.op);
      return number != nullptr ? Facts{.value = *number} : Facts{.name = node.op};
    }
    const std::string_view op = language_.name(node.op);
    if (op == "var") return {.free = {child(0).name.value()}};
    // The last child of a binder is the scope of the first.
    Facts facts{.free = child(node.children.size() - 1).free};
    if (op == "fn" || op == "let") facts.free.erase(child(0).name.value());
    for (const ClassId other : node.children.first(node.children.size() - 1))
      facts.free.insert(data(other).free.begin(), data(other).free.end());
    long sum = 0;
    if (op == "+" && child(0).value && child(1).value &&
        !__builtin_add_overflow(*child(0).value, *child(1).value, &sum))
      facts.value = sum;
    return facts;
  }

  bool join(Facts& into, const Facts& from) override {
    const std::size_t before = into.free.size();
    into.free.insert(from.free.begin(), from.free.end());
    return (!into.value && (into.value = from.value)) || into.free.size() != before;
  }

  void modify(EGraph& graph, ClassId id) override {
    if (const std::optional<long> value = data(id).value) graph.merge(id, graph.add(language_.leaf(*value)));
  }

  /// A number needs no other form.
  bool prunes(ClassId id, Node node) override { return data(id).value && !node.children.empty(); }

 private:
  Language& language_;
};

/// The state of a run.
struct FreshNames {
  Language& language;
  int count = 0;

  Op next() { return language.op("v" + std::to_string(++count)); }
};

bool is_free(const Match& match, std::string_view name, std::string_view term) {
  return match.data<Scopes>(term).free.contains(match.data<Scopes>(name).name.value());
}

std::vector<Rule> rules_of(Language& language) {
  std::vector<Rule> rules = parse_rules(R"(
    unused:    (let ?x ?e ?body) => ?body
    into-fn:   (let ?x ?e (fn ?y ?body)) => (fn ?y (let ?x ?e ?body))
    call:      (call (fn ?x ?body) ?e) => (let ?x ?e ?body)
    replace:   (let ?x ?e (var ?x)) => ?e
    into-call: (let ?x ?e (call ?f ?a)) => (call (let ?x ?e ?f) (let ?x ?e ?a))
    into-sum:  (let ?x ?e (+ ?a ?b)) => (+ (let ?x ?e ?a) (let ?x ?e ?b)))",
                                        language);
  const auto needs_entering = [](const Match& match) { return !match.graph.equal(match["?x"], match["?y"]); };
  rules[0].condition = [](const Match& match) { return !is_free(match, "?x", "?body"); };
  rules[1].condition = [=](const Match& match) { return needs_entering(match) && !is_free(match, "?y", "?e"); };

  // Where ?y would capture a name of ?e, it is renamed first. Subsuming the match keeps that from happening twice.
  Rule rename{.name = "rename", .lhs = rules[1].lhs, .variables = rules[1].variables, .subsumes = true};
  rename.condition = [=](const Match& match) { return needs_entering(match) && is_free(match, "?y", "?e"); };
  std::vector<std::string> variables = rename.variables;
  const Pattern renamed = parse_pattern("(fn ?new (let ?x ?e (let ?y (var ?new) ?body)))", language, variables);
  rename.apply = [renamed](const Match& match) {
    std::vector<ClassId> bindings(match.bindings.begin(), match.bindings.end());
    bindings.push_back(match.graph.add(match.context_as<FreshNames>().next()));
    match.merge(match.graph.add(renamed, bindings));
  };
  rules.push_back(std::move(rename));
  return rules;
}

int main() {
  for (const char* text : {"(call (call (fn f (fn x (call (var f) (call (var f) (var x))))) (fn n (+ (var n) 20))) 2)",
                           "(fn y (call (fn x (fn y (+ (var x) (var y)))) (var y)))"}) {
    Language language;
    language.carry<long>();
    EGraph graph;
    graph.attach<Scopes>(language);
    const ClassId root = graph.add(parse_term(text, language));
    FreshNames names{language};
    RunOptions options;
    options.set_context(names);
    saturate(graph, RuleSet(rules_of(language)), options);
    std::cout << to_string(tautomer::extract::best_terms(graph, root).at(0).term, language) << '\n';
  }
}
