#pragma once

#include <string>

#include "tautomer/support/error.hpp"

namespace tautomer::api {

/// Runs `action`, and puts `place` before the message of an `Error` that it throws.
template <class Action>
decltype(auto) at(const std::string& place, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(place, error.what());
  }
}

}  // namespace tautomer::api
