// libFuzzer's entry point, for the reader that the variable TAUTOMER_READER names.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "readers.hpp"
#include "tautomer/support/error.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tautomer::testing;
  static const char* const name = std::getenv("TAUTOMER_READER");
  static const auto reader = std::ranges::find(readers(), name == nullptr ? "" : name, &Reader::name);
  if (reader == readers().end()) throw std::invalid_argument("TAUTOMER_READER names no reader");
  try {
    reader->read({reinterpret_cast<const char*>(data), size});
  } catch (const tautomer::Error&) {
    return 0;
  }
  return 0;
}
