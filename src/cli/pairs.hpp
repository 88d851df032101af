#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "tautomer/support/place.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::cli {

inline std::int64_t parse_size(std::string_view text) {
  const std::optional<std::int64_t> size = to_number<std::int64_t>(text);
  if (!size || *size < 0) throw Error(fmt::format("{} is not a whole number from 0 up", quote(text)));
  return *size;
}

/// Reads each `NAME=VALUE` of one flag into `into`.
template <class Map, class Parse>
void read_pairs(std::string_view flag, const std::vector<std::string>& pairs, const Parse& parse, Map& into) {
  for (const std::string& pair : pairs) {
    at_place(fmt::format("{} {}", flag, quote(pair)), [&] {
      // A size may be called anything, and so may a file.
      const std::size_t equals = flag == "--bind" ? pair.find('=') : pair.rfind('=');
      if (equals == std::string::npos) throw Error("expected NAME=VALUE");
      if (!into.emplace(pair.substr(0, equals), parse(std::string_view(pair).substr(equals + 1))).second) {
        throw Error("that name is given twice");
      }
    });
  }
}

}  // namespace tautomer::cli
