#pragma once

#include <span>
#include <string_view>

namespace tautomer::testing {

/// Reads any bytes, and goes on to use what it read. Bad input throws `Error`; any other exception is a fault.
struct Reader {
  /// Also the folder of its samples.
  std::string_view name;
  void (*read)(std::string_view bytes);
};

std::span<const Reader> readers();

}  // namespace tautomer::testing
