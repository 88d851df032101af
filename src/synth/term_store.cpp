#include "term_store.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>
#include <tuple>

#include "tautomer/extract/extract.hpp"
#include "tautomer/rewrite/identities.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::synth {
namespace {

/// A leaf's operator is its number, and a production's comes after any leaf's.
constexpr egraph::Op first_move_op = 64;

egraph::Op op_of(const Node& node) { return first_move_op + node.production.index(); }

}  // namespace

TermStore::TermStore(const Workload& workload)
    : workload_(workload),
      grammar_(workload),
      constants_(workload.constants.begin(), workload.constants.end()),
      levels_(1) {
  for (const ir::Declaration& variable : workload.variables) {
    Values values;
    for (std::size_t trial = 0; trial < fingerprint_trials; ++trial) {
      const std::size_t count = ir::element_count(ir::evaluate(variable.shape, grammar_.sizes(trial)));
      values[trial] = random_samples(count, mix(trial, classes_.size()), grammar_.precision(), variable.element,
                                     rewrite::given_signs(workload.given, variable.name));
    }
    add_leaf({variable.element, variable.shape}, std::move(values), true);
  }
  std::ranges::copy(workload.fractions, std::back_inserter(constants_));
  for (const double number : constants_) {
    Values values;
    values.fill({constant_sample(number)});
    add_leaf({ir::ElementType::f64}, std::move(values), false);
  }
  graph_.rebuild();
}

void TermStore::add_leaf(const ir::Type& type, Values values, bool is_variable) {
  const ClassId id = graph_.add(static_cast<egraph::Op>(classes_.size()));
  assert(id.index() == leaf_values_.size());
  const Node leaf{.operands = {id}};
  const TypeId type_id = grammar_.intern(type);
  add_class(id, {.type = type_id, .has_variable = is_variable, .has_constant = !is_variable, .best = leaf});
  problem_.add_node(id.index(), 0);
  problem_nodes_.push_back(leaf);

  std::uint64_t hash = type_id.index();
  for (const Samples& samples : values) hash = mix(hash, fingerprint(samples, grammar_.precision()));
  by_fingerprint_.emplace(hash, id);
  leaf_values_.push_back(std::move(values));
}

ClassId TermStore::add_class(ClassId id, Class entry) {
  positions_.resize(graph_.id_bound());
  positions_[id.index()] = problem_.add_class();
  classes_.push_back(std::move(entry));
  levels_.back().push_back(id);
  return id;
}

ClassId TermStore::lookup(const Node& node) const {
  return graph_.lookup(op_of(node), node.children()).value_or(ClassId());
}

ClassId TermStore::with_fingerprint(std::uint64_t fingerprint) const {
  const auto entry = by_fingerprint_.find(fingerprint);
  return entry == by_fingerprint_.end() ? ClassId() : entry->second;
}

ClassId TermStore::constant(double value) const {
  const auto found = std::ranges::find(constants_, value);
  return found == constants_.end()
             ? ClassId()
             : ClassId(workload_.variables.size() + static_cast<std::size_t>(found - constants_.begin()));
}

ir::Term::Node TermStore::leaf(ClassId id) const {
  if (id.index() < workload_.variables.size()) return ir::Term::Variable{workload_.variables[id.index()].name};
  const std::size_t position = id.index() - workload_.variables.size();
  if (position < workload_.constants.size()) return ir::Size(workload_.constants[position]);
  return constants_[position];
}

std::vector<Node> TermStore::nodes(ClassId id) const {
  std::vector<Node> all;
  for (const egraph::Node node : graph_.nodes(id)) {
    if (node.op < first_move_op) continue;
    std::ranges::copy(node.children, all.emplace_back(Node{ProductionId(node.op - first_move_op)}).operands.begin());
  }
  return all;
}

double TermStore::cost(const Node& node) const {
  double total = node.production.valid() ? grammar_[node.production].cost : 0;
  for (const ClassId child : node.children()) total += (*this)[child].cost;
  return total;
}

void TermStore::add_level(std::vector<Candidate> candidates) {
  std::ranges::sort(candidates, {}, [](const Candidate& one) { return std::tie(one.split, one.node); });
  const auto level = static_cast<std::uint32_t>(levels_.size());
  levels_.emplace_back();
  for (const auto& [fingerprint, node, split, group] : candidates) {
    const ClassId id = graph_.add(op_of(node), node.children());
    const std::uint64_t key = split == 0 ? fingerprint : mix(mix(fingerprint, level), split);
    const auto [entry, is_new] = by_fingerprint_.try_emplace(key, id);
    const ClassId home = entry->second;
    if (is_new) {
      add_class(id, {.type = grammar_[node.production].result, .level = level});
    } else {
      graph_.merge(home, id);
    }
    const std::uint32_t position = positions_[home.index()];
    if (classes_[position].level != level) continue;
    classes_[position].smallest.push_back(node);
    std::vector<extract::ClassIndex> children;
    for (const ClassId child : node.children()) children.push_back(positions_[child.index()]);
    problem_.add_node(position, grammar_[node.production].cost, children);
    problem_nodes_.push_back(node);
  }
  graph_.rebuild();
  extract_best();
}

void TermStore::extract_best() {
  const extract::Trees trees = extract::cheapest_trees(problem_);
  for (const ClassId id : levels_.back()) {
    const std::uint32_t position = positions_[id.index()];
    Class& entry = classes_[position];
    entry.best = problem_nodes_[trees.choice[position]];
    entry.cost = trees.cost[position];
    entry.has_subject = grammar_[entry.best.production].is_subject;
    for (const ClassId child : entry.best.children()) {
      entry.has_variable |= (*this)[child].has_variable;
      entry.has_constant |= (*this)[child].has_constant;
      entry.has_subject |= (*this)[child].has_subject;
    }
  }
}

ir::Term TermStore::term(const Node& root) const {
  ir::Term term;
  std::map<Node, std::size_t> positions;
  // The depth is at most `max_term_ops`.
  const auto add = [&](const auto& self, const Node& node) -> std::size_t {
    if (const auto entry = positions.find(node); entry != positions.end()) return entry->second;

    if (node.production.valid()) {
      std::vector<std::size_t> operands;
      for (const ClassId child : node.children()) operands.push_back(self(self, (*this)[child].best));
      term.nodes.emplace_back(ir::Term::Call{grammar_[node.production].operation, std::move(operands)});
    } else {
      term.nodes.push_back(leaf(node.operands[0]));
    }
    return positions[node] = term.nodes.size() - 1;
  };
  add(add, root);
  return term;
}

rewrite::Identity TermStore::identity(const Node& left, const Node& right) const {
  return {.shapes = workload_.variables, .lhs = term(left), .rhs = term(right), .given = workload_.given};
}

}  // namespace tautomer::synth
