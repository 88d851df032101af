#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "tensor_kernels.hpp"

namespace tautomer::eval {
namespace {

using ir::ElementType;
using ir::Function;

/// A stretch of an elementwise operation, with every operand contiguous.
template <class T>
struct Run {
  std::array<const T*, 3> in{};
  T* out = nullptr;
  std::size_t length = 0;

  template <class Unary>
  void unary(const Unary& function) const {
    for (std::size_t i = 0; i < length; ++i) out[i] = static_cast<T>(function(in[0][i]));
  }
  template <class Binary>
  void binary(const Binary& function) const {
    for (std::size_t i = 0; i < length; ++i) out[i] = static_cast<T>(function(in[0][i], in[1][i]));
  }
};

template <class T>
struct RealOrder {
  static bool less(T a, T b) { return a < b; }
  static T maximum(T a, T b) { return a >= b || std::isnan(a) ? a : b; }
  static T minimum(T a, T b) { return a <= b || std::isnan(a) ? a : b; }
};

struct IntegerOrder {
  /// Flipping the top bit orders signed numbers as unsigned ones.
  std::uint64_t flip;

  bool less(std::uint64_t a, std::uint64_t b) const { return (a ^ flip) < (b ^ flip); }
  std::uint64_t maximum(std::uint64_t a, std::uint64_t b) const { return less(a, b) ? b : a; }
  std::uint64_t minimum(std::uint64_t a, std::uint64_t b) const { return less(b, a) ? b : a; }
};

template <class T>
auto order_of([[maybe_unused]] ElementType element) {
  if constexpr (std::is_integral_v<T>) {
    return IntegerOrder{element == ElementType::u64 ? 0 : std::uint64_t{1} << 63U};
  } else {
    return RealOrder<T>();
  }
}

std::uint64_t integer_quotient(std::uint64_t a, std::uint64_t b, ElementType element) {
  if (b == 0) throw Error("integer division by 0");
  if (ir::is_unsigned(element)) return a / b;
  const auto dividend = static_cast<std::int64_t>(a);
  const auto divisor = static_cast<std::int64_t>(b);
  if (divisor == -1 && (dividend == INT64_MIN || !holds(element, -dividend)))
    throw Error(fmt::format("a quotient is outside the range of {}", ir::to_string(element)));
  return static_cast<std::uint64_t>(dividend / divisor);
}

std::uint64_t integer_remainder(std::uint64_t a, std::uint64_t b, ElementType element) {
  return a - (integer_quotient(a, b, element) * b);
}

void apply_specific(Function function, const Run<std::uint64_t>& run, ElementType element) {
  using T = std::uint64_t;
  const bool is_u64 = element == ElementType::u64;
  switch (function) {
    case Function::div: return run.binary([&](T a, T b) { return integer_quotient(a, b, element); });
    case Function::remainder: return run.binary([&](T a, T b) { return integer_remainder(a, b, element); });
    case Function::abs: return run.unary([&](T a) { return is_u64 || static_cast<std::int64_t>(a) >= 0 ? a : -a; });

    default: throw Error(fmt::format("a real function is undefined on {}", ir::to_string(element)));
  }
}

/// Library functions run in `double`, so that their last-place errors almost never reach an `f32` result.
template <class T>
void apply_specific(Function function, const Run<T>& run, ElementType /*element*/) {
  switch (function) {
    case Function::div: return run.binary(std::divides<T>());
    case Function::abs: return run.unary([](T a) { return std::abs(a); });
    case Function::floor: return run.unary([](T a) { return std::floor(a); });
    case Function::round: return run.unary([](T a) { return std::nearbyint(a); });
    case Function::remainder: return run.binary([](T a, T b) { return std::fmod(a, b); });
    case Function::pow: return run.binary([](double a, double b) { return b == 2 ? a * a : std::pow(a, b); });
    case Function::exp: return run.unary([](double a) { return std::exp(a); });
    case Function::log: return run.unary([](double a) { return std::log(a); });
    case Function::sqrt: return run.unary([](T a) { return std::sqrt(a); });
    case Function::tanh: return run.unary([](double a) { return std::tanh(a); });
    case Function::erf: return run.unary([](double a) { return std::erf(a); });
    case Function::sin: return run.unary([](double a) { return std::sin(a); });
    default: return run.unary([](double a) { return std::cos(a); });
  }
}

template <class T>
void apply(Function function, const Run<T>& run, ElementType element) {
  const auto order = order_of<T>(element);
  switch (function) {
    case Function::add: return run.binary(std::plus<T>());
    case Function::sub: return run.binary(std::minus<T>());
    case Function::mul: return run.binary(std::multiplies<T>());
    case Function::neg: return run.unary(std::negate<T>());
    case Function::equal: return run.binary(std::equal_to<T>());
    case Function::less: return run.binary([&](T a, T b) { return order.less(a, b); });
    case Function::maximum: return run.binary([&](T a, T b) { return order.maximum(a, b); });
    case Function::minimum: return run.binary([&](T a, T b) { return order.minimum(a, b); });
    case Function::select:
      for (std::size_t i = 0; i < run.length; ++i) run.out[i] = run.in[0][i] != 0 ? run.in[1][i] : run.in[2][i];
      return;
    case Function::div:
    case Function::pow:
    case Function::abs:
    case Function::exp:
    case Function::log:
    case Function::sqrt:
    case Function::tanh:
    case Function::erf:
    case Function::sin:
    case Function::floor:
    case Function::round:
    case Function::remainder:
    case Function::cos: return apply_specific(function, run, element);
  }
}

/// Scattered and broadcast operands are gathered this many elements at a time, which stay in the fastest cache.
constexpr std::int64_t run_length = 512;

template <class T>
void map_planes(Function function, std::span<const Storage> inputs, Planes planes, T* out, ElementType element) {
  std::array<std::array<T, run_length>, 3> scratch;
  while (planes.next()) {
    for (std::int64_t row = 0; row < planes.rows(); ++row) {
      for (std::int64_t left = 0; left < planes.columns(); left += run_length) {
        const std::int64_t length = std::min(run_length, planes.columns() - left);
        Run<T> run{.out = out + planes[0].offset + row * planes[0].row_stride + left,
                   .length = static_cast<std::size_t>(length)};
        for (std::size_t i = 0; i < inputs.size(); ++i) {
          const Planes::Cursor from = planes[i + 1];
          const T* in = inputs[i].as<T>() + from.offset + row * from.row_stride + left * from.column_stride;
          T* copy = scratch[i].data();
          if (from.column_stride == 0) std::fill_n(copy, length, *in);
          for (std::int64_t k = 0; from.column_stride > 1 && k < length; ++k) copy[k] = in[k * from.column_stride];
          run.in[i] = from.column_stride == 1 ? in : copy;
        }
        apply(function, run, element);
      }
    }
  }
}

template <class T>
T fold_of_nothing(ir::Fold fold, ElementType element) {
  if (fold == ir::Fold::sum || fold == ir::Fold::prod) return fold == ir::Fold::prod ? 1 : 0;
  if constexpr (std::is_integral_v<T>) {
    const T lowest = ir::is_unsigned(element) ? 0 : ~T{0} << ((8 * ir::byte_width(element)) - 1);
    return fold == ir::Fold::max ? lowest : ~lowest;
  } else {
    return (fold == ir::Fold::max ? -1 : 1) * std::numeric_limits<T>::infinity();
  }
}

/// Floats are folded in `double`, in order.
template <class T, class Combine>
void fold_lanes(const T* in, T* out, const Lanes& lanes, const Combine& combine) {
  using Total = std::conditional_t<std::is_integral_v<T>, T, double>;
  std::vector<Total> totals(lanes.inner);
  for (std::size_t outer = 0; outer < lanes.outer; ++outer, in += lanes.length * lanes.inner) {
    std::copy_n(in, lanes.inner, totals.begin());
    if (lanes.inner == 1) {
      Total total = totals[0];
      for (std::size_t k = 1; k < lanes.length; ++k) total = combine(total, in[k]);
      totals[0] = total;
    } else {
      for (std::size_t k = 1; k < lanes.length; ++k) {
        for (std::size_t i = 0; i < lanes.inner; ++i) totals[i] = combine(totals[i], in[k * lanes.inner + i]);
      }
    }
    for (const Total total : totals) *out++ = static_cast<T>(total);
  }
}

}  // namespace

Storage TensorKernels::map(Function function, std::span<const View<Storage>> inputs, ElementType operand,
                           ElementType result) {
  std::vector<Layout> layouts{Layout::dense(inputs[0].layout.extents)};
  std::vector<Storage> wide;
  for (const View<Storage>& input : inputs) {
    layouts.push_back(input.layout);
    wide.push_back(convert(input.buffer, working_type(operand)));
  }
  Storage out = allocate(working_type(operand), layouts[0].count());
  with_working_type(operand,
                    [&]<class T>(T) { map_planes(function, wide, Planes(layouts), out.fill_as<T>(), operand); });
  return settle(out, result);
}

Storage TensorKernels::reduce(ir::Fold fold, const Storage& input, const Lanes& lanes, ElementType element) {
  const Storage wide = convert(input, working_type(element));
  Storage result = allocate(wide.element, lanes.outer * lanes.inner);
  with_working_type(element, [&]<class T>(T) {
    const T* in = wide.as<T>();
    T* out = result.fill_as<T>();
    const auto order = order_of<std::conditional_t<std::is_integral_v<T>, T, double>>(element);
    if (wide.count == 0) return static_cast<void>(std::fill_n(out, result.count, fold_of_nothing<T>(fold, element)));
    switch (fold) {
      case ir::Fold::sum: return fold_lanes(in, out, lanes, std::plus<>());
      case ir::Fold::prod: return fold_lanes(in, out, lanes, std::multiplies<>());
      case ir::Fold::max: return fold_lanes(in, out, lanes, [&](auto a, T b) { return order.maximum(a, b); });
      case ir::Fold::min: return fold_lanes(in, out, lanes, [&](auto a, T b) { return order.minimum(a, b); });
    }
  });
  return settle(result, element);
}

}  // namespace tautomer::eval
