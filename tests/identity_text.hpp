#pragma once

#include <string_view>

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::testing {

inline rewrite::Identity identity(std::string_view shapes, std::string_view lhs, std::string_view rhs,
                                  std::string_view when = "true",
                                  const ir::OperatorTable& operators = ir::builtin_operators()) {
  const ir::Declarations declared = ir::parse_declarations(shapes, {});
  rewrite::Identity parsed{declared, ir::parse_term(lhs, declared, {}, operators),
                           ir::parse_term(rhs, declared, {}, operators)};
  parsed.when = ir::parse_condition(when, {}, declared, parsed.given);
  return parsed;
}

}  // namespace tautomer::testing
