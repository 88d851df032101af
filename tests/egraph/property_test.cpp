#include <set>

#include "naive.hpp"
#include "tautomer/egraph/analysis.hpp"
#include "tautomer/egraph/explain.hpp"
#include "tautomer/egraph/runner.hpp"
#include "testing.hpp"

namespace tautomer::egraph {
namespace {

/// Whether the two hold the same terms in the same classes.
bool same(const EGraph& graph, const naive::Graph& reference) {
  std::map<int, ClassId> image;
  for (std::size_t known = unlimited; std::exchange(known, image.size()) != image.size();) {
    for (const auto& [key, id] : reference.nodes()) {
      if (!std::ranges::all_of(key.second, [&](int child) { return image.contains(child); })) continue;
      std::vector<ClassId> children;
      for (const int child : key.second) children.push_back(image[child]);
      const std::optional<ClassId> found = graph.lookup(key.first, children);
      if (!found || image.try_emplace(id, *found).first->second != *found) return false;
    }
  }
  std::set<ClassId> distinct;
  std::size_t listed = 0;
  for (const auto& [id, found] : image) distinct.insert(found);
  for (const ClassId id : graph.classes()) listed += graph.nodes(id).size();
  return distinct.size() == reference.classes().size() && std::ranges::equal(distinct, graph.classes()) &&
         graph.class_count() == distinct.size() && graph.node_count() == reference.nodes().size() &&
         listed == graph.node_count();
}

/// The depth of each class's shallowest term.
struct Depth : Analysis<int> {
  int make(Node node) override {
    int deepest = 0;
    for (const ClassId child : node.children) deepest = std::max(deepest, data(child));
    return deepest + 1;
  }
  bool join(int& into, const int& from) override { return std::exchange(into, std::min(into, from)) > from; }
};

bool at_fixed_point(const EGraph& graph, Depth& depth) {
  return std::ranges::all_of(graph.classes(), [&](ClassId id) {
    int least = std::numeric_limits<int>::max();
    for (const Node node : graph.nodes(id)) least = std::min(least, depth.make(node));
    return least == depth.data(id);
  });
}

struct Sample {
  std::vector<Term> terms;
  std::vector<Rule> rules;

  Sample(std::uint64_t seed, bool multi_pattern) {
    Random random(seed);
    for (int i = 0; i < 4; ++i) terms.push_back(naive::random_term(random, 3));
    for (int i = 0; i < 5; ++i) rules.push_back(naive::random_rule(random, multi_pattern && i == 0));
  }

  std::vector<ClassId> fill(EGraph& graph) const {
    std::vector<ClassId> ids;
    for (const Term& term : terms) ids.push_back(graph.add(term));
    return ids;
  }
};

/// The same rule, with its right side built by a callback.
Rule computed(Rule rule, bool depends_on_match_alone) {
  rule.apply = [rhs = std::exchange(rule.rhs, {})](const Match& match) {
    match.merge(match.graph.add(rhs, match.bindings));
  };
  rule.depends_on_match_alone = depends_on_match_alone;
  return rule;
}

TEST_CASE("every iteration agrees with a naive e-graph") {
  std::size_t applications = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    const Sample sample(seed, seed % 3 == 0);
    std::vector<Rule> rules = sample.rules;
    if (seed % 5 == 0) rules.back() = computed(rules.back(), seed % 2 == 0);
    EGraph graph;
    Depth* depth = seed % 2 == 0 ? &graph.attach<Depth>() : nullptr;
    if (seed % 7 == 0) graph.enable_explanations();
    sample.fill(graph);
    naive::Graph reference;
    for (const Term& term : sample.terms) reference.add(term);

    bool first = true;
    const auto compare = [&](EGraph&) {
      if (!std::exchange(first, false)) reference.iterate(sample.rules);
      REQUIRE(same(graph, reference));
      if (depth != nullptr) REQUIRE(at_fixed_point(graph, *depth));
      return graph.node_count() > (seed % 3 == 0 ? 50 : 120);
    };
    const RunReport report = saturate(graph, RuleSet(rules),
                                      {.limits = {.iterations = 6}, .scheduler = Scheduler::simple, .until = compare});
    for (const std::size_t count : report.applications) applications += count;
    if (report.stop != StopReason::saturated) continue;
    reference.iterate(sample.rules);
    REQUIRE(same(graph, reference));
  }
  CHECK(applications > 10'000);
}

TEST_CASE("backoff saturates to the same e-graph as the simple scheduler") {
  int compared = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    const Sample sample(seed, seed % 3 == 0);
    const RuleSet rules(sample.rules);
    EGraph rested;
    sample.fill(rested);
    const Limits limits{.iterations = 200, .nodes = 500, .matches = 100'000};
    if (saturate(rested, rules, {.limits = limits, .backoff = {1, 2}}).stop != StopReason::saturated) continue;
    const RunReport again = saturate(rested, rules, {.scheduler = Scheduler::simple});
    REQUIRE(again.iterations.size() == 1);
    REQUIRE(again.iterations[0].applications == 0);
    EGraph simple;
    sample.fill(simple);
    if (saturate(simple, rules, {.limits = limits, .scheduler = Scheduler::simple}).stop != StopReason::saturated) {
      continue;
    }
    REQUIRE(simple.node_count() == rested.node_count());
    REQUIRE(simple.class_count() == rested.class_count());
    ++compared;
  }
  CHECK(compared > 100);
}

/// A term as a tree, which is easier to rewrite and to compare.
struct Tree {
  Op op;
  std::vector<Tree> children;

  Tree(const Term& term, Term::Index node) : op(term.op(node)) {
    for (const Term::Index child : term.children(node)) children.emplace_back(term, child);
  }
  explicit Tree(const Term& term) : Tree(term, term.root()) {}
  bool operator==(const Tree& other) const { return op == other.op && children == other.children; }
};

bool fits(const Pattern& pattern, Term::Index node, const Tree& tree, std::map<Variable, Tree>& bindings) {
  if (pattern.is_variable(node)) return bindings.try_emplace(pattern.op(node), tree).first->second == tree;
  if (pattern.op(node) != tree.op || pattern.children(node).size() != tree.children.size()) return false;
  for (std::size_t i = 0; i < tree.children.size(); ++i) {
    if (!fits(pattern, pattern.children(node)[i], tree.children[i], bindings)) return false;
  }
  return true;
}

/// Whether the step uses its rule once, at its path, and changes nothing else.
bool replays(Tree before, const Step& step, const Rule& rule) {
  const Tree after(step.term);
  Tree* old_part = &before;
  const Tree* new_part = &after;
  for (const std::uint32_t child : step.path) {
    old_part = &old_part->children.at(child);
    new_part = &new_part->children.at(child);
  }
  std::map<Variable, Tree> bindings;
  const bool instance = fits(rule.lhs, rule.lhs.root(), step.forward ? *old_part : *new_part, bindings) &&
                        fits(rule.rhs, rule.rhs.root(), step.forward ? *new_part : *old_part, bindings);
  *old_part = *new_part;
  return instance && before == after;
}

TEST_CASE("explanations replay step by step") {
  std::size_t replayed = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const Sample sample(seed, false);
    std::vector<Rule> rules = sample.rules;
    rules[0] = computed(rules[0], false);
    EGraph graph;
    graph.enable_explanations();
    const std::vector<ClassId> roots = sample.fill(graph);
    saturate(graph, RuleSet(rules), {.limits = {.iterations = 4, .nodes = 200, .matches = 5000}});
    const Explainer explainer(graph);
    for (std::size_t root = 0; root < roots.size(); ++root) {
      ClassId other(graph.id_bound() - 1);
      while (!graph.equal(other, roots[root])) other = ClassId(other.index() - 1);
      const std::vector<Reason> reasons = explainer.reasons(roots[root], other);
      const std::vector<Step> steps = explainer.steps(roots[root], other).value();
      Tree term(sample.terms[root]);
      for (const Step& step : steps) {
        REQUIRE(replays(term, step, sample.rules.at(step.reason)));
        REQUIRE(std::ranges::binary_search(reasons, step.reason));
        term = Tree(step.term);
      }
      REQUIRE((term == Tree(explainer.term(other))));
      replayed += steps.size();
    }
  }
  CHECK(replayed > 500);
}

TEST_CASE("random merges close under congruence as in a naive e-graph") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    EGraph graph;
    Depth& depth = graph.attach<Depth>();
    naive::Graph reference;
    // Towers of the same operators over different leaves, so that one merge starts a long cascade.
    std::vector<std::pair<ClassId, int>> ids;
    for (Op leaf = 10; leaf < 14; ++leaf) {
      Term tower = Term::node(leaf);
      ids.emplace_back(graph.add(tower), reference.add(tower));
      Random shape(seed + (leaf / 13));
      for (int level = 0; level < 30; ++level) {
        std::vector<Term::Index> children(1 + shape.below(3), tower.root());
        for (Term::Index& child : std::span(children).subspan(1)) child = shape.below(tower.size());
        tower.add(static_cast<Op>(shape.below(2)), children);
        ids.emplace_back(graph.add(tower), reference.add(tower));
      }
    }
    for (int round = 0; round < 4; ++round) {
      const auto pick = [&] { return ids[(31 * random.below(4)) + (round < 2 ? 0 : random.below(31))]; };
      const auto a = pick();
      const auto b = pick();
      REQUIRE(graph.merge(a.first, b.first) == reference.merge(a.second, b.second));
      graph.rebuild();
      reference.rebuild();
      REQUIRE(same(graph, reference));
      REQUIRE(at_fixed_point(graph, depth));
    }
  }
}

}  // namespace
}  // namespace tautomer::egraph
