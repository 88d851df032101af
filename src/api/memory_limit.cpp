#include "tautomer/api/memory_limit.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "tautomer/support/error.hpp"

namespace tautomer::api {

std::uint64_t parse_memory_limit(const std::string& text) {
  if (text.empty()) return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  double number = 0;
  const char* end = text.data() + text.size();
  std::string unit(std::from_chars(text.data(), end, number).ptr, end);
  std::erase(unit, ' ');
  std::ranges::transform(unit, unit.begin(), [](unsigned char letter) { return std::toupper(letter); });
  const std::size_t power = unit.empty() ? 0 : std::string_view("BKMGT").find(unit[0]);
  const std::string rest = unit.empty() ? unit : unit.substr(1);
  if (!(number > 0) || power == std::string_view::npos || !(rest.empty() || rest == "B" || rest == "IB")) {
    throw Error("--memory-limit", fmt::format("{} is no amount of memory, such as 512M or 4G", quote(text)));
  }
  return static_cast<std::uint64_t>(std::min(std::ldexp(number, static_cast<int>(10 * power)), 0x1p62));
}

}  // namespace tautomer::api
