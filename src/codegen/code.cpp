#include "code.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <limits>

#include "tautomer/ir/tensor.hpp"

namespace tautomer::codegen {
namespace {

std::string c_integer(std::int64_t value) {
  return value == std::numeric_limits<std::int64_t>::min() ? "(-9223372036854775807 - 1)" : std::to_string(value);
}

std::string joined_sum(const std::vector<std::string>& terms) {
  if (terms.size() < 2) return terms.empty() ? "0" : terms.front();
  std::string text = terms.front();
  for (const std::string& term : std::span(terms).subspan(1))
    text += term[0] == '-' ? " - " + term.substr(1) : " + " + term;
  return "(" + text + ")";
}

std::string c_symbol(const ir::Symbol& symbol) {
  using enum ir::Symbol::Kind;
  if (symbol.kind() == named) return size_name(symbol.name());
  const char* function = symbol.kind() == floor_div ? "tt_floor_div" : symbol.kind() == min ? "tt_min" : "tt_max";
  return fmt::format("{}({}, {})", function, c_index(symbol.left()), c_index(symbol.right()));
}

std::string c_atom(const loop::Index::Atom& atom) {
  using enum loop::Index::Atom::Kind;
  if (atom.kind == variable) return atom.name;
  const std::string dividend = c_index(*atom.dividend);
  if (atom.size.is_constant() && is_nonnegative(*atom.dividend))
    return fmt::format("(int64_t)((uint64_t){} {} {})", dividend, atom.kind == quotient ? '/' : '%',
                       c_index(atom.size));
  return fmt::format("tt_floor_{}({}, {})", atom.kind == quotient ? "div" : "mod", dividend, c_index(atom.size));
}

}  // namespace

std::string_view stored_type(ir::ElementType type) {
  constexpr auto names =
      std::to_array<std::string_view>({"uint16_t", "uint16_t", "float", "double", "int8_t", "int16_t", "int32_t",
                                       "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t", "uint8_t"});
  return names.at(static_cast<std::size_t>(type));
}

std::string_view value_type(ir::ElementType type) { return stored_type(loop::working_type(type)); }

std::string c_index(const loop::Index& index) {
  std::vector<std::string> terms;
  for (const auto& [atom, factor] : index.terms()) {
    if (atom.kind == loop::Index::Atom::Kind::variable && atom.size == 1) continue;
    terms.push_back(factor == 1 ? c_atom(atom) : c_index(factor) + " * " + c_atom(atom));
  }
  for (const ir::Monomial& monomial : index.offset().monomials()) {
    std::vector<std::string> factors;
    if (monomial.coefficient != 1) factors.push_back(c_integer(monomial.coefficient));
    for (const ir::Symbol& symbol : monomial.symbols) factors.push_back(c_symbol(symbol));
    terms.push_back(fmt::format("{}", fmt::join(factors, " * ")));
  }
  if (index.offset().constant_part() != 0) terms.push_back(c_integer(index.offset().constant_part()));
  const std::string text = joined_sum(terms);
  return terms.size() == 1 && text.find(' ') != std::string::npos ? "(" + text + ")" : text;
}

std::string c_condition(std::span<const loop::Less> conditions) {
  std::vector<std::string> parts;
  for (const loop::Less& one : conditions) parts.push_back(c_index(one.left) + " < " + c_index(one.right));
  return fmt::format("{}", fmt::join(parts, " && "));
}

std::string c_number(double value, ir::ElementType type) {
  if (type == ir::ElementType::boolean) return value != 0 ? "1" : "0";
  if (!is_float(type))
    return fmt::format("({}){}", stored_type(type),
                       c_integer(ir::Tensor::of_reals(type, {}, {&value, 1}).integer_at(0)));
  const bool is_single = type != ir::ElementType::f64;
  if (is_single) value = ir::Tensor::of_reals(type, {}, {&value, 1}).real_at(0);
  if (std::isnan(value)) return "TT_NAN";
  if (std::isinf(value)) return value < 0 ? "(-TT_INFINITY)" : "TT_INFINITY";
  std::string text = is_single ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  if (is_single) text += 'f';
  return std::signbit(value) ? "(" + text + ")" : text;
}

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const bool is_plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\' && letter != '?';
    literal += letter == '\n' ? "\\n\"\n\""
               : is_plain     ? std::string(1, letter)
                              : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return literal + '"';
}

std::string c_bytes(const ir::Shape& shape, ir::ElementType type) {
  return c_index(ir::product(shape) * static_cast<std::int64_t>(byte_width(type)));
}

void read_sizes(Code& code, const loop::Program& program, std::string_view sizes) {
  for (std::size_t at = 0; at < program.sizes.size(); ++at)
    code.line("const int64_t {} = {}[{}];", size_name(program.sizes[at]), sizes, at);
}

}  // namespace tautomer::codegen
