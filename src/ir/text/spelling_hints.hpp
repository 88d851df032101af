#pragma once

#include "term_parser.hpp"

// Each of these fails at a habit from NumPy that no term allows, and names the spelling that works. Otherwise it does
// nothing.
namespace tautomer::ir {

/// Before an operand: `-a`.
void refuse_prefix(const Lexer& lexer, const Scope& scope, const OperatorTable& operators);
/// Before the operand at `position` of a call: `sum(a, 1)`, `einsum("ij->ji", a)`.
void refuse_unnamed_attribute(const Lexer& lexer, const Scope& scope, const Operator& op, std::size_t position);
/// After an operand, which began with `first` unless it was a call: `a @ b`, `a.T`, `a[0]`.
void refuse_suffix(const Lexer& lexer, const Scope& scope, const Token* first);

}  // namespace tautomer::ir
