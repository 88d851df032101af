#include "binding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tautomer/eval/npy.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::api {
namespace {

ir::Tensor parse_element(std::string_view text, ir::ElementType element) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto of_bits = [&](auto whole) {
    return ir::Tensor::of_integers(element, {}, std::array{static_cast<std::int64_t>(whole)});
  };
  // A double would round these.
  if (const auto whole = to_number<std::int64_t>(text); whole && element == ir::ElementType::i64)
    return of_bits(*whole);
  if (const auto whole = to_number<std::uint64_t>(text); whole && element == ir::ElementType::u64)
    return of_bits(*whole);
  if (element == ir::ElementType::boolean && (text == "true" || text == "false")) return of_bits(text == "true");
  const std::optional<double> real = to_number<double>(text);
  if (!real) throw Error(fmt::format("{} is neither a number nor a .npy file", quote(text)));
  return ir::Tensor::of_reals(element, {}, std::array{*real});
}

/// The extents under which `count` numbers fill `type`.
ir::Extents extents_for(const ir::Type& type, std::size_t count) {
  ir::Shape shape = type.ranked ? type.shape : ir::Shape{ir::Size::named("length")};
  const auto is_open = [](const ir::Size& size) { return !size.is_constant(); };
  if (std::ranges::count_if(shape, is_open) > 1) {
    throw Error(fmt::format("a list of numbers does not fix the sizes of {}; give a .npy file", to_string(type)));
  }
  const ir::Size wanted = static_cast<std::int64_t>(count);
  if (const auto open = std::ranges::find_if(shape, is_open); open != shape.end()) {
    *open = 1;
    *open = exact_quotient(wanted, product(shape)).value_or(0);
  }
  if (product(shape) != wanted) throw Error(fmt::format("{} numbers do not fill {}", count, to_string(type)));
  return ir::evaluate(shape, {});
}

/// `tensor`, if it fits `type`. Messages call it `name`.
ir::Tensor fitting(ir::Tensor tensor, std::string_view name, const ir::Type& type) {
  const auto agrees = [](const ir::Size& size, std::int64_t extent) { return !size.is_constant() || size == extent; };
  if (tensor.element() != type.element || (type.ranked && !std::ranges::equal(type.shape, tensor.extents(), agrees)))
    throw Error(fmt::format("{} holds {}, but the input is {}", name, to_string(tensor.type()), to_string(type)));
  return tensor;
}

}  // namespace

ir::Tensor read_binding(const Binding& binding, const ir::Type& type) {
  if (type.element == ir::ElementType::other) throw Error("only a tensor of numbers can be bound");
  if (const auto* tensor = std::get_if<ir::Tensor>(&binding)) return fitting(*tensor, "the array", type);
  const auto& text = std::get<std::string>(binding);
  if (extension_of(text) == ".npy") return fitting(eval::read_npy(text), text, type);
  std::string bytes;
  for (const std::string_view number : split(text, ',')) bytes += parse_element(number, type.element).bytes();
  ir::Extents extents = extents_for(type, bytes.size() / byte_width(type.element));
  return {type.element, std::move(extents), std::move(bytes)};
}

}  // namespace tautomer::api
