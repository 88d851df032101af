#include "pattern.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "reading.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/rewrite/identities.hpp"
#include "tautomer/support/json.hpp"

namespace tautomer::rewrite {
namespace {

using ir::Size;
using ir::Term;

constexpr std::array<std::string_view, 8> other_operators{"matmul",       "transpose",   "swapaxes", "reshape",
                                                          "broadcast_to", "expand_dims", "concat",   "slice"};
/// Each node's operand is instantiated anew.
constexpr std::size_t max_nodes = 200;

bool has(const auto& names, std::string_view name) { return std::ranges::find(names, name) != names.end(); }
bool is_star(const Size& size) { return size.as_symbol() != nullptr && size.as_symbol()->name().starts_with('*'); }

bool mentions(const Term& term, const std::string& variable) {
  return std::ranges::count(term.nodes, Term::Node(Term::Variable{variable})) > 0;
}

void check_shape(const ir::Shape& shape) {
  if (!shape.empty() && std::any_of(shape.begin() + 1, shape.end(), is_star)) {
    throw Error("its starred axes are not the leading ones");
  }
  if (std::ranges::count(shape, Size(-1)) > 0) throw Error("it leaves a size of a reshape to be inferred");
}

/// `operation` with its axes counted from the end of an operand of this type.
ir::Operation from_the_end(const ir::Operation& operation, const ir::Type& operand) {
  const std::int64_t rank = std::ssize(operand.shape);
  const auto backwards = [](std::int64_t axis, std::int64_t count) { return axis < 0 ? axis : axis - count; };
  if (operation.is("transpose") || operation.is("swapaxes") || has(reductions, operation.name())) {
    const ir::Operation canonical = ir::apply(operation, {&operand, 1}).operation;
    const bool permutes = !has(reductions, operation.name());
    std::vector<Size> axes;
    std::int64_t place = 0;
    for (const std::int64_t axis : canonical.integers(permutes ? "perm" : "axis")) {
      if (!permutes || axis != place++ || !axes.empty()) axes.emplace_back(axis - rank);
    }
    return canonical.with(permutes ? "perm" : "axis", axes);
  }
  if (operation.is("expand_dims")) return operation.with("axis", Size(backwards(operation.integer("axis"), rank + 1)));
  if (operation.is("concat") || operation.is("slice")) {
    return operation.with("axis", Size(backwards(operation.integer("axis"), rank)));
  }
  if (operation.is("reshape") || operation.is("broadcast_to")) check_shape(operation.sizes("shape"));
  return operation;
}

Term portable(const Term& term, const ir::Declarations& shapes) {
  if (term.nodes.size() > max_nodes) throw Error(fmt::format("a side has more than {} parts", max_nodes));
  const std::size_t stars = ir::starred_names(shapes).size();
  Term result = term;
  for (Term::Node& node : result.nodes) {
    auto* call = std::get_if<Term::Call>(&node);
    if (call == nullptr) continue;
    const ir::Operation written = call->operation;
    const std::string& name = written.name();
    if (has(unary_operators, name) || has(binary_operators, name) || written == ir::several_outputs()) continue;
    if (!has(reductions, name) && !has(other_operators, name)) throw Error("the target lacks the operator " + name);
    const Term operand{{term.nodes.begin(), term.nodes.begin() + static_cast<std::ptrdiff_t>(call->operands[0]) + 1}};
    for (std::size_t rank = 0; rank <= (stars > 0 ? 2U : 0U); ++rank) {
      const Instance instance = instantiate({shapes, operand, operand}, std::vector(stars, rank));
      ir::AttributeValues values;
      for (const auto& [star, axes] : instance.stars) values.ranks[star] = rank;
      const ir::Operation counted = from_the_end(bind_attributes(written, values), instance.graph[instance.lhs()].type);
      if (rank > 0 && counted != call->operation) throw Error("the axes of its " + name + " depend on the rank");
      call->operation = counted;
    }
  }
  return result;
}

/// Gives a name to each compound size that a match observes, and solves for the names that none binds.
class SizeFinder {
 public:
  SizeFinder(ExportPattern& pattern, std::vector<std::string> taken) : pattern_(pattern), taken_(std::move(taken)) {}

  Size observe(const Size& size) {
    if (size.is_constant()) return size;
    const ir::Symbol* symbol = size.as_symbol();
    if (symbol != nullptr && symbol->kind() == ir::Symbol::Kind::named && !has(pattern_.stars, symbol->name())) {
      const std::string name = symbol->name().substr(is_star(size) ? 1 : 0);
      if (!has(known_, name)) known_.push_back(name);
      return size;
    }
    std::string name;
    for (int number = 1; name.empty() || has(taken_, name); ++number) name = fmt::format("size{}", number);
    taken_.push_back(name);
    pattern_.guard.push_back({Size::named(name), ir::Comparison::Relation::equal, size});
    if (!ir::provably_at_most(1, size, pattern_.ranges) && !pattern_.ranges.declared.empty())
      pattern_.ranges.declared[name] = {};
    return Size::named(name);
  }

  void solve(const std::vector<std::string>& needed) {
    const ir::Condition equations = pattern_.guard;
    while (std::ranges::any_of(equations, [&](const ir::Comparison& equation) { return derive(equation); })) {
    }
    for (const std::string& name : needed) {
      if (!has(known_, name)) throw Error(fmt::format("a match does not determine the size {}", quote(name)));
    }
  }

 private:
  /// Uses an equation that is linear in its one unknown name. It stays in the guard, which checks the division.
  bool derive(const ir::Comparison& equation) {
    std::vector<std::string> unknown;
    ir::collect_names(equation.right, unknown);
    std::erase_if(unknown, [&](const std::string& name) { return has(known_, name); });
    if (unknown.size() != 1 || has(pattern_.stars, unknown[0])) return false;
    const std::string& name = unknown[0];
    const Size rest = ir::substitute(equation.right, {{name, 0}});
    const Size slope = ir::substitute(equation.right, {{name, 1}}) - rest;
    if (rest + slope * Size::named(name) != equation.right || !ir::provably_at_most(1, slope, {.default_low = 1})) {
      return false;
    }
    pattern_.derived.emplace_back(name, ir::floor_div(equation.left - rest, slope));
    pattern_.guard.push_back({pattern_.ranges.of(name).low, ir::Comparison::Relation::at_most, Size::named(name)});
    known_.push_back(name);
    return true;
  }

  ExportPattern& pattern_;
  std::vector<std::string> taken_;
  std::vector<std::string> known_;
};

}  // namespace

void check_applicable(const Identity& identity) {
  const auto is_variable = [](const Term::Node& node) { return std::holds_alternative<Term::Variable>(node); };
  for (const Term& output : ir::outputs_of(identity.lhs)) {
    if (!std::holds_alternative<Term::Call>(output.nodes.back())) throw Error("its left side has no operator");
  }
  for (const Term::Node& node : identity.rhs.nodes) {
    if (is_variable(node) && std::ranges::count(identity.lhs.nodes, node) == 0) {
      throw Error(fmt::format("its left side lacks the variable {}", quote(std::get<Term::Variable>(node).name)));
    }
  }
}

ExportPattern make_pattern(const Rule& rule) {
  const Identity& identity = rule.identity;
  check_applicable(identity);
  if (!identity.given.empty()) throw Error("the target cannot test a condition on values");
  ExportPattern pattern{.name = rule.name,
                        .lhs = portable(identity.lhs, identity.shapes),
                        .rhs = portable(identity.rhs, identity.shapes),
                        .stars = ir::starred_names(identity.shapes),
                        .ranges = size_ranges(identity)};
  std::vector<std::string> taken = unstarred_size_names(identity.shapes);
  for (const ir::Declaration& variable : identity.shapes) taken.push_back(variable.name);
  SizeFinder solver(pattern, std::move(taken));
  const auto observe = [&](const Size& size) { return solver.observe(size); };
  for (ir::Declaration variable : identity.shapes) {
    if (!mentions(identity.lhs, variable.name)) continue;
    check_shape(variable.shape);
    std::ranges::transform(variable.shape, variable.shape.begin(), observe);
    pattern.shapes.push_back(std::move(variable));
  }
  for (Term::Node& node : pattern.lhs.nodes) {
    if (auto* scalar = std::get_if<Size>(&node)) *scalar = observe(*scalar);
    if (auto* call = std::get_if<Term::Call>(&node)) call->operation = ir::map_sizes(call->operation, observe);
  }

  std::vector<std::string> needed;
  collect_size_names(identity.lhs, needed);
  collect_size_names(identity.rhs, needed);
  collect_size_names(identity.when, needed);
  for (const ir::Declaration& variable : identity.shapes) {
    if (!mentions(identity.lhs, variable.name)) continue;
    for (std::string& name : unstarred_size_names({variable})) needed.push_back(std::move(name));
  }
  solver.solve(needed);
  std::erase_if(pattern.stars, [&](const std::string& star) { return !has(needed, star); });
  pattern.guard.insert(pattern.guard.end(), identity.when.begin(), identity.when.end());
  return pattern;
}

std::string string_literal(std::string_view text) {
  std::string literal = Json(text).dump();
  literal.pop_back();
  return literal;
}

}  // namespace tautomer::rewrite
