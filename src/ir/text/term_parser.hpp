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
};

std::int64_t read_integer(Lexer& lexer);
/// Any number, with its sign.
double read_real(Lexer& lexer);
/// Without a scope, every name is a size.
Size read_size(Lexer& lexer, const Scope* scope = nullptr);
/// `[*B, m + n]`
Shape read_shape(Lexer& lexer, const Scope* scope = nullptr);
Term read_term(Lexer& lexer, const Scope& scope, const OperatorTable& operators);

}  // namespace tautomer::ir
