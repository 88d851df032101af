#include <algorithm>
#include <numeric>

#include "tautomer/support/interner.hpp"
#include "tautomer/support/random.hpp"
#include "tautomer/support/union_find.hpp"
#include "testing.hpp"

using namespace tautomer;

TEST_CASE("a union-find names each set by its smallest member") {
  Random random(1);
  UnionFind<> sets(60);
  std::vector<std::size_t> smallest(60);
  std::iota(smallest.begin(), smallest.end(), 0);
  for (int step = 0; step < 80; ++step) {
    const std::size_t a = random.below(60);
    const std::size_t b = random.below(60);
    sets.unite(a, b);
    const auto [kept, lost] = std::minmax({smallest[a], smallest[b]});
    std::ranges::replace(smallest, lost, kept);
    for (std::size_t member = 0; member < 60; ++member) REQUIRE(sets.find(member) == smallest[member]);
  }
}

TEST_CASE("a copy of an interner outlives the original") {
  using Names = Interner<std::string, std::hash<std::string_view>>;
  auto first = std::make_unique<Names>();
  for (int i = 0; i < 100; ++i) CHECK(first->intern(std::to_string(i % 50)) == i % 50);
  Names copy = *first;
  first.reset();
  CHECK(copy.intern(std::string_view("7")) == 7);
  CHECK(copy[copy.intern(std::string_view("new"))] == "new");
}
