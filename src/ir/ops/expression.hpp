#pragma once

#include <utility>

#include "tautomer/ir/definition.hpp"

// Elementwise steps in the notation of arithmetic: `choose(x < 0, x * slope, x)` appends the steps of a `prelu`.
namespace tautomer::ir::ops {

/// A step of a definition that is being built. Numbers and sizes beside it take its element type.
struct Expression {
  Definition& definition;
  StepId step;

  operator StepId() const { return step; }  // NOLINT(*-explicit-*): it is that step.
  Shape shape() const { return definition.shape(step); }
  ElementType element() const { return definition.element(step); }

  Expression with(StepId other) const { return {definition, other}; }
  Expression with(double number) const { return with(definition.number(number, step)); }
  Expression with(int number) const { return with(static_cast<double>(number)); }
  Expression with(std::int64_t number) const { return with(Size(number)); }
  Expression with(const Size& size) const { return with(definition.sizes({size}, {element(), {}})); }

  template <class... Others>
  Expression map(Function function, const Others&... others) const {
    return with(definition.map(function, {step, with(others).step...}));
  }
  Expression cast(ElementType to) const { return to == element() ? *this : with(definition.cast(step, to)); }
  Expression reshape(Shape to) const { return with(definition.reshape(step, std::move(to))); }
  Expression reduce(Fold fold, const Axes& axes, bool keep_axes = true) const {
    return with(definition.reduce(fold, step, axes, keep_axes));
  }
  Expression mean(const Axes& axes) const { return with(definition.mean(step, axes, true)); }
  /// A vector, made to run along `axis` of a tensor of `rank` axes.
  Expression along(std::size_t axis, std::size_t rank) const {
    Shape column(rank - axis, 1);
    column.front() = shape().front();
    return reshape(std::move(column));
  }

  Expression operator+(const auto& other) const { return map(Function::add, other); }
  Expression operator-(const auto& other) const { return map(Function::sub, other); }
  Expression operator*(const auto& other) const { return map(Function::mul, other); }
  Expression operator/(const auto& other) const { return map(Function::div, other); }
  Expression operator%(const auto& other) const { return map(Function::remainder, other); }
  Expression operator<(const auto& other) const { return map(Function::less, other); }
  Expression operator>(const auto& other) const { return with(other) < step; }
  Expression operator-() const { return map(Function::neg); }
  Expression operator!() const { return equals(0); }
  Expression equals(const auto& other) const { return map(Function::equal, other); }
  Expression clamp(const auto& low, const auto& high) const {
    return map(Function::maximum, low).map(Function::minimum, high);
  }
};

inline Expression choose(const Expression& condition, StepId if_true, StepId if_false) {
  return condition.map(Function::select, if_true, if_false);
}

inline Expression positions(Definition& definition, const Size& length) {
  return {definition, definition.positions(length)};
}

}  // namespace tautomer::ir::ops
