#include "tautomer/support/suggest.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

#include "tautomer/support/error.hpp"

namespace tautomer {
namespace {

constexpr std::size_t longest_compared = 200;
constexpr std::size_t most_listed = 8;

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (same_letter(letter, b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view name, std::span<const std::string> known) {
  const std::string* closest = nullptr;
  std::size_t bound = 1 + ((name.size() + 1) / 3);
  for (const std::string& candidate : known) {
    if (std::max(name.size(), candidate.size()) > longest_compared) continue;
    if (const std::size_t distance = edit_distance(name, candidate); distance < bound) {
      bound = distance;
      closest = &candidate;
    }
  }
  if (closest != nullptr) return "; did you mean " + quote(*closest) + "?";
  if (known.size() > most_listed) return {};
  std::string list;
  for (const std::string& candidate : known) list += (list.empty() ? "; known: " : ", ") + quote(candidate);
  return list;
}

}  // namespace tautomer
