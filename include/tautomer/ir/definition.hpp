#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "tautomer/ir/type.hpp"
#include "tautomer/support/id.hpp"

// What an operator means, as a short program of primitive steps. Shape inference, the interpreter, the prover,
// synthesis and the rank-generic rewrites all read this program, so none of them knows any operator by name.
namespace tautomer::ir {

using StepId = Id<struct StepTag>;
using Axes = std::vector<std::size_t>;
/// One small number for each axis of a tensor; equal numbers run together, as the letters of an einsum do.
using Labels = std::vector<std::size_t>;

/// Functions of scalars. Integer `div` truncates. `maximum` and `minimum` pass a NaN on.
enum class Function : std::uint8_t {
  // Two operands.
  add,
  sub,
  mul,
  div,
  maximum,
  minimum,
  pow,
  // Two operands, boolean result.
  equal,
  less,
  // (condition, if true, if false)
  select,
  // One operand.
  neg,
  abs,
  exp,
  log,
  sqrt,
  tanh,
  erf,
  sin,
  cos,
  floor,
  round,  ///< To the nearest whole number, ties to even.
  // Two operands.
  remainder,  ///< Exact, with the sign of the dividend.
};

/// Whether it is a function of real numbers alone, which libraries approximate, each in its own way.
bool is_approximated(Function function);
/// Whether its value jumps at whole numbers or multiples.
bool is_rounding(Function function);
/// Whether it is an operation of a ring: `add`, `sub`, `mul` or `neg`.
bool is_ring_operation(Function function);

enum class Fold : std::uint8_t { sum, prod, max, min };

namespace primitive {

/// The operator's operand of the same index as the step.
struct Operand {};
/// A scalar. The exact number meant is the shortest decimal that reads back as `value`.
struct Number {
  double value;
};
/// A tensor whose elements are these sizes, in row-major order.
struct Sizes {
  std::vector<Size> values;
};
/// Applies a function to each element, its inputs broadcast to the step's shape.
struct Map {
  Function function;
};
/// Converts each element to the step's element type.
struct Cast {};
/// Folds away the sorted `axes`. The `max` of nothing is the lowest value, and the `min` the highest.
struct Reduce {
  Fold fold;
  Axes axes;
};
/// Multiplies its inputs, and sums over the labels that `result` lacks. An axis of constant size 1 broadcasts along
/// its label, and a label repeated within an input takes the diagonal. `sizes` is indexed by label.
struct Contract {
  std::vector<Labels> inputs;
  Labels result;
  Shape sizes;
};
/// Axis `i` of the result is axis `order[i]` of the input.
struct Permute {
  Axes order;
};
/// The same elements in row-major order, under the step's shape.
struct Reshape {};
/// Repeats the input to the step's shape.
struct Broadcast {};
/// Keeps indices from `start` along `axis`, as many as the step's shape has. Undefined if they leave the input.
struct Slice {
  std::size_t axis;
  Size start;
};
struct Concat {
  std::size_t axis;
};
/// Replaces `axis` of the first input by the axes of the second, which holds indices; negative ones count from the end.
struct Gather {
  std::size_t axis;
};
/// Sliding windows, with a new last axis: result[.., i, .., j] = input[.., i * stride + j * dilation, ..].
struct Windows {
  std::size_t axis;
  Size stride;
  Size dilation;
};
/// The vector 0, 1, 2 and so on.
struct Positions {};
/// The first input, in which each row of the third has replaced the row that the second lists for it, or with a `fold`
/// was combined with that. Rows are taken in order, and negative indices count from the end.
struct Scatter {
  std::optional<Fold> fold;
};

}  // namespace primitive

using Primitive = std::variant<primitive::Operand, primitive::Number, primitive::Sizes, primitive::Map, primitive::Cast,
                               primitive::Reduce, primitive::Contract, primitive::Permute, primitive::Reshape,
                               primitive::Broadcast, primitive::Slice, primitive::Concat, primitive::Gather,
                               primitive::Windows, primitive::Positions, primitive::Scatter>;

struct Step {
  Primitive primitive;
  /// Earlier steps.
  std::vector<StepId> inputs;
  Type type;

  template <class... Primitives>
  bool is_one_of() const {
    return (std::holds_alternative<Primitives>(primitive) || ...);
  }
};

/// The steps of one operator on operands of given types. The operands come first, and the last step is the result.
/// Each method appends steps, and throws an `Error` without a place if the shapes or element types do not fit.
class Definition {
 public:
  explicit Definition(std::span<const Type> operands);

  std::span<const Step> steps() const { return steps_; }
  const Type& result_type() const { return steps_.back().type; }
  std::size_t operand_count() const { return operand_count_; }
  static StepId operand(std::size_t index) { return StepId(index); }
  /// These return copies, since appending a step moves the others.
  Shape shape(StepId step) const { return steps_[step.index()].type.shape; }
  ElementType element(StepId step) const { return steps_[step.index()].type.element; }
  std::size_t rank(StepId step) const { return steps_[step.index()].type.rank(); }

  /// A scalar of the element type of `like`.
  StepId number(double value, StepId like);
  StepId sizes(std::vector<Size> values, Type type);
  StepId map(Function function, std::vector<StepId> inputs);
  StepId cast(StepId input, ElementType element);
  /// With `keep_axes` the folded axes stay, with size 1.
  StepId reduce(Fold fold, StepId input, Axes axes, bool keep_axes);
  StepId mean(StepId input, const Axes& axes, bool keep_axes);
  StepId contract(std::vector<StepId> inputs, std::vector<Labels> input_labels, Labels result_labels);
  StepId permute(StepId input, Axes order);
  StepId reshape(StepId input, Shape shape);
  StepId broadcast(StepId input, Shape shape);
  StepId slice(StepId input, std::size_t axis, const Size& start, const Size& stop);
  StepId concat(std::vector<StepId> inputs, std::size_t axis);
  StepId pad_with_zeros(StepId input, std::size_t axis, const Size& before, const Size& after);
  StepId pad_with_zeros(StepId input, std::size_t axis, std::int64_t before, std::int64_t after) {
    return pad_with_zeros(input, axis, Size(before), Size(after));
  }
  StepId gather(StepId input, StepId indices, std::size_t axis);
  StepId windows(StepId input, std::size_t axis, const Size& width, const Size& stride, const Size& dilation);
  StepId windows(StepId input, std::size_t axis, std::int64_t width, std::int64_t stride, std::int64_t dilation) {
    return windows(input, axis, Size(width), Size(stride), Size(dilation));
  }
  /// Of type `i64`.
  StepId positions(const Size& length);
  StepId scatter(StepId input, StepId indices, StepId rows, std::optional<Fold> fold);

  /// Makes `result` the last step.
  void finish(StepId result);

 private:
  StepId append(Primitive primitive, std::vector<StepId> inputs, Type type);
  ElementType common_element(std::span<const StepId> inputs) const;

  std::vector<Step> steps_;
  std::size_t operand_count_;
};

/// Whether some values of its operands make it fail: it takes them as indices, or divides integers by them.
bool may_fail_on_values(const Definition& definition);

}  // namespace tautomer::ir
