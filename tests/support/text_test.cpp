#include "tautomer/support/text.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "tautomer/support/random.hpp"
#include "tautomer/support/utf8.hpp"
#include "testing.hpp"

using namespace tautomer;

TEST_CASE("a number takes the whole text, and must fit its type") {
  CHECK(to_number<int>("-12") == -12);
  for (const char* text : {"", "12 ", "1x", "99999999999"}) CHECK_FALSE(to_number<int>(text).has_value());
}

TEST_CASE("splitting keeps empty parts") {
  CHECK(split(",a,,b,", ',') == std::vector<std::string_view>{"", "a", "", "b", ""});
  CHECK(split("", ',').size() == 1);
}

TEST_CASE("abridging cuts no character in two") {
  const std::string text = "aé€😀aé€😀aé€😀";
  for (std::size_t most = 0; most < text.size(); ++most) {
    CHECK(is_utf8(abridged(text, most)));
    CHECK(abridged(text, most).size() <= most + 3);
  }
  CHECK(abridged(text, text.size()) == text);
}

TEST_CASE("a DOT string stays text, and within what Graphviz reads") {
  CHECK(dot_string("a\"\\N&lt;\n") == R"("a\"\\N&amp;lt;\n")");
  CHECK(dot_string(std::string(100'000, '&')).size() < 16'384);
}

TEST_CASE("the shortest decimal reads back") {
  CHECK(shortest_decimal(-0.25).digits == -25);
  Random random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const auto value = std::bit_cast<double>(random.next());
    if (!std::isnormal(value)) continue;
    const Decimal decimal = shortest_decimal(value);
    CHECK(to_number<double>(fmt::format("{}e{}", decimal.digits, decimal.exponent)) == value);
  }
}
