#include <array>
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
  for (const auto& [key, id] : reference.nodes()) {
    const auto is_it = [&, &wanted = key](Node node) {
      return node.op == wanted.first &&
             std::ranges::equal(node.children, wanted.second, {}, {}, [&](int child) { return image.at(child); });
    };
    const Nodes nodes =
        reference.subsumed().contains(key) ? graph.subsumed_nodes(image.at(id)) : graph.nodes(image.at(id));
    if (std::ranges::count_if(nodes, is_it) != 1) return false;
  }
  std::set<ClassId> distinct;
  std::size_t listed = 0;
  for (const auto& [id, found] : image) distinct.insert(found);
  for (const ClassId id : graph.classes()) listed += graph.nodes(id).size();
  return distinct.size() == reference.classes().size() && std::ranges::equal(distinct, graph.classes()) &&
         graph.class_count() == distinct.size() &&
         graph.node_count() == reference.nodes().size() - reference.subsumed().size() && listed == graph.node_count();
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

TEST_CASE("rules that subsume agree with a naive e-graph") {
  std::size_t subsumed = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Sample sample(seed, seed % 4 == 0);
    for (Rule& rule : std::span(sample.rules).first(3)) rule.subsumes = !rule.lhs.is_variable(rule.lhs.root());
    EGraph graph;
    if (seed % 7 == 0) graph.enable_explanations();
    sample.fill(graph);
    naive::Graph reference;
    for (const Term& term : sample.terms) reference.add(term);
    bool first = true;
    const auto compare = [&](EGraph&) {
      if (!std::exchange(first, false)) reference.iterate(sample.rules);
      REQUIRE(same(graph, reference));
      return reference.nodes().size() > 60;
    };
    saturate(graph, RuleSet(sample.rules),
             {.limits = {.iterations = 6}, .scheduler = Scheduler::simple, .until = compare});
    subsumed += reference.subsumed().size();
  }
  CHECK(subsumed > 1000);
}

TEST_CASE("egg's scheduler agrees with a naive e-graph that bans rules as egg does") {
  std::size_t bans = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const Sample sample(seed, false);
    const Backoff backoff{2 + (seed % 5), 1 + (seed % 3)};
    EGraph graph;
    sample.fill(graph);
    naive::Graph reference;
    for (const Term& term : sample.terms) reference.add(term);

    std::vector<std::size_t> times_banned(sample.rules.size());
    std::vector<std::size_t> banned_until(sample.rules.size());
    const auto iterate = [&](std::size_t iteration) {
      std::vector<Rule> allowed;
      for (std::size_t rule = 0; rule < sample.rules.size(); ++rule) {
        if (iteration < banned_until[rule]) continue;
        if (reference.count_matches(sample.rules[rule]) <= backoff.applications << times_banned[rule]) {
          allowed.push_back(sample.rules[rule]);
          continue;
        }
        banned_until[rule] = iteration + (backoff.iterations << times_banned[rule]++);
        ++bans;
      }
      const auto before = reference.nodes();
      reference.iterate(allowed);
      std::size_t skipped = unlimited;
      for (const std::size_t until : banned_until)
        skipped = until > iteration ? std::min(skipped, until - iteration) : skipped;
      for (std::size_t& until : banned_until) until -= reference.nodes() == before && until > iteration ? skipped : 0;
    };
    std::size_t calls = 0;
    const auto compare = [&](EGraph&) {
      if (calls++ != 0) iterate(calls - 2);
      REQUIRE(same(graph, reference));
      return graph.node_count() > 80;
    };
    saturate(graph, RuleSet(sample.rules),
             {.limits = {.iterations = 12}, .scheduler = Scheduler::egg, .backoff = backoff, .until = compare});
  }
  CHECK(bans > 500);
}

TEST_CASE("a rule that an own scheduler rests at random misses no match") {
  struct Fickle : RuleScheduler {
    explicit Fickle(std::uint64_t seed) : random(seed) {}
    Quota quota(std::size_t /*iteration*/, std::size_t rule) override {
      if (random.below(3) == 0) return {.applications = 0};
      allowed.push_back(rule);
      return {};
    }
    bool can_stop(std::size_t /*iteration*/) override { return false; }

    Random random;
    std::vector<std::size_t> allowed;
  };
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const Sample sample(seed, false);
    EGraph graph;
    sample.fill(graph);
    naive::Graph reference;
    for (const Term& term : sample.terms) reference.add(term);
    Fickle fickle(seed);
    const auto compare = [&](EGraph&) {
      std::vector<Rule> allowed;
      for (const std::size_t rule : std::exchange(fickle.allowed, {})) allowed.push_back(sample.rules[rule]);
      reference.iterate(allowed);
      REQUIRE(same(graph, reference));
      return graph.node_count() > 80;
    };
    saturate(graph, RuleSet(sample.rules), {.limits = {.iterations = 8}, .until = compare, .own_scheduler = &fickle});
  }
}

TEST_CASE("an e-graph among many idle nodes, and so changed in place, agrees with one that is sorted whole") {
  const auto pad = [](EGraph& graph) {
    for (Op op = 100; op < 4100; ++op) graph.add(op);
    graph.rebuild();
  };
  std::size_t iterations = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Sample sample(seed, seed % 5 == 0);
    std::erase_if(sample.rules, [](const Rule& rule) {
      const auto is_bare = [](const Pattern& side) { return side.is_variable(side.root()); };
      return is_bare(rule.lhs) ||
             (!rule.premises.empty() && is_bare(rule.premises[0].left) && is_bare(rule.premises[0].right));
    });
    if (!sample.rules.empty()) sample.rules.back().subsumes = seed % 2 == 0;
    std::array<EGraph, 2> graphs;
    Depth& depth = graphs[1].attach<Depth>();
    pad(graphs[1]);
    std::array<std::vector<std::pair<std::size_t, std::size_t>>, 2> sizes;
    for (const std::size_t padded : {0U, 1U}) {
      sample.fill(graphs[padded]);
      const auto note = [&](EGraph& graph) {
        sizes[padded].emplace_back(graph.node_count() - (4000 * padded), graph.classes().size() - (4000 * padded));
        return sizes[padded].back().first > 150;
      };
      saturate(graphs[padded], RuleSet(sample.rules),
               {.limits = {.iterations = 14}, .scheduler = Scheduler::simple, .until = note});
    }
    REQUIRE((sizes[0] == sizes[1]));
    if (seed % 2 != 0) REQUIRE(at_fixed_point(graphs[1], depth));
    iterations += sizes[0].size();
  }
  CHECK(iterations > 500);
}

TEST_CASE("small changes to a large e-graph agree with a naive one") {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    EGraph graph;
    naive::Graph reference;
    std::map<int, ClassId> ids;
    const auto add = [&](int depth) {
      const Term term = naive::random_term(random, depth);
      const std::vector<int> added = reference.add_nodes(term, {});
      std::vector<ClassId> own;
      for (Term::Index node = 0; node < term.size(); ++node) {
        std::vector<ClassId> children;
        for (const Term::Index child : term.children(node)) children.push_back(own[child]);
        ids[added[node]] = own.emplace_back(graph.add(term.op(node), children));
      }
      return added.back();
    };
    while (reference.nodes().size() < 1200) add(4);
    for (int round = 0; round < 60; ++round) {
      const auto [key, id] =
          *std::next(reference.nodes().begin(), static_cast<int>(random.below(reference.nodes().size())));
      std::vector<ClassId> children;
      for (const int child : key.second) children.push_back(ids.at(child));
      if (round % 3 == 0) {
        graph.subsume({key.first, children});
        reference.subsume(key);
      }
      const int other = add(round % 10 == 9 ? 1 : 2);
      graph.merge(ids.at(id), ids.at(other));
      reference.merge(id, other);
      graph.rebuild();
      reference.rebuild();
      if (round % 12 == 11) REQUIRE(same(graph, reference));
    }
  }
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
