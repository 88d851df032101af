#pragma once

#include <string>

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::testing {

inline rewrite::Identity identity(const std::string& shapes, const std::string& lhs, const std::string& rhs,
                                  const ir::OperatorTable& operators = ir::builtin_operators()) {
  const ir::Declarations variables = ir::parse_declarations(shapes, {});
  return {variables, ir::parse_term(lhs, variables, {}, operators), ir::parse_term(rhs, variables, {}, operators)};
}

}  // namespace tautomer::testing
