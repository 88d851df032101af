#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "tautomer/egraph/rule.hpp"
#include "tautomer/support/random.hpp"

// A reference e-graph that is too simple to be wrong, and random input for it.
namespace tautomer::egraph::naive {

using Bindings = std::map<Variable, int>;

class Graph {
 public:
  using Key = std::pair<Op, std::vector<int>>;

  const std::map<Key, int>& nodes() const { return nodes_; }
  std::vector<int> classes() const {
    std::vector<int> roots;
    for (int id = 0; id < std::ssize(parents_); ++id) {
      if (find(id) == id) roots.push_back(id);
    }
    return roots;
  }

  int find(int id) const { return parents_[id] == id ? id : find(parents_[id]); }
  bool merge(int a, int b) {
    const auto [kept, lost] = std::minmax({find(a), find(b)});
    parents_[lost] = kept;
    return kept != lost;
  }

  const std::set<Key>& subsumed() const { return subsumed_; }
  /// These two take a node of a rebuilt graph.
  void subsume(const Key& key) { subsumed_.insert(key); }
  void remove(const Key& key) {
    subsumed_.erase(key);
    nodes_.erase(key);
  }

  std::size_t count_matches(const Rule& rule) const {
    std::size_t count = 0;
    for (const int root : classes()) count += matches(rule, root).size();
    return count;
  }

  int add(const Term& term, const Bindings& bindings = {}) { return add_nodes(term, bindings).back(); }
  std::vector<int> add_nodes(const Term& term, const Bindings& bindings) {
    std::vector<int> ids;
    for (Term::Index node = 0; node < term.size(); ++node) {
      Key key{term.op(node), {}};
      for (const Term::Index child : term.children(node)) key.second.push_back(find(ids[child]));
      ids.push_back(term.is_variable(node) ? bindings.at(term.op(node)) : add(key));
    }
    return ids;
  }

  void rebuild() {
    for (bool changed = true; changed;) {
      changed = false;
      for (const auto& [key, id] : std::exchange(nodes_, {})) {
        Key renamed = key;
        for (int& child : renamed.second) child = find(child);
        changed |= merge(nodes_.try_emplace(renamed, find(id)).first->second, id);
      }
    }
    for (Key key : std::exchange(subsumed_, {})) {
      for (int& child : key.second) child = find(child);
      subsumed_.insert(key);
    }
  }

  /// Finds all matches, applies them, and rebuilds.
  void iterate(std::span<const Rule> rules) {
    const Graph before = *this;
    for (const Rule& rule : rules) {
      for (const int root : before.classes()) {
        for (const Bindings& bindings : before.matches(rule, root)) {
          if (!rule.rhs.empty()) merge(root, add(rule.rhs, bindings));
          for (const auto& [left, right] : rule.conclusions) merge(add(left, bindings), add(right, bindings));
          if (rule.subsumes) subsumed_.insert(key_of(rule.lhs, bindings));
        }
      }
    }
    rebuild();
  }

 private:
  Key key_of(const Pattern& pattern, const Bindings& bindings) {
    Key key{pattern.op(pattern.root()), {}};
    const std::vector<int> ids = add_nodes(pattern, bindings);
    for (const Term::Index child : pattern.children(pattern.root())) key.second.push_back(ids[child]);
    return key;
  }

  int add(const Key& key) {
    const auto [entry, is_new] = nodes_.try_emplace(key, static_cast<int>(parents_.size()));
    if (is_new) parents_.push_back(entry->second);
    return entry->second;
  }

  std::vector<Bindings> matches(const Rule& rule, int root) const {
    std::vector<Bindings> found = match(rule.lhs, rule.lhs.root(), root, {{}});
    for (const auto& [left, right] : rule.premises) {
      std::vector<Bindings> longer;
      for (const int id : classes()) {
        for (Bindings& bindings : match(right, right.root(), id, match(left, left.root(), id, found))) {
          longer.push_back(std::move(bindings));
        }
      }
      found = std::move(longer);
    }
    return found;
  }

  /// Every extension of `known` under which the pattern's node lies in class `id`.
  std::vector<Bindings> match(const Pattern& pattern, Term::Index node, int id,
                              const std::vector<Bindings>& known) const {
    std::vector<Bindings> found;
    if (known.empty()) return found;
    if (pattern.is_variable(node)) {
      for (Bindings bindings : known) {
        if (bindings.try_emplace(pattern.op(node), id).first->second == id) found.push_back(bindings);
      }
      return found;
    }
    const auto children = pattern.children(node);
    for (auto at = nodes_.lower_bound({pattern.op(node), {}}); at != nodes_.end(); ++at) {
      const auto& [op, ids] = at->first;
      if (op != pattern.op(node)) break;
      if (at->second != id || ids.size() != children.size() || subsumed_.contains(at->first)) continue;
      std::vector<Bindings> partial = known;
      for (std::size_t i = 0; i < ids.size(); ++i) partial = match(pattern, children[i], ids[i], partial);
      found.insert(found.end(), partial.begin(), partial.end());
    }
    return found;
  }

  std::map<Key, int> nodes_;
  std::set<Key> subsumed_;
  std::vector<int> parents_;
};

/// Operators 0 and 1 take 0 to 3 children; 2 to 5 are leaves. A leaf is one of `variables` if `variable_odds` in 4 say
/// so.
inline Term random_term(Random& random, int depth, std::span<const Variable> variables = {},
                        std::uint64_t variable_odds = 3) {
  if (depth == 0) {
    if (!variables.empty() && random.below(4) < variable_odds) {
      return Term::variable(variables[random.below(variables.size())]);
    }
    return Term::node(static_cast<Op>(random.below(6)));
  }
  std::vector<Term> children(random.below(2) == 0 ? 2 : 1 + random.below(3));
  for (Term& child : children) {
    child = random_term(random, random.below(3) == 0 ? 0 : depth - 1, variables, variable_odds);
  }
  return Term::node(static_cast<Op>(random.below(2)), children);
}

inline Rule random_rule(Random& random, bool multi_pattern) {
  std::vector<Variable> bound;
  const auto matched_side = [&](int depth) {
    const Pattern pattern = random_term(random, depth, std::vector<Variable>{0, 1, 2}, 4 - random.below(2));
    for (Term::Index node = 0; node < pattern.size(); ++node) {
      if (pattern.is_variable(node)) bound.push_back(pattern.op(node));
    }
    return pattern;
  };
  const auto built_side = [&] { return random_term(random, random.below(8) == 0 ? 0 : 1 + random.below(2), bound); };
  Rule rule{.name = "random", .lhs = matched_side(random.below(20) == 0 ? 0 : 1 + random.below(2))};
  if (multi_pattern) {
    rule.premises.push_back({matched_side(static_cast<int>(random.below(2))), matched_side(1)});
    rule.conclusions.push_back({built_side(), built_side()});
  }
  rule.rhs = built_side();
  return rule;
}

}  // namespace tautomer::egraph::naive
