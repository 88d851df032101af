#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lexer.hpp"
#include "tautomer/ir/term.hpp"

// The grammar that terms and text graphs share.
namespace tautomer::ir {

/// The names that a term may use.
struct Scope {
  std::function<bool(const std::string&)> is_tensor;
  std::function<bool(const std::string&)> is_size;
  /// All of them, for suggestions.
  std::function<std::vector<std::string>()> names;
  /// Those of a rule, whose attributes may have variables. Null in a graph.
  const Declarations* declarations = nullptr;
};

std::int64_t read_integer(Lexer& lexer);
/// Any number, with its sign.
double read_real(Lexer& lexer);
/// Without a scope, every name is a size.
Size read_size(Lexer& lexer, const Scope* scope = nullptr);
/// A list in brackets, each of whose items `read_axis` reads.
Shape read_axes(Lexer& lexer, const std::function<Size()>& read_axis);
/// `[*B, m + n]`
Shape read_shape(Lexer& lexer, const Scope* scope = nullptr);
/// The names of the variables' sizes, starred ones with their star and without.
std::vector<std::string> size_names(const Declarations& declarations);

Term read_term(Lexer& lexer, const Scope& scope, const OperatorTable& operators);

}  // namespace tautomer::ir
