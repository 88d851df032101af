#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <new>

#include "tensor_kernels.hpp"

namespace tautomer::eval {
namespace {

using ir::ElementType;

/// Beyond this a request is refused at once, since the system may grant it and end the process later.

bool is_half(ElementType element) { return element == ElementType::f16 || element == ElementType::bf16; }

/// Calls `kernel` with a zero of the C++ type that stores `element`, which is not a half-width float.
template <class Kernel>
void with_stored_type(ElementType element, const Kernel& kernel) {
  switch (element) {
    case ElementType::f32: return kernel(0.0F);
    case ElementType::f64: return kernel(0.0);
    case ElementType::i8: return kernel(std::int8_t());
    case ElementType::i16: return kernel(std::int16_t());
    case ElementType::i32: return kernel(std::int32_t());
    case ElementType::i64: return kernel(std::int64_t());
    case ElementType::u16: return kernel(std::uint16_t());
    case ElementType::u32: return kernel(std::uint32_t());
    case ElementType::u64: return kernel(std::uint64_t());
    default: return kernel(std::uint8_t());
  }
}

template <class From, class To, class Change>
Storage transformed(const Storage& input, ElementType to, const Change& change) {
  Storage result = allocate(to, input.count);
  std::transform(input.as<From>(), input.as<From>() + input.count, result.fill_as<To>(), change);
  return result;
}

Storage widen(const Storage& input) {
  const ElementType from = input.element;
  if (from == working_type(from) || from == ElementType::u64) return input;
  if (is_half(from)) {
    return transformed<std::uint16_t, float>(input, ElementType::f32, [&](auto x) { return ir::widen_half(from, x); });
  }
  Storage result;
  with_stored_type(from, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      result = transformed<T, std::int64_t>(input, ElementType::i64, [](T x) { return x; });
    }
  });
  return result;
}

template <class From>
Storage narrow(const Storage& input, ElementType to) {
  if (is_half(to)) {
    return transformed<From, std::uint16_t>(input, to,
                                            [&](From x) { return ir::narrow_to_half(to, static_cast<double>(x)); });
  }
  if (to == ElementType::boolean) return transformed<From, std::uint8_t>(input, to, [](From x) { return x != 0; });
  Storage result;
  with_stored_type(
      to, [&]<class To>(To) { result = transformed<From, To>(input, to, [](From x) { return static_cast<To>(x); }); });
  return result;
}

int value_bits(ElementType element) {
  return static_cast<int>(8 * ir::byte_width(element)) - (ir::is_unsigned(element) ? 0 : 1);
}

template <class Value>
[[noreturn]] void refuse_value(Value value, ElementType element) {
  throw Error(fmt::format("{} is outside the range of {}", value, ir::to_string(element)));
}

void check_range(const Storage& input, ElementType to) {
  if (ir::is_float(input.element)) {
    const Storage reals = convert(input, ElementType::f64);
    const double end = std::ldexp(1.0, value_bits(to));
    const double start = ir::is_unsigned(to) ? 0 : -end;
    for (const double x : std::span(reals.as<double>(), reals.count)) {
      if (!(std::trunc(x) >= start && x < end)) refuse_value(x, to);
    }
    return;
  }
  const Storage wide = widen(input);
  for (const std::int64_t x : std::span(wide.as<std::int64_t>(), wide.count)) {
    if (input.element == ElementType::u64 && x < 0) refuse_value(static_cast<std::uint64_t>(x), to);
    if (!holds(to, x)) refuse_value(x, to);
  }
}

template <class T>
Storage storage_from(ElementType element, std::span<const T> values) {
  Storage storage = allocate(element, values.size());
  std::ranges::copy(values, storage.fill_as<T>());
  return storage;
}

/// A constant of a definition. Unlike a cast, it does not round to a half-width float.
Storage constant(const Storage& values, ElementType element) {
  if (ir::is_integer(element)) check_range(values, element);
  return convert(values, ir::is_float(element) ? working_type(element) : element);
}

}  // namespace

Storage allocate(ElementType element, std::size_t count) {
  check_element_count(element, count);
  const std::size_t width = ir::byte_width(element);
  void* data = std::malloc(std::max<std::size_t>(count * width, 1));
  if (data == nullptr) throw std::bad_alloc();
  return {element, count, std::shared_ptr<const void>(data, [](void* block) { std::free(block); })};
}

Storage storage_of(const ir::Tensor& tensor) {
  const std::string_view bytes = tensor.bytes();
  if (!bytes.empty() && reinterpret_cast<std::uintptr_t>(bytes.data()) % ir::byte_width(tensor.element()) == 0) {
    return {tensor.element(), tensor.element_count(), {std::make_shared<ir::Tensor>(tensor), bytes.data()}};
  }
  Storage storage = allocate(tensor.element(), tensor.element_count());
  std::ranges::copy(bytes, storage.fill_as<char>());
  return storage;
}

ir::Tensor tensor_of(const Storage& storage, ir::Extents extents) {
  const std::string_view bytes(storage.as<char>(), storage.count * ir::byte_width(storage.element));
  return {storage.element, std::move(extents), bytes, storage.data};
}

ElementType working_type(ElementType element) {
  if (!ir::is_float(element)) return ElementType::i64;
  return element == ElementType::f64 ? element : ElementType::f32;
}

Storage convert(const Storage& input, ElementType to) {
  if (input.element == to) return input;
  const Storage wide = widen(input);
  if (wide.element == to) return wide;
  if (wide.element == ElementType::f32) return narrow<float>(wide, to);
  if (wide.element == ElementType::f64) return narrow<double>(wide, to);
  return wide.element == ElementType::u64 ? narrow<std::uint64_t>(wide, to) : narrow<std::int64_t>(wide, to);
}

bool holds(ElementType element, std::int64_t value) {
  const std::int64_t high_bits = value >> std::min(value_bits(element), 63);
  return high_bits == 0 || (high_bits == -1 && !ir::is_unsigned(element));
}

Storage TensorKernels::number(double value, ElementType element) {
  return constant(storage_from<double>(ElementType::f64, {&value, 1}), element);
}

Storage TensorKernels::integers(const ir::Extents& values, ElementType element) {
  return constant(storage_from<std::int64_t>(ElementType::i64, values), element);
}

Storage TensorKernels::cast(const Storage& input, ElementType from, ElementType to) {
  const Storage rounded = convert(input, from);
  if (ir::is_integer(to) && ir::is_float(from)) check_range(rounded, to);
  return convert(rounded, to);
}

std::vector<std::int64_t> TensorKernels::indices(const Storage& input) {
  if (input.element == ElementType::u64) check_range(input, ElementType::i64);
  const Storage wide = convert(input, ElementType::i64);
  return {wide.as<std::int64_t>(), wide.as<std::int64_t>() + wide.count};
}

}  // namespace tautomer::eval
