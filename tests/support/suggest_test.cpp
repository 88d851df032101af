#include "tautomer/support/suggest.hpp"

#include <vector>

#include "testing.hpp"

using namespace tautomer;

TEST_CASE("a close name is suggested, and a short list given otherwise") {
  const std::vector<std::string> known{"matmul", "mean"};
  CHECK(suggestion("matmull", known) == "; did you mean 'matmul'?");
  CHECK(suggestion("Mean", known) == "; did you mean 'mean'?");
  CHECK(suggestion("zzz", known) == "; known: 'matmul', 'mean'");
}

TEST_CASE("quoted text cannot steer a terminal or flood it") {
  CHECK(quote("a\x1b[0m") == "'a\\x1b[0m'");
  CHECK(quote(std::string(10000, 'x')).size() < 200);
}
