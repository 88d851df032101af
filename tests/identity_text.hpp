#pragma once

#include <string_view>

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::testing {

inline rewrite::Identity identity(std::string_view shapes, std::string_view lhs, std::string_view rhs,
                                  std::string_view when = "true",
                                  const ir::OperatorTable& operators = ir::builtin_operators()) {
  const ir::Declarations declared = ir::parse_declarations(shapes, {});
  return {declared, ir::parse_term(lhs, declared, {}, operators), ir::parse_term(rhs, declared, {}, operators),
          ir::parse_condition(when, {})};
}

}  // namespace tautomer::testing
