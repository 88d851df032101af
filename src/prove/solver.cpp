#include "solver.hpp"

#include <fmt/core.h>
#include <z3++.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "enclosure.hpp"
#include "refute.hpp"
#include "tautomer/eval/scalar_kernels.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::prove {
namespace {

using ir::Function;

/// In Z3's own units of work, which do not depend on the machine: for one query, and for all of an identity's.
constexpr unsigned query_budget = 1'000'000;
constexpr double identity_budget = 20'000'000;
/// Z3 does not count all of its work on huge numbers. No query within its budget should come near this.
constexpr unsigned backstop_milliseconds = 8000;
/// Sizes at which evaluating the sides takes more operations than this are not put to the solver.
constexpr double most_solver_work = 4000;

/// With products multiplied out, so that equal polynomials are equal terms.
z3::expr expanded(const z3::expr& term) {
  z3::params settings(term.ctx());
  settings.set("som", true);
  settings.set("sort_sums", true);
  return term.simplify(settings);
}

/// An `eval::Arithmetic` of Z3's real terms. Booleans are 0 and 1.
class SolverArithmetic {
 public:
  struct Number {
    z3::expr value;
    z3::expr defined;
  };

  explicit SolverArithmetic(z3::context& context) : context_(context), facts_(context) {}

  /// What is known of the unknowns that stand for functions such as `exp`.
  const z3::expr_vector& facts() const { return facts_; }

  void assume(const z3::expr& difference, const ir::Signs& signs) {
    if (signs.nonnegative) facts_.push_back(difference >= 0);
    if (signs.nonpositive) facts_.push_back(difference <= 0);
    if (signs.nonzero) facts_.push_back(difference != 0);
  }

  Number unknown_truth() { return truth(unknown().value > 0); }
  Number unknown() { return total(context_.real_const(fmt::format("x{}", unknown_count_++).c_str())); }
  Number integer(std::int64_t value) { return total(context_.real_val(value)); }
  Number number(double value) {
    if (!std::isfinite(value)) throw Error("a constant is not finite");
    const Decimal decimal = shortest_decimal(value);
    const std::string zeros(static_cast<std::size_t>(std::abs(decimal.exponent)), '0');
    return total(
        context_.real_val(fmt::format("{}{}{}", decimal.digits, decimal.exponent < 0 ? "/1" : "", zeros).c_str()));
  }

  Number apply(Function function, const Number& a, const Number& b, const Number& c) {
    if (function == Function::select) {
      const z3::expr first = a.value != 0;
      return {z3::ite(first, b.value, c.value), both(a.defined, z3::ite(first, b.defined, c.defined).simplify())};
    }
    Number result = of_defined(function, a.value, b.value);
    result.defined = both(result.defined, both(a.defined, b.defined));
    return result;
  }

  Number cast(const Number& x, ir::ElementType from, ir::ElementType to) {
    if (from == to || from == ir::ElementType::boolean || to == ir::ElementType::f64) return x;
    if (to == ir::ElementType::boolean) return {truth(x.value != 0).value, x.defined};
    throw Error("the solver does not model rounding");
  }

  static std::int64_t index(const Number& x) {
    std::int64_t value = 0;
    if (!x.value.simplify().is_numeral_i64(value)) throw Error("the solver does not model computed indices");
    return value;
  }

 private:
  static z3::expr both(const z3::expr& a, const z3::expr& b) {
    if (a.is_true() || b.is_true()) return a.is_true() ? b : a;
    return a && b;
  }
  Number total(const z3::expr& value) { return {value, context_.bool_val(true)}; }
  Number truth(const z3::expr& condition) { return total(z3::ite(condition, integer(1).value, integer(0).value)); }

  Number of_defined(Function function, const z3::expr& a, const z3::expr& b) {
    switch (function) {
      case Function::add: return total(a + b);
      case Function::sub: return total(a - b);
      case Function::mul: return total(a * b);
      case Function::div: return {a / b, (b != 0).simplify()};
      case Function::maximum: return total(z3::ite(a >= b, a, b));
      case Function::minimum: return total(z3::ite(a <= b, a, b));
      case Function::equal: return truth(a == b);
      case Function::less: return truth(a < b);
      case Function::neg: return total(-a);
      case Function::abs: return total(z3::ite(a >= 0, a, -a));
      case Function::remainder: throw Error("the solver does not model remainders");
      case Function::pow: return power(a, b);
      case Function::log: return {application(function, a), a > 0};
      case Function::sqrt: return {application(function, a), a >= 0};
      default: return total(application(function, a));
    }
  }

  Number power(const z3::expr& base, const z3::expr& exponent) {
    int whole = 0;
    if (!exponent.simplify().is_numeral_i(whole) || whole < -16 || whole > 16) {
      throw Error("the solver models only small whole powers");
    }
    z3::expr result = integer(1).value;
    for (int i = 0; i < std::abs(whole); ++i) result = result * base;
    return whole < 0 ? Number{1 / result, base != 0} : total(result);
  }

  /// An unknown for each function and argument, which keeps the problem within polynomial arithmetic.
  z3::expr application(Function function, const z3::expr& operand) {
    const z3::expr argument = expanded(operand);
    const auto [entry, is_new] = applications_.try_emplace({function, argument.id()}, argument, unknown().value);
    const z3::expr& result = entry->second.second;
    if (is_new && function == Function::exp) facts_.push_back(result > 0);
    if (is_new && function == Function::sqrt)
      facts_.push_back(result >= 0 && (argument < 0 || result * result == argument));
    return result;
  }

  z3::context& context_;
  z3::expr_vector facts_;
  /// The argument is kept, so that its id is not given to another term.
  std::map<std::pair<Function, unsigned>, std::pair<z3::expr, z3::expr>> applications_;
  std::size_t unknown_count_ = 0;
};

using SolverKernels = eval::ScalarKernels<SolverArithmetic>;

class BoundedSolver {
 public:
  explicit BoundedSolver(const Stop& stop) : stop_(stop) {}

  /// Empty if the sides agree at `sizes`. Throws `Error` if that cannot be decided.
  std::optional<Counterexample> solve(const Claim& claim, const ir::SizeValues& sizes) {
    SolverArithmetic arithmetic(context_);
    std::vector<SolverKernels::Buffer> variables;
    for (const ir::Step& variable : claim.variables()) {
      std::vector<SolverArithmetic::Number> elements;
      const std::size_t count = ir::element_count(ir::evaluate(variable.type.shape, sizes));
      for (std::size_t i = 0; i < count; ++i)
        elements.push_back(variable.type.element == ir::ElementType::boolean ? arithmetic.unknown_truth()
                                                                             : arithmetic.unknown());
      variables.push_back(SolverKernels::buffer(std::move(elements)));
    }
    for (const auto& [variable, signs, bound] : claim.given) {
      const auto* other = std::get_if<std::size_t>(&bound);
      for (std::size_t i = 0; i < variables[variable]->size(); ++i) {
        const z3::expr limit = other != nullptr ? (*variables[*other])[i % variables[*other]->size()].value
                                                : arithmetic.number(std::get<double>(bound)).value;
        arithmetic.assume((*variables[variable])[i].value - limit, signs);
      }
    }
    SolverKernels kernels(arithmetic);
    eval::Interpreter interpreter(kernels, sizes);
    const SolverKernels::Buffer left = interpreter.run(claim.lhs, variables).buffer;
    const SolverKernels::Buffer right = interpreter.run(claim.rhs, variables).buffer;
    for (std::size_t i = 0; i < left->size(); ++i) {
      const auto& [x, x_defined] = (*left)[i];
      const auto& [y, y_defined] = (*right)[i];
      const std::optional<z3::model> model =
          satisfy(x_defined != y_defined || (x_defined && x != y), arithmetic.facts());
      if (!model) continue;
      // The model may rest on a function's unknown values, or on irrational inputs: only evaluation refutes.
      std::optional<Counterexample> found = try_inputs(claim, sizes, inputs_of(*model, variables)).counterexample;
      if (!found) throw Error("the solver found a difference that evaluation does not confirm");
      return found;
    }
    return std::nullopt;
  }

 private:
  /// Tries the linear engine, which is quick on case splits, then the one that is complete for polynomials.
  std::optional<z3::model> satisfy(const z3::expr& goal, const z3::expr_vector& facts) {
    if (stop_.requested()) throw Error("the proof was stopped");
    const z3::expr simplified = expanded(goal);
    if (simplified.is_false()) return std::nullopt;
    for (const bool complete : {false, true}) {
      if (spent_ > identity_budget) break;
      z3::solver solver =
          complete ? z3::tactic(context_, "qfnra-nlsat").mk_solver() : z3::solver(context_, z3::solver::simple());
      z3::params limit(context_);
      limit.set("rlimit", complete ? query_budget : query_budget / 8);
      limit.set("ctrl_c", false);  // Its handler would be global, and would keep Ctrl-C from the program.
      limit.set("timeout", backstop_milliseconds);
      if (!complete) {
        limit.set("arith.solver", 2U);  // The default one does not heed the next setting.
        limit.set("arith.nl", false);
      }
      solver.set(limit);
      solver.add(simplified && z3::mk_and(facts));
      const z3::check_result result = solver.check();
      note_work(solver.statistics());
      if (result == z3::unsat) return std::nullopt;
      if (result == z3::sat) return solver.get_model();
    }
    throw Error("the solver used up its budget");
  }

  void note_work(const z3::stats& statistics) {
    for (unsigned i = 0; i < statistics.size(); ++i) {
      if (statistics.key(i) != "rlimit count") continue;
      spent_ = statistics.is_uint(i) ? statistics.uint_value(i) : statistics.double_value(i);
    }
  }

  static Inputs inputs_of(const z3::model& model, std::span<const SolverKernels::Buffer> variables) {
    Inputs inputs;
    for (const SolverKernels::Buffer& variable : variables) {
      std::vector<double>& values = inputs.emplace_back();
      for (const SolverArithmetic::Number& element : *variable) {
        values.push_back(std::strtod(model.eval(element.value, true).get_decimal_string(30).c_str(), nullptr));
      }
    }
    return inputs;
  }

  const Stop& stop_;
  z3::context context_;
  double spent_ = 0;
};

/// A grid of small sizes, and two samples beyond it that the solver can afford.
std::vector<ir::SizeValues> solver_sizes(const Claim& claim, std::int64_t most) {
  std::vector<ir::SizeValues> chosen = size_grid(claim, most);
  const std::size_t wanted = chosen.size() + 2;
  for (const ir::SizeValues& sizes : size_samples(claim)) {
    const auto is_long = [&](const auto& entry) { return entry.second > most; };
    const auto is_unit = [&](const auto& entry) { return entry.second == 1; };
    const bool is_typical =
        std::ranges::any_of(sizes, is_long) && (chosen.empty() || std::ranges::none_of(sizes, is_unit));
    if (chosen.size() < wanted && is_typical && evaluation_work(claim, sizes) <= most_solver_work) {
      chosen.push_back(sizes);
    }
  }
  return chosen;
}

}  // namespace

Verdict solve_bounded(std::span<const Claim> claims, const Stop& stop) {
  std::int64_t most = 3;
  for (const Claim& claim : claims) most = std::min(most, grid_within(claim, 32));
  BoundedSolver solver(stop);
  std::size_t solved = 0;
  try {
    for (const Claim& claim : claims) {
      const auto is_index = [](const ir::Step& variable) { return is_integer(variable.type.element); };
      if (std::ranges::any_of(claim.variables(), is_index)) throw Error("the solver does not model computed indices");
      if (uses_integer_arithmetic(claim)) throw Error("the prover does not model integer arithmetic");
      for (const ir::SizeValues& sizes : solver_sizes(claim, most)) {
        if (evaluation_work(claim, sizes) > most_solver_work) throw Error("the sides are too large for the solver");
        if (auto found = solver.solve(claim, sizes)) return {Outcome::refuted, std::nullopt, std::move(found)};
        ++solved;
      }
    }
    if (solved == 0) throw Error("no sizes that the solver can afford fit the shapes and the condition");
  } catch (const Error& error) {
    return {.detail = error.what()};
  } catch (const z3::exception& error) {
    return {.detail = fmt::format("the solver failed: {}", error.msg())};
  }
  return {.outcome = Outcome::proved,
          .proof = rewrite::Proof::bounded,
          .detail = fmt::format("{} of sizes, with every one from 1 to {}", counted(solved, "choice"), most)};
}

}  // namespace tautomer::prove
