#pragma once

#include "tautomer/rewrite/rule.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::rewrite {

/// Runs `action`, and puts the rule's place and name before the message of an `Error` that it throws.
template <class Action>
decltype(auto) at_rule(const Rule& rule, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(rule.place, "rule " + quote(rule.name) + ": " + error.what());
  }
}

}  // namespace tautomer::rewrite
