#include "tautomer/ir/signs.hpp"

#include <boost/container/small_vector.hpp>

#include "tautomer/ir/ranges.hpp"

namespace tautomer::ir {
namespace {

constexpr Signs at_least_zero{.nonnegative = true};

Signs maybe_zero(const Signs& signs) { return {signs.nonnegative, signs.nonpositive, false}; }

/// Of a value that is one or the other.
Signs either(const Signs& a, const Signs& b) {
  return {a.nonnegative && b.nonnegative, a.nonpositive && b.nonpositive, a.nonzero && b.nonzero};
}

Signs greater(const Signs& a, const Signs& b) {
  const Signs one_of = either(a, b);
  return {a.nonnegative || b.nonnegative, one_of.nonpositive, one_of.nonzero || a.positive() || b.positive()};
}

Signs signs_of_map(Function function, const Step& step, std::span<const Signs> earlier, bool rounds) {
  const Signs a = earlier[step.inputs.front().index()];
  const Signs b = earlier[step.inputs.back().index()];
  const auto rounded = [&](const Signs& signs) { return rounds ? maybe_zero(signs) : signs; };
  switch (function) {
    using enum Function;
    case add: return a + b;
    case sub: return a + -b;
    case neg: return -a;
    case mul: return rounded(step.inputs[0] == step.inputs[1] ? Signs{true, false, a.nonzero} : a * b);
    case div: return rounded(a * Signs{b.nonnegative, b.nonpositive, true});
    case maximum: return greater(a, b);
    case minimum: return -greater(-a, -b);
    case select: return either(earlier[step.inputs[1].index()], b);
    case abs:
    case sqrt: return {true, false, a.nonzero};
    case exp: return rounded({true, false, true});
    case pow: return rounded({a.nonnegative, false, a.positive()});
    case tanh:
    case erf: return rounded(a);
    case floor:
    case round:
    case remainder: return maybe_zero(a);
    case equal:
    case less:
    case log:
    case sin:
    case cos: break;
  }
  return {};
}

/// Whether integers may wrap in it.
bool may_wrap(const Step& step) {
  using namespace primitive;
  if (!is_integer(step.type.element)) return false;
  const auto* map = std::get_if<Map>(&step.primitive);
  if (map == nullptr) return step.is_one_of<Reduce, Contract, Scatter, Cast>();
  return map->function != Function::maximum && map->function != Function::minimum && map->function != Function::select;
}

/// The sizes that an operator with operands computes with are their lengths.
Signs signs_of_step(const Step& step, std::span<const Signs> earlier, bool has_operands, bool rounds) {
  using namespace primitive;
  if (const auto* number = std::get_if<Number>(&step.primitive)) return Signs::between(number->value, number->value);
  if (step.type.element == ElementType::boolean) return at_least_zero;
  if (may_wrap(step)) return {};
  if (const auto* map = std::get_if<Map>(&step.primitive)) return signs_of_map(map->function, step, earlier, rounds);
  if (const auto* sizes = std::get_if<Sizes>(&step.primitive); sizes != nullptr && !sizes->values.empty()) {
    Signs all{true, true, true};
    for (const Size& size : sizes->values) {
      const auto value = static_cast<double>(size.constant_part());
      all = either(all, size.is_constant() ? Signs::between(value, value)
                                           : Signs{has_operands || provably_nonnegative(size, {})});
    }
    return all;
  }
  if (step.inputs.empty()) return at_least_zero;
  Signs all = earlier[step.inputs.front().index()];
  if (step.is_one_of<Gather>()) return all;
  for (const StepId input : step.inputs) all = either(all, earlier[input.index()]);
  // A fold of nothing is 0, 1 or the end of the range. Only a run meets one, since proofs take sizes from 1.
  if (const auto* reduce = std::get_if<Reduce>(&step.primitive);
      reduce != nullptr && reduce->fold == Fold::max && rounds)
    return {};
  if (step.is_one_of<Reduce, Contract, Scatter>()) return {all.nonnegative, false, all.positive() && !rounds};
  return step.is_one_of<Cast>() ? maybe_zero(all) : all;
}

}  // namespace

Signs operator+(const Signs& a, const Signs& b) {
  const Signs sum{a.nonnegative && b.nonnegative, a.nonpositive && b.nonpositive};
  return {sum.nonnegative, sum.nonpositive, (sum.nonnegative || sum.nonpositive) && (a.nonzero || b.nonzero)};
}

Signs operator*(const Signs& a, const Signs& b) {
  return {(a.nonnegative && b.nonnegative) || (a.nonpositive && b.nonpositive),
          (a.nonnegative && b.nonpositive) || (a.nonpositive && b.nonnegative), a.nonzero && b.nonzero};
}

Signs operator|(const Signs& a, const Signs& b) {
  return {a.nonnegative || b.nonnegative, a.nonpositive || b.nonpositive, a.nonzero || b.nonzero};
}

Signs signs_of(const Definition& definition, std::span<const Signs> operands, bool rounds) {
  boost::container::small_vector<Signs, 32> known(operands.begin(), operands.end());
  for (const Step& step : definition.steps().subspan(operands.size())) {
    known.push_back(signs_of_step(step, {known.data(), known.size()}, !operands.empty(), rounds));
  }
  return known.back();
}

}  // namespace tautomer::ir
