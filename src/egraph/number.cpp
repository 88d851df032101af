#include "number.hpp"

#include <algorithm>
#include <array>

#include "tautomer/support/text.hpp"

namespace tautomer::egraph {
namespace {

using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

std::size_t bits_of(const Number& number) {
  return number == 0 ? 0 : 1 + std::max(msb(abs(numerator(number))), msb(denominator(number)));
}

std::optional<Integer> read_digits(std::string_view digits) {
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  // A leading zero would make them octal.
  return Integer(std::string(digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1))));
}

std::optional<Number> read_magnitude(std::string_view name) {
  if (const std::size_t slash = name.find('/'); slash != std::string_view::npos) {
    const auto above = read_digits(name.substr(0, slash));
    const auto below = read_digits(name.substr(slash + 1));
    return above && below && *below != 0 ? std::optional(Number(*above) / Number(*below)) : std::nullopt;
  }
  const std::size_t letter = std::min(name.find_first_of("eE"), name.size());
  const std::size_t point = std::min(name.find('.'), letter);
  const std::string_view decimals = point < letter ? name.substr(point + 1, letter - point - 1) : "";
  const auto digits = read_digits(std::string(name.substr(0, point)).append(decimals));
  const std::optional<std::int16_t> exponent =
      letter == name.size()
          ? 0
          : to_number<std::int16_t>(name.substr(letter + (name.substr(letter + 1).starts_with('+') ? 2 : 1)));
  if (!digits || !exponent || name.find("+-") != std::string_view::npos) return std::nullopt;
  const int shift = *exponent - static_cast<int>(decimals.size());
  const Number scale(pow(Integer(10), static_cast<unsigned>(std::abs(shift))));
  return shift < 0 ? Number(*digits) / scale : Number(*digits) * scale;
}

Evaluated raise(const Number& base, const Number& exponent) {
  if (!is_integer(exponent) || (base == 0 && exponent <= 0)) return {};
  if (bits_of(base) <= 1) return {base < 0 && numerator(exponent) % 2 == 0 ? -base : base};
  if (abs(exponent) * (bits_of(base) - 1) > max_number_bits) return {.is_too_large = true};
  const auto times = abs(numerator(exponent)).convert_to<unsigned>();
  const Number result = Number(pow(Integer(numerator(base)), times)) / Number(pow(Integer(denominator(base)), times));
  return {exponent < 0 ? 1 / result : result};
}

Evaluated evaluate_binary(Arithmetic arithmetic, const Number& a, const Number& b) {
  const auto truth = [](bool holds) { return Evaluated{Number(holds ? 1 : 0)}; };
  switch (arithmetic) {
    case Arithmetic::add: return {a + b};
    case Arithmetic::subtract: return {a - b};
    case Arithmetic::multiply: return {a * b};
    case Arithmetic::divide: return b == 0 ? Evaluated() : Evaluated{a / b};
    case Arithmetic::modulo:
      return is_integer(a) && is_integer(b) && a >= 0 && b > 0 ? Evaluated{Number(numerator(a) % numerator(b))}
                                                               : Evaluated();
    case Arithmetic::power: return raise(a, b);
    case Arithmetic::min: return {std::min(a, b)};
    case Arithmetic::max: return {std::max(a, b)};
    case Arithmetic::less: return truth(a < b);
    case Arithmetic::at_most: return truth(a <= b);
    case Arithmetic::greater: return truth(a > b);
    case Arithmetic::at_least: return truth(a >= b);
    case Arithmetic::equal: return truth(a == b);
    case Arithmetic::unequal: return truth(a != b);
    case Arithmetic::none:
    case Arithmetic::negate:
    case Arithmetic::abs: break;
  }
  return {};
}

}  // namespace

std::optional<Number> read_number(std::string_view name) {
  const bool is_negative = name.starts_with('-');
  name.remove_prefix(is_negative ? 1 : 0);
  if (name.empty() || name[0] < '0' || name[0] > '9' || name.size() > max_number_bits) return std::nullopt;
  const std::optional<Number> magnitude = read_magnitude(name);
  if (!magnitude || bits_of(*magnitude) > max_number_bits) return std::nullopt;
  return is_negative ? -*magnitude : *magnitude;
}

std::string write_number(const Number& number) { return number.str(); }

Arithmetic arithmetic_named(std::string_view name) {
  using enum Arithmetic;
  using Named = std::pair<std::string_view, Arithmetic>;
  static constexpr auto names = std::to_array<Named>(
      {{"+", add},       {"add", add},    {"-", subtract}, {"sub", subtract}, {"*", multiply}, {"mul", multiply},
       {"/", divide},    {"div", divide}, {"%", modulo},   {"mod", modulo},   {"pow", power},  {"neg", negate},
       {"abs", abs},     {"min", min},    {"max", max},    {"<", less},       {"<=", at_most}, {">", greater},
       {">=", at_least}, {"==", equal},   {"!=", unequal}});
  const auto* const found = std::ranges::find(names, name, &Named::first);
  return found == names.end() ? none : found->second;
}

Evaluated evaluate(Arithmetic arithmetic, std::span<const Number* const> operands) {
  if (operands.size() == 1) {
    if (arithmetic == Arithmetic::negate || arithmetic == Arithmetic::subtract) return {-*operands[0]};
    return arithmetic == Arithmetic::abs ? Evaluated{abs(*operands[0])} : Evaluated();
  }
  const bool takes_many = arithmetic == Arithmetic::add || arithmetic == Arithmetic::multiply ||
                          arithmetic == Arithmetic::min || arithmetic == Arithmetic::max;
  if (operands.empty() || (operands.size() > 2 && !takes_many)) return {};
  Evaluated result{*operands[0]};
  for (const Number* operand : operands.subspan(1)) {
    result = evaluate_binary(arithmetic, *result.value, *operand);
    if (!result.value) break;
    if (bits_of(*result.value) > max_number_bits) return {.is_too_large = true};
  }
  return result;
}

}  // namespace tautomer::egraph
