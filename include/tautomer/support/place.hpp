#pragma once

#include <string_view>

#include "tautomer/support/error.hpp"

namespace tautomer {

/// Runs `action`, and puts `place` before the message of an `Error` that it throws.
template <class Action>
decltype(auto) at_place(std::string_view place, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(place, error.what());
  }
}

}  // namespace tautomer
