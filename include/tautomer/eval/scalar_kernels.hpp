#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <vector>

#include "tautomer/eval/interpreter.hpp"

namespace tautomer::eval {

/// A number type with its operations, such as exact numbers or a solver's terms.
template <class A>
concept Arithmetic = requires(A& arithmetic, const typename A::Number& x, ir::Function function, ir::ElementType type) {
  { arithmetic.number(0.5) } -> std::same_as<typename A::Number>;
  { arithmetic.integer(std::int64_t()) } -> std::same_as<typename A::Number>;
  // A function of fewer than three operands ignores the rest.
  { arithmetic.apply(function, x, x, x) } -> std::same_as<typename A::Number>;
  { arithmetic.cast(x, type, type) } -> std::same_as<typename A::Number>;
  { arithmetic.index(x) } -> std::same_as<std::int64_t>;
};

/// Kernels for the `Interpreter` that work an element at a time, in any `Arithmetic`. They suit small tensors.
template <Arithmetic A>
class ScalarKernels {
 public:
  using Number = typename A::Number;
  using Buffer = std::shared_ptr<const std::vector<Number>>;

  explicit ScalarKernels(A& arithmetic) : arithmetic_(arithmetic) {}

  static Buffer buffer(std::vector<Number> numbers) {
    return std::make_shared<const std::vector<Number>>(std::move(numbers));
  }
  static std::size_t count(const Buffer& numbers) { return numbers->size(); }

  /// Called before each step. It may throw to end the run.
  static void poll() {}

  Buffer number(double value, ir::ElementType /*element*/) { return buffer({arithmetic_.number(value)}); }
  Buffer integers(const ir::Extents& values, ir::ElementType /*element*/) {
    return generate(values.size(), [&](std::size_t i) { return arithmetic_.integer(values[i]); });
  }
  Buffer cast(const Buffer& input, ir::ElementType from, ir::ElementType to) {
    return generate(input->size(), [&](std::size_t i) { return arithmetic_.cast((*input)[i], from, to); });
  }
  std::vector<std::int64_t> indices(const Buffer& input) {
    std::vector<std::int64_t> result;
    for (const Number& x : *input) result.push_back(arithmetic_.index(x));
    return result;
  }

  /// A buffer of `total` elements, which the `parts` fill at their `targets`.
  Buffer assemble(std::span<const View<Buffer>> parts, std::span<const Layout> targets, std::size_t total) {
    std::vector<const Number*> sources(total);
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const std::vector<std::size_t> from = parts[part].layout.positions();
      const std::vector<std::size_t> to = targets[part].positions();
      for (std::size_t i = 0; i < from.size(); ++i) sources[to[i]] = &(*parts[part].buffer)[from[i]];
    }
    return generate(total, [&](std::size_t i) { return *sources[i]; });
  }

  Buffer gather(const Buffer& input, const Lanes& lanes, std::span<const std::int64_t> picks) {
    return generate(lanes.outer * picks.size() * lanes.inner, [&](std::size_t i) {
      const std::size_t row = i / lanes.inner;
      const auto pick = static_cast<std::size_t>(picks[row % picks.size()]);
      return (*input)[(row / picks.size() * lanes.length + pick) * lanes.inner + i % lanes.inner];
    });
  }

  /// The `inputs` have the result's extents. `operand` is the element type of the last one.
  Buffer map(ir::Function function, std::span<const View<Buffer>> inputs, ir::ElementType /*operand*/,
             ir::ElementType /*result*/) {
    std::vector<std::vector<std::size_t>> positions;
    for (const View<Buffer>& input : inputs) positions.push_back(input.layout.positions());
    const auto at = [&](std::size_t operand, std::size_t i) -> const Number& {
      if (operand >= inputs.size()) operand = 0;
      return (*inputs[operand].buffer)[positions[operand][i]];
    };
    return generate(positions[0].size(),
                    [&](std::size_t i) { return arithmetic_.apply(function, at(0, i), at(1, i), at(2, i)); });
  }

  Buffer reduce(ir::Fold fold, const Buffer& input, const Lanes& lanes, ir::ElementType /*element*/) {
    if (lanes.length == 0 && (fold == ir::Fold::max || fold == ir::Fold::min)) {
      throw Error("the maximum or minimum of nothing is no real number");
    }
    return generate(lanes.outer * lanes.inner, [&](std::size_t i) {
      const std::size_t first = i / lanes.inner * lanes.length * lanes.inner + i % lanes.inner;
      return combine(fold, lanes.length, [&](std::size_t k) { return (*input)[first + k * lanes.inner]; });
    });
  }

  Buffer multiply(const Buffer& left, const Buffer& right, const MatrixProduct& shape, ir::ElementType /*element*/) {
    return generate(shape.batch * shape.rows * shape.columns, [&](std::size_t i) {
      const std::size_t row = i / shape.columns;
      const std::size_t column = row / shape.rows * shape.depth * shape.columns + i % shape.columns;
      return combine(ir::Fold::sum, shape.depth, [&](std::size_t k) {
        const Number& x = (*left)[row * shape.depth + k];
        return arithmetic_.apply(ir::Function::mul, x, (*right)[column + k * shape.columns], x);
      });
    });
  }

 private:
  template <class Element>
  static Buffer generate(std::size_t total, const Element& element) {
    std::vector<Number> numbers;
    numbers.reserve(total);
    for (std::size_t i = 0; i < total; ++i) numbers.push_back(element(i));
    return buffer(std::move(numbers));
  }

  template <class Element>
  Number combine(ir::Fold fold, std::size_t length, const Element& element) {
    if (length == 0) return arithmetic_.integer(fold == ir::Fold::prod ? 1 : 0);
    Number total = element(0);
    for (std::size_t k = 1; k < length; ++k) total = arithmetic_.apply(function_of(fold), total, element(k), total);
    return total;
  }

  A& arithmetic_;
};

}  // namespace tautomer::eval
