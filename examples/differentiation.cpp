// Symbolic differentiation. One analysis folds and prunes constants, and another knows what a class may depend on.
#include <algorithm>
#include <iostream>
#include <numeric>
#include <set>

#include "tautomer/egraph/folding.hpp"
#include "tautomer/egraph/runner.hpp"
#include "tautomer/extract/egraph.hpp"

using namespace tautomer::egraph;

/// The symbols that every term of a class has. Its value depends on no others: x - x has lost x once it is known as 0.
struct Symbols : Analysis<std::set<Op>> {
  std::set<Op> make(Node node) override {
    if (node.children.empty()) return {node.op};
    std::set<Op> all;
    for (const ClassId child : node.children) all.insert(data(child).begin(), data(child).end());
    return all;
  }
  bool join(std::set<Op>& into, const std::set<Op>& from) override {
    return std::erase_if(into, [&](Op symbol) { return !from.contains(symbol); }) != 0;
  }
};

std::vector<Rule> rules_of(Language& language) {
  // A derivative that has been worked out is subsumed, so no other rule spends time on it.
  std::vector<Rule> rules = parse_rules(R"(
    unrelated:  (d ?x ?f) => 0 :subsume
    itself:     (d ?x ?x) => 1 :subsume
    of-sum:     (d ?x (+ ?f ?g)) => (+ (d ?x ?f) (d ?x ?g)) :subsume
    of-product: (d ?x (* ?f ?g)) => (+ (* (d ?x ?f) ?g) (* ?f (d ?x ?g))) :subsume
    of-power:   (d ?x (pow ?f ?n))
                => (* (* ?n (pow ?f (- ?n 1))) (d ?x ?f))
                if (number ?n) :subsume
    of-sin:     (d ?x (sin ?f)) => (* (cos ?f) (d ?x ?f)) :subsume
    of-cos:     (d ?x (cos ?f)) => (* (* -1 (sin ?f)) (d ?x ?f)) :subsume
    of-exp:     (d ?x (exp ?f)) => (* (exp ?f) (d ?x ?f)) :subsume

    swap-sum:        (+ ?a ?b) => (+ ?b ?a)
    swap-product:    (* ?a ?b) => (* ?b ?a)
    regroup-product: (* (* ?a ?b) ?c) => (* ?a (* ?b ?c))
    collect:         (+ (* ?b ?a) (* ?c ?a)) => (* (+ ?b ?c) ?a)
    plus-zero:       (+ 0 ?a) => ?a
    times-zero:      (* 0 ?a) => 0
    times-one:       (* 1 ?a) => ?a
    first-power:     (pow ?a 1) => ?a)",
                                        language);
  rules.front().condition = [](const Match& match) {
    const std::set<Op>& variable = match.data<Symbols>("?x");
    return variable.size() == 1 && !match.data<Symbols>("?f").contains(*variable.begin());
  };
  return rules;
}

int main() {
  for (const char* text : {"(d x (+ (pow x 3) (* (sin y) x)))", "(d x (exp (* 1/2 (pow x 2))))",
                           "(d t (+ (pow (sin t) 2) (pow (cos t) 2)))"}) {
    Language language;
    EGraph graph;
    graph.attach<ConstantFolding>(language, Numbers::rational);
    graph.attach<Symbols>();
    const ClassId root = graph.add(parse_term(text, language));
    saturate(graph, RuleSet(rules_of(language)), {.limits = {.iterations = 15}});

    const auto cost = [derivative = language.op("d")](const Node& node, std::span<const double> children) {
      return std::accumulate(children.begin(), children.end(), node.op == derivative ? 100.0 : 1.0);
    };
    std::cout << text << " = " << to_string(tautomer::extract::best_terms(graph, root, 1, cost).at(0).term, language)
              << '\n';
  }
}
