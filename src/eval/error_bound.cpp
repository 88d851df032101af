#include "tautomer/eval/error_bound.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tautomer/ir/index_map.hpp"

namespace tautomer::eval {
namespace {

namespace primitive = ir::primitive;
using ir::StepId;

/// Below this a number loses digits, and a run-time may flush it to 0.
double smallest_normal(ir::ElementType element) {
  if (element == ir::ElementType::f64) return std::numeric_limits<double>::min();
  return element == ir::ElementType::f16 ? 0x1p-14 : std::numeric_limits<float>::min();
}

/// An invalid step stands for an error of 0. Any other has the type of its value.
class BoundBuilder {
 public:
  BoundBuilder(ir::Program& program, double slack)
      : program_(program), slack_(slack), errors_(program.size()), magnitudes_(program.size()) {}

  StepId error(StepId value) const { return errors_[value.index()]; }

  void visit(StepId value, Rounding rounding) {
    // A copy, since appending moves the steps.
    step_ = program_[value.index()];
    value_ = value;
    rounding_ = rounding;
    if (!is_float(step_.type.element) || step_.inputs.empty()) return;
    errors_[value.index()] = std::visit([this](const auto& how) { return this->bound(how); }, step_.primitive);
  }

 private:
  using enum ir::Function;

  StepId input(std::size_t i) const { return step_.inputs[i]; }
  ir::Type type_of(StepId value) const { return program_[value.index()].type; }

  StepId append(ir::Primitive how, std::vector<StepId> inputs, ir::Type type) {
    program_.push_back({std::move(how), std::move(inputs), std::move(type)});
    return StepId(program_.size() - 1);
  }
  StepId number(double value) { return append(primitive::Number{value}, {}, {step_.type.element}); }
  StepId or_zero(StepId error) { return error.valid() ? error : number(0); }
  /// In the shape of the current step, or else of `like`.
  StepId map(ir::Function function, std::vector<StepId> inputs, StepId like = {}) {
    return append(primitive::Map{function}, std::move(inputs), like.valid() ? type_of(like) : step_.type);
  }
  StepId plus(StepId a, StepId b, StepId like = {}) {
    if (a.valid() && b.valid()) return map(add, {a, b}, like);
    const StepId only = a.valid() ? a : b;
    ir::Type type = like.valid() ? type_of(like) : step_.type;
    return !only.valid() || type_of(only) == type ? only : append(primitive::Broadcast{}, {only}, std::move(type));
  }
  StepId magnitude(StepId value) {
    StepId& known = magnitudes_[value.index()];
    return known.valid() ? known : known = map(abs, {value}, value);
  }
  /// `error` times or over the magnitude of `value`.
  StepId scaled(StepId error, ir::Function function, StepId value) {
    return error.valid() ? map(function, {error, magnitude(value)}) : StepId();
  }

  StepId underflow() { return number(smallest_normal(step_.type.element) / unit_roundoff(step_.type.element)); }
  StepId rounded(StepId error) { return plus(error, rounding_ == Rounding::none ? StepId() : magnitude(value_)); }
  StepId rounded_product(StepId error) {
    return plus(rounded(error), rounding_ == Rounding::none ? StepId() : underflow());
  }

  /// The error of `element`, less the lead that `extreme` has over it.
  StepId error_within_reach(StepId element, StepId extreme, StepId like = {}) {
    const StepId lead = map(abs, {map(sub, {extreme, element}, like)}, like);
    const StepId in_units = map(mul, {lead, number(1 / (slack_ * unit_roundoff(step_.type.element)))}, like);
    return map(sub, {or_zero(error(element)), in_units}, like);
  }

  StepId bound(const primitive::Map& how) {
    const StepId a = input(0);
    const StepId b = step_.inputs.back();
    switch (how.function) {
      case add:
      case sub:
        if (rounding_ != Rounding::of_terms) return rounded(plus(error(a), error(b)));
        return plus(plus(error(a), error(b)), plus(magnitude(a), magnitude(b)));
      case mul: return rounded_product(plus(scaled(error(a), mul, b), scaled(error(b), mul, a)));
      case div: return rounded_product(scaled(plus(error(a), scaled(error(b), mul, value_)), div, b));
      case pow: {
        const StepId by_exponent =
            error(b).valid() ? map(mul, {error(b), map(abs, {map(log, {magnitude(a)})})}) : StepId();
        return rounded_product(scaled(plus(scaled(scaled(error(a), mul, b), div, a), by_exponent), mul, value_));
      }
      case maximum:
      case minimum:
        if (!error(a).valid() && !error(b).valid()) return {};
        return map(maximum, {error_within_reach(a, value_), error_within_reach(b, value_)});
      case select:
        if (!error(input(1)).valid() && !error(b).valid()) return {};
        return map(select, {a, or_zero(error(input(1))), or_zero(error(b))});
      case neg:
      case abs: return error(a);
      case exp: return rounded_product(scaled(error(a), mul, value_));
      case log: return rounded(scaled(error(a), div, a));
      case sqrt: return rounded(scaled(error(a), div, value_));
      case tanh:
      case erf:
      case sin:
      case cos: return rounded(error(a));
      // What these read keeps every bit, and they are exact.
      case floor:
      case round:
      case remainder:
      case equal:
      case less: break;
    }
    return {};
  }

  StepId bound(const primitive::Cast& how) {
    if (!error(input(0)).valid()) return rounded({});
    const double ratio = unit_roundoff(type_of(input(0)).element) / unit_roundoff(step_.type.element);
    return rounded_product(map(mul, {append(how, {error(input(0))}, step_.type), number(ratio)}));
  }

  /// A contraction of many inputs is one product after another, so the lengths of their sums add up.
  ir::Size summed_terms() const {
    const auto* contract = std::get_if<primitive::Contract>(&step_.primitive);
    if (contract == nullptr || contract->inputs.size() <= 2) return product(index_map(program_, step_).folded);
    ir::Size total;
    for (const ir::PartialProduct& partial : ir::left_to_right(contract->inputs, contract->result)) {
      ir::Size length = 1;
      for (const std::size_t label : partial.summed) length *= contract->sizes[label];
      total += length;
    }
    return total;
  }

  /// The magnitude of `term` in a sum, and its error. A sum of n terms is off by about sqrt(n) roundings of each.
  StepId summand(StepId term) {
    const ir::Size count = summed_terms();
    const ir::Type scalar{step_.type.element};
    const StepId roundings = append(primitive::Map{sqrt}, {append(primitive::Sizes{{count}}, {}, scalar)}, scalar);
    return plus(map(mul, {magnitude(term), roundings}, term), error(term), term);
  }

  StepId bound(const primitive::Contract& how) {
    std::vector<StepId> magnitudes;
    for (const StepId factor : step_.inputs) magnitudes.push_back(magnitude(factor));
    StepId total = underflow();
    for (std::size_t i = 0; i < magnitudes.size(); ++i) {
      std::vector<StepId> factors = magnitudes;
      factors[i] = i == 0 ? summand(input(0)) : error(input(i));
      if (factors[i].valid()) total = plus(total, append(how, std::move(factors), step_.type));
    }
    return total;
  }

  StepId bound(const primitive::Reduce& how) {
    const StepId terms = input(0);
    const primitive::Reduce sum{ir::Fold::sum, how.axes};
    if (how.fold == ir::Fold::sum) return append(sum, {summand(terms)}, step_.type);
    if (how.fold == ir::Fold::prod) {
      const StepId relative = map(div, {summand(terms), magnitude(terms)}, terms);
      return rounded_product(scaled(append(sum, {relative}, step_.type), mul, value_));
    }
    if (!error(terms).valid()) return {};
    ir::Type kept = type_of(terms);
    for (const std::size_t axis : how.axes) kept.shape[axis] = 1;
    const StepId reach = error_within_reach(terms, append(primitive::Reshape{}, {value_}, kept), terms);
    return append(primitive::Reduce{ir::Fold::max, how.axes}, {reach}, step_.type);
  }

  StepId bound(const primitive::Scatter& how) {
    if (!how.fold) return bound<primitive::Scatter>(how);
    const auto scattered = [&](ir::Fold fold, const auto& term) {
      const StepId data = term(input(0));
      return append(primitive::Scatter{fold}, {data, input(1), term(input(2))}, step_.type);
    };
    const auto with_rounding = [&](StepId part) { return plus(magnitude(part), error(part), part); };
    if (how.fold == ir::Fold::sum) return rounded(scattered(ir::Fold::sum, with_rounding));
    if (how.fold == ir::Fold::prod) {
      const auto relative = [&](StepId part) { return map(div, {with_rounding(part), magnitude(part)}, part); };
      return rounded_product(scaled(scattered(ir::Fold::sum, relative), mul, value_));
    }
    if (!error(input(0)).valid() && !error(input(2)).valid()) return {};
    return scattered(ir::Fold::max, [&](StepId part) { return plus(or_zero(error(part)), {}, part); });
  }

  /// Errors move as their values do.
  template <class Movement>
  StepId bound(const Movement& how) {
    if (std::ranges::none_of(step_.inputs, [&](StepId part) { return error(part).valid(); })) return {};
    std::vector<StepId> inputs = step_.inputs;
    for (StepId& part : inputs) {
      if (is_float(type_of(part).element)) part = plus(or_zero(error(part)), {}, part);
    }
    return append(how, std::move(inputs), step_.type);
  }

  ir::Program& program_;
  double slack_;
  std::vector<StepId> errors_;
  std::vector<StepId> magnitudes_;
  // The step being visited.
  ir::Step step_;
  StepId value_;
  Rounding rounding_ = Rounding::none;
};

}  // namespace

double unit_roundoff(ir::ElementType element) {
  if (element == ir::ElementType::f64) return 0x1p-53;
  if (element == ir::ElementType::f32) return 0x1p-24;
  return element == ir::ElementType::f16 ? 0x1p-11 : 0x1p-8;
}

std::vector<bool> needed_steps(const ir::Program& program, std::span<const StepId> results) {
  std::vector<bool> needed(program.size());
  for (const StepId result : results) needed[result.index()] = true;
  for (std::size_t at = program.size(); at-- > 0;) {
    if (!needed[at]) continue;
    for (const StepId input : program[at].inputs) needed[input.index()] = true;
  }
  return needed;
}

std::vector<StepId> append_error_bounds(ir::Program& program, std::span<const StepId> results,
                                        std::span<const Rounding> rounding, double slack) {
  const std::vector<bool> needed = needed_steps(program, results);
  BoundBuilder builder(program, slack);
  for (std::size_t at = 0; at < needed.size(); ++at) {
    if (needed[at]) builder.visit(StepId(at), rounding[at]);
  }
  std::vector<StepId> bounds;
  for (const StepId result : results) bounds.push_back(builder.error(result));
  return bounds;
}

}  // namespace tautomer::eval
