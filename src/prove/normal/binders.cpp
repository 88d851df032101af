#include "binders.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

namespace tautomer::prove {
namespace {

using ir::Size;

/// Bound variables are named by the height of their binder and their place in it, with tags below 0.
constexpr std::int64_t max_bound_variables = 64;
/// Beyond this many orders of the variables, a binder's form may depend on how it was reached.
constexpr int max_orders = 120;

/// Every sum within `formula` that depends on `variables`, and each of those that stands outside a sum. A position may
/// be a value too, so this is more than the indices of elements.
Formulas indices_in(const Algebra& algebra, Formula formula, const Formulas& variables) {
  Formulas indices{formula};
  boost::unordered_flat_set<Formula> seen;
  for (Formulas work{formula}; !work.empty();) {
    const Node& node = algebra[work.back()];
    work.pop_back();
    for (const Part& part : node.parts) {
      if (!algebra.depends_on(part.formula, variables)) continue;
      const Kind kind = algebra[part.formula].kind;
      if (node.kind != Kind::sum && (kind == Kind::sum || kind == Kind::variable)) indices.push_back(part.formula);
      if (seen.insert(part.formula).second) work.push_back(part.formula);
    }
  }
  return indices;
}

/// Joins two variables that occur only as `n*i + j`, with `j` below `n`, into one. False if there are none.
bool join_variables(Algebra& algebra, Formulas& variables, Formula& body) {
  if (variables.size() < 2) return false;
  const Formulas indices = indices_in(algebra, body, variables);
  for (Formula& outer : variables) {
    for (const Formula inner : variables) {
      const Size& extent = algebra[inner].size;
      const auto fits = [&](Formula index) {
        return algebra.coefficient(index, outer) == algebra.coefficient(index, inner) * extent;
      };
      if (outer == inner || !std::ranges::all_of(indices, fits)) continue;
      const Formula joined = algebra.fresh_variable(algebra[outer].size * extent);
      body = replace(algebra, body, {{outer, Algebra::zero()}, {inner, joined}});
      outer = joined;
      variables.erase(std::ranges::find(variables, inner));
      return true;
    }
  }
  return false;
}

/// Steps through the orders of `variables` that keep them sorted by extent. False after the last.
bool next_order(const Algebra& algebra, Formulas& variables) {
  for (auto first = variables.begin(); first != variables.end();) {
    const auto end = std::find_if(first, variables.end(),
                                  [&](Formula other) { return algebra[other].size != algebra[*first].size; });
    if (std::next_permutation(first, end)) return true;
    first = end;
  }
  return false;
}

}  // namespace

Formula bind(Algebra& algebra, Kind kind, Formulas variables, Formula body) {
  while (join_variables(algebra, variables, body)) {
  }
  if (std::ssize(variables) > max_bound_variables) throw GiveUp();
  std::sort(variables.begin(), variables.end(), [&](Formula a, Formula b) {
    return algebra[a].size == algebra[b].size ? a < b : ir::SizeOrder()(algebra[a].size, algebra[b].size);
  });
  std::int64_t height = algebra[body].height + 1;
  const auto captures = [&](Formula free) { return -algebra[free].tag / max_bound_variables == height; };
  while (std::ranges::any_of(algebra[body].free, captures)) ++height;

  Formulas parts{Formula()};
  for (const Formula variable : variables) {
    const std::int64_t name = height * max_bound_variables + std::ssize(parts) - 1;
    parts.push_back(algebra.atom(Kind::variable, std::span<const Formula>(), -name, algebra[variable].size));
  }
  int orders = 0;
  do {
    Replacements names;
    for (std::size_t i = 0; i < variables.size(); ++i) names.emplace_back(variables[i], parts[i + 1]);
    parts[0] = std::min(parts[0], replace(algebra, body, names));
  } while (++orders < max_orders && next_order(algebra, variables));
  return algebra.atom(kind, span_of(parts));
}

Formulas used(const Algebra& algebra, const Formulas& variables, Formula formula) {
  Formulas result;
  for (const Formula variable : variables) {
    if (algebra.depends_on(formula, {variable})) result.push_back(variable);
  }
  return result;
}

Size repeats(const Algebra& algebra, const Formulas& variables, Formula formula) {
  Size count = 1;
  for (const Formula variable : variables) {
    if (!algebra.depends_on(formula, {variable})) count *= algebra[variable].size;
  }
  return count;
}

Few<Parts> connected(const Algebra& algebra, const Formulas& variables, const Parts& parts) {
  Few<Parts> groups(1);
  for (const Part& part : parts) {
    const Formulas own = used(algebra, variables, part.formula);
    if (own.empty()) {
      groups[0].push_back(part);
      continue;
    }
    Parts joined{part};
    for (auto group = groups.end() - 1; group != groups.begin(); --group) {
      if (std::ranges::none_of(*group, [&](const Part& other) { return algebra.depends_on(other.formula, own); })) {
        continue;
      }
      joined.insert(joined.end(), group->begin(), group->end());
      group = groups.erase(group);
    }
    groups.push_back(std::move(joined));
  }
  return groups;
}

Formula open(Algebra& algebra, Formula binder, Formulas& variables) {
  const Parts& parts = algebra[binder].parts;
  Replacements names;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    variables.push_back(algebra.fresh_variable(algebra[parts[i].formula].size));
    names.emplace_back(parts[i].formula, variables.back());
  }
  return replace(algebra, parts[0].formula, names);
}

}  // namespace tautomer::prove
