#include "tautomer/ir/type.hpp"

#include <algorithm>
#include <array>

#include "tautomer/support/error.hpp"
#include "tautomer/support/random.hpp"
#include "tautomer/support/suggest.hpp"

namespace tautomer::ir {
namespace {

struct ElementInfo {
  ElementType type;
  std::string_view name;
  std::size_t bytes;
};

constexpr auto elements = std::to_array<ElementInfo>({
    {ElementType::f16, "f16", 2},
    {ElementType::bf16, "bf16", 2},
    {ElementType::f32, "f32", 4},
    {ElementType::f64, "f64", 8},
    {ElementType::i8, "i8", 1},
    {ElementType::i16, "i16", 2},
    {ElementType::i32, "i32", 4},
    {ElementType::i64, "i64", 8},
    {ElementType::u8, "u8", 1},
    {ElementType::u16, "u16", 2},
    {ElementType::u32, "u32", 4},
    {ElementType::u64, "u64", 8},
    {ElementType::boolean, "bool", 1},
    {ElementType::other, "other", 0},
});

constexpr auto elements_by_type = [] {
  std::array<ElementInfo, elements.size()> table{};
  for (const ElementInfo& element : elements) table[static_cast<std::size_t>(element.type)] = element;
  return table;
}();

}  // namespace

std::size_t byte_width(ElementType type) { return elements_by_type[static_cast<std::size_t>(type)].bytes; }
std::string_view to_string(ElementType type) { return elements_by_type[static_cast<std::size_t>(type)].name; }

ElementType parse_element_type(std::string_view name) {
  const auto* found = std::ranges::find(elements, name, &ElementInfo::name);
  if (found != elements.end() && found->type != ElementType::other) return found->type;
  std::vector<std::string> known;
  for (const ElementInfo& element : elements) {
    if (element.type != ElementType::other) known.emplace_back(element.name);
  }
  const std::string hint = suggestion(name, known);
  throw Error("unknown element type " + quote(name) + (hint.empty() ? "; write f32, i64, bool and so on" : hint));
}

std::size_t hash_value(const Type& type) {
  std::uint64_t hash = mix(static_cast<std::uint64_t>(type.element), type.ranked ? 1 : 0);
  for (const Size& size : type.shape) hash = mix(hash, hash_value(size));
  return hash;
}

std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  const std::size_t offset = result.size() - shorter.size();
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    Size& size = result[offset + axis];
    if (size == 1) {
      size = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != size) {
      return std::nullopt;
    }
  }
  return result;
}

std::optional<Extents> constant_extents(const Shape& shape) {
  if (!std::ranges::all_of(shape, &Size::is_constant)) return std::nullopt;
  return evaluate(shape, {});
}

Extents evaluate(const Shape& shape, const SizeValues& values) {
  Extents extents;
  extents.reserve(shape.size());
  for (const Size& size : shape) extents.push_back(evaluate(size, values));
  return extents;
}

Shape substitute(const Shape& shape, const Substitution& substitution) {
  Shape result;
  result.reserve(shape.size());
  for (const Size& size : shape) result.push_back(substitute(size, substitution));
  return result;
}

}  // namespace tautomer::ir
