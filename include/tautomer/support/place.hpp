#pragma once

#include <string_view>

#include "tautomer/support/error.hpp"

namespace tautomer {

/// Throws the `Error` being handled again, with `place` before its message. An `Overflow` stays one.
[[noreturn]] inline void rethrow_at(std::string_view place) {
  try {
    throw;
  } catch (const Overflow& overflow) {
    throw Overflow(place, overflow.what());
  } catch (const Error& error) {
    throw Error(place, error.what());
  }
}

/// Runs `action`, and puts `place` before the message of an `Error` that it throws.
template <class Action>
decltype(auto) at_place(std::string_view place, const Action& action) {
  try {
    return action();
  } catch (const Error&) {
    rethrow_at(place);
  }
}

}  // namespace tautomer
