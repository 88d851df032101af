#include "functions.hpp"

#include <fmt/format.h>

#include <cmath>

#include "code.hpp"
#include "tautomer/loop/text.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::codegen {
namespace {

using ir::ElementType;
using ir::Function;

/// Those that read alike for scalars and vectors; else empty.
std::string arithmetic(Function function, const std::string& a, const std::string& b) {
  switch (function) {
    case Function::add: return a + " + " + b;
    case Function::sub: return a + " - " + b;
    case Function::mul: return a + " * " + b;
    case Function::div: return a + " / " + b;
    case Function::equal: return a + " == " + b;
    case Function::less: return a + " < " + b;
    case Function::neg: return "-" + a;
    default: return {};
  }
}

std::string_view library_name(Function function) {
  if (function == Function::abs) return "fabs";
  if (function == Function::round) return "rint";
  return function == Function::remainder ? "fmod" : loop::name_of(function);
}

/// Integers wrap, so they are computed without a sign.
std::string integer_call(Function function, const std::string& a, const std::string& b, ElementType type) {
  const std::string wide_a = "(uint64_t)" + a;
  const std::string wide_b = "(uint64_t)" + b;
  const int is_signed = is_unsigned(type) ? 0 : 1;
  const auto narrowed = [&](const std::string& text) { return fmt::format("({})({})", stored_type(type), text); };
  const std::string quotient = fmt::format("tt_quotient({}, {}, {}, fail)", wide_a, wide_b, is_signed);
  switch (function) {
    case Function::div: return narrowed(quotient);
    case Function::remainder: return narrowed(fmt::format("{} - {} * {}", wide_a, quotient, wide_b));
    case Function::pow: return narrowed(fmt::format("tt_power({}, {}, {}, fail)", wide_a, wide_b, is_signed));
    case Function::abs: return narrowed(fmt::format("{0} > 0 ? {1} : -{1}", a, wide_a));
    case Function::equal:
    case Function::less: return arithmetic(function, a, b);
    default: break;
  }
  if (!is_ring_operation(function)) throw Error(fmt::format("{} is undefined on integers", loop::name_of(function)));
  return narrowed(arithmetic(function, wide_a, wide_b));
}

}  // namespace

std::string scalar_call(Function function, const std::vector<std::string>& operands, ElementType type) {
  const std::string& a = operands.front();
  const std::string& b = operands.back();
  if (function == Function::select) return fmt::format("{} ? {} : {}", a, operands[1], b);
  if (function == Function::maximum || function == Function::minimum)
    return fmt::format("{0} {1} {2}{3} ? {0} : {2}", a, function == Function::maximum ? ">=" : "<=", b,
                       is_float(type) ? fmt::format(" || {0} != {0}", a) : "");
  if (!is_float(type)) return integer_call(function, a, b, type);
  if (std::string text = arithmetic(function, a, b); !text.empty()) return text;
  const std::string_view name = library_name(function);
  return fmt::format("{}({})", type == ElementType::f64 ? std::string(name) : fmt::format("TT_SINGLE({})", name),
                     fmt::join(operands, ", "));
}

std::string vector_call(Function function, const std::vector<std::string>& operands) {
  if (std::string text = arithmetic(function, operands.front(), operands.back()); !text.empty()) return text;
  return fmt::format("tt_{}({})", library_name(function), fmt::join(operands, ", "));
}

std::string scalar_cast(const std::string& operand, ElementType from, ElementType to) {
  if (to == ElementType::boolean) return operand + " != 0";
  if (loop::is_half(to)) {
    const bool is_single = is_float(from) && from != ElementType::f64;
    return fmt::format("tt_widen_{0}(tt_narrow_{0}({1}))", to_string(to),
                       is_single ? operand : "tt_round_to_odd(" + operand + ")");
  }
  if (!is_float(from) || is_float(to)) return fmt::format("({}){}", stored_type(to), operand);
  const double end = std::ldexp(1, (8 * static_cast<int>(byte_width(to))) - (is_unsigned(to) ? 0 : 1));
  const std::string whole =
      fmt::format(from == ElementType::f64 ? fmt::runtime("trunc({})") : fmt::runtime("TT_SINGLE(trunc)({})"), operand);
  return fmt::format("{0} >= {1} && {0} < {2} ? ({3}){4} : (fail[TT_CAST] = 1, 0)", whole,
                     c_number(is_unsigned(to) ? 0 : -end, ElementType::f32), c_number(end, ElementType::f32),
                     stored_type(to), operand);
}

}  // namespace tautomer::codegen
