#pragma once

#include "read/context.hpp"

namespace tautomer::onnx {

/// A value that a reader builds on, in the notation of arithmetic. Numbers beside it take its element type. What does
/// not fit gives an invalid value, and so does all that is built from one.
struct Term {
  NodeContext& context;
  ir::ValueId value;

  operator ir::ValueId() const { return value; }  // NOLINT(*-explicit-*): it is that value.
  Term with(ir::ValueId other) const { return {context, other}; }
  Term with(double number) const {
    return with(value.valid() ? context.add_scalar(context.type_of(value).element, number) : value);
  }

  template <class... Others>
  Term apply(const ir::Operation& operation, const Others&... others) const {
    return with(context.add(operation, {value, with(others).value...}));
  }
  /// For an elementwise operator.
  template <class... Others>
  Term map(std::string_view name, const Others&... others) const {
    return with(context.add_broadcasting(ir::Operation(name), {value, with(others).value...}));
  }
  Term cast(ir::ElementType to) const { return apply(ir::Operation("cast", {{"to", std::string(to_string(to))}})); }
  Term reshape(const ir::Shape& to) const { return apply(ir::Operation("reshape", {{"shape", to}})); }
  Term transpose(const Integers& order) const {
    return apply(ir::Operation("transpose", {{"perm", ir::size_list(order)}}));
  }
  Term reduce(std::string_view name, const Integers& axes, bool keep_axes = true) const {
    return apply(ir::Operation(name, {{"axis", ir::size_list(axes)}, {"keepdims", ir::Size(keep_axes ? 1 : 0)}}));
  }

  Term broadcast(const ir::Shape& to) const { return apply(ir::Operation("broadcast_to", {{"shape", to}})); }
  Term slice(std::int64_t axis, const ir::Size& start, const ir::Size& stop) const {
    return apply(ir::Operation("slice", {{"axis", ir::Size(axis)}, {"start", start}, {"stop", stop}}));
  }
  Term concat(std::int64_t axis, ir::ValueId other) const {
    return apply(ir::Operation("concat", {{"axis", ir::Size(axis)}}), other);
  }
  Term matmul(ir::ValueId other) const { return apply(ir::Operation("matmul"), other); }
  /// Throws `Unknown` for an invalid value.
  ir::Type type() const { return value.valid() ? context.type_of(value) : throw Unknown(); }

  Term operator+(const auto& other) const { return map("add", other); }
  Term operator-(const auto& other) const { return map("sub", other); }
  Term operator*(const auto& other) const { return map("mul", other); }
  Term operator/(const auto& other) const { return map("div", other); }
  Term operator<(const auto& other) const { return map("less", other); }
  Term operator>(const auto& other) const { return with(other) < value; }
};

inline Term input_term(NodeContext& context, std::size_t index) { return {context, context.input(index)}; }

/// 0, 1, 2 and so on as `i64`, along the first of `rank` axes.
inline Term counting_term(NodeContext& context, const ir::Size& length, std::size_t rank = 1) {
  ir::Shape shape(rank, 1);
  shape.front() = length;
  return Term{context, context.add(ir::Operation("arange", {{"shape", ir::Shape{length}}}), {})}.reshape(shape);
}

/// Says that `value` is what the node computes, though the node is to stay one.
inline void yield_whole(NodeContext& context, ir::ValueId value, std::size_t output = 0) {
  context.keep_whole();
  context.yield(value, output);
}

}  // namespace tautomer::onnx
