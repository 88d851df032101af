// Turns the matched sides of a rule into a conjunctive query, and orders its atoms.
#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "class_sets.hpp"
#include "program.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::egraph {
namespace {

/// A class that the search has to find. Premises unify these as merges do classes.
using Unknown = ClassId;

/// One operator of a pattern. Its fields are its class and then its children.
struct Atom {
  Op op;
  std::uint32_t arity;
  std::vector<Unknown> fields;
};

class QueryPlanner {
 public:
  explicit QueryPlanner(const Rule& rule) : rule_(rule), root_(flatten(rule.lhs)) {
    for (const Equation& premise : rule.premises) {
      const Unknown left = flatten(premise.left);
      const Unknown right = flatten(premise.right);
      unknowns_.unite(left, right);
    }
    unknowns_.flatten();
    registers_.resize(unknowns_.size());
  }

  QueryPlan plan(std::span<const Variable> known) {
    for (const Variable variable : known) register_of(variables_[variable]) = next_register_++;
    while (!atoms_.empty()) {
      const auto best = std::ranges::max_element(atoms_, {}, [&](const Atom& atom) { return promise(atom); });
      scan(*best);
      atoms_.erase(best);
    }
    plan_.yield.push_back(bind(root_));
    for (const Unknown variable : variables_) {
      plan_.yield.push_back(bind(variable.valid() ? variable : root_));
      plan_.bound.push_back(variable.valid());
    }
    return std::move(plan_);
  }

 private:
  /// Appends the pattern's atoms, parents first, and returns its root.
  Unknown flatten(const Pattern& pattern) {
    if (pattern.empty()) refuse(rule_, "a side to match is empty");
    size_ += pattern.size();
    if (size_ > max_pattern_size) refuse(rule_, fmt::format("it matches more than {} nodes", max_pattern_size));
    const std::vector<bool> used = reachable(pattern);
    const auto first_atom = static_cast<std::ptrdiff_t>(atoms_.size());
    std::vector<Unknown> unknowns(pattern.size());
    for (Term::Index node = 0; node < pattern.size(); ++node) {
      if (!used[node]) continue;
      unknowns[node] = pattern.is_variable(node) ? unknown_of(pattern.op(node)) : unknowns_.add();
      if (pattern.is_variable(node)) continue;
      Atom atom{pattern.op(node), static_cast<std::uint32_t>(pattern.children(node).size()), {unknowns[node]}};
      for (const Term::Index child : pattern.children(node)) atom.fields.push_back(unknowns[child]);
      atoms_.push_back(std::move(atom));
    }
    std::reverse(atoms_.begin() + first_atom, atoms_.end());
    return unknowns.back();
  }

  Unknown unknown_of(Variable variable) {
    if (variable >= max_pattern_size) refuse(rule_, fmt::format("variable {} has too high a number", variable));
    if (variable >= variables_.size()) variables_.resize(variable + 1);
    if (!variables_[variable].valid()) variables_[variable] = unknowns_.add();
    return variables_[variable];
  }

  std::optional<Register>& register_of(Unknown unknown) { return registers_[unknowns_.parent(unknown).index()]; }

  /// Higher for an atom that fewer rows are likely to fit.
  int promise(const Atom& atom) {
    const auto is_known = [&](Unknown unknown) { return register_of(unknown).has_value(); };
    if (plan_.scans.empty()) return 0;
    const auto known_children = std::count_if(atom.fields.begin() + 1, atom.fields.end(), is_known);
    if (!is_known(atom.fields[0])) return known_children > 0 ? 1 : 0;
    if (known_children == atom.arity) return 4;
    return known_children > 0 ? 3 : 2;
  }

  void scan(const Atom& atom) {
    Scan scan{.source = plan_.scans.empty() ? RowSource::share : RowSource::everywhere,
              .op = atom.op,
              .arity = atom.arity,
              .out = next_register_};
    for (std::uint32_t field = 0; field < atom.fields.size(); ++field, ++next_register_) {
      std::optional<Register>& held = register_of(atom.fields[field]);
      if (!held) {
        held = next_register_;
        continue;
      }
      if (scan.source == RowSource::everywhere && *held < scan.out) {
        scan.source = field == 0 ? RowSource::members : RowSource::uses;
        scan.from = *held;
      }
      if (field != 0) scan.checks.push_back({field, *held});
    }
    plan_.scans.push_back(std::move(scan));
  }

  /// A variable that no operator constrains ranges over all classes.
  Register bind(Unknown unknown) {
    if (!register_of(unknown)) scan({0, Scan::any_class, {unknown}});
    return *register_of(unknown);
  }

  const Rule& rule_;
  std::size_t size_ = 0;
  ClassSets unknowns_;
  std::vector<Unknown> variables_;
  std::vector<Atom> atoms_;
  Unknown root_;
  std::vector<std::optional<Register>> registers_;
  Register next_register_ = 0;
  QueryPlan plan_;
};

}  // namespace

QueryPlan plan_search(const Rule& rule, std::span<const Variable> known) { return QueryPlanner(rule).plan(known); }

std::vector<bool> reachable(const Pattern& pattern) {
  std::vector<bool> used(pattern.size());
  used.back() = true;
  for (Term::Index node = pattern.root(); node > 0; --node) {
    if (!used[node]) continue;
    for (const Term::Index child : pattern.children(node)) used[child] = true;
  }
  return used;
}

void refuse(const Rule& rule, std::string_view cause) { throw Error("rule " + quote(rule.name), cause); }

}  // namespace tautomer::egraph
