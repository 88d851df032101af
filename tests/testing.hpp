#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <ostream>
#include <string>

#include "tautomer/support/error.hpp"
#include "tautomer/support/process.hpp"

namespace tautomer::testing {

/// A fresh folder that is removed with its contents.
class TempFolder {
 public:
  std::filesystem::path path() const { return folder_.path(); }
  std::string operator/(const std::string& name) const { return folder_.file(name); }

 private:
  ScratchFolder folder_;
};

/// The message of the `Error` that `action` throws; empty if it throws none.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace tautomer::testing

/// Checks that evaluating `expression` throws an `Error` whose message holds `text`.
#define CHECK_ERROR(expression, text) \
  CHECK(tautomer::testing::error_of([&] { (void)(expression); }).c_str() == doctest::Contains(text))
