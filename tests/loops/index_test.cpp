#include "tautomer/loop/index.hpp"

#include <functional>

#include "tautomer/support/random.hpp"
#include "testing.hpp"

using namespace tautomer;
using loop::Index;

namespace {

/// An index, and the same arithmetic done plainly.
struct DrawnIndex {
  Index index;
  std::function<std::int64_t(const ir::SizeValues&)> plain;
};

DrawnIndex draw_index(Random& random, int depth) {
  const ir::Size n = ir::Size::named("n");
  if (depth == 0) {
    const std::size_t which = random.below(3);
    const std::string name(1, "ijk"[which]);
    return {Index::variable(name, std::vector<ir::Size>{12, 4, n}[which]),
            [=](const ir::SizeValues& values) { return values.at(name); }};
  }
  const DrawnIndex a = draw_index(random, depth - 1);
  const ir::Size size = std::vector<ir::Size>{2, 3, 4, 8, 12, n, n * 2}[random.below(7)];
  const auto quotient = [=](const ir::SizeValues& values) {
    return ir::floor_div(a.plain(values), evaluate(size, values)).constant_part();
  };
  const DrawnIndex b = draw_index(random, static_cast<int>(random.below(static_cast<std::uint64_t>(depth))));
  switch (random.below(4)) {
    case 0:
      return {a.index * size + b.index,
              [=](const auto& values) { return (a.plain(values) * evaluate(size, values)) + b.plain(values); }};
    case 1: return {a.index - size, [=](const auto& values) { return a.plain(values) - evaluate(size, values); }};
    case 2: return {floor_div(a.index, size), quotient};
    default:
      return {floor_mod(a.index, size),
              [=](const auto& values) { return a.plain(values) - (quotient(values) * evaluate(size, values)); }};
  }
}

}  // namespace

TEST_CASE("an index keeps its value when it is simplified, and lies within its bounds") {
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const DrawnIndex drawn = draw_index(random, 4);
    const std::optional<loop::Interval> range =
        bounds(drawn.index, [](const std::string& name) { return name != "i"; });
    for (int point = 0; point < 5; ++point) {
      const std::int64_t n = random.between(1, 7);
      const ir::SizeValues values{
          {"n", n}, {"i", random.between(0, 11)}, {"j", random.between(0, 3)}, {"k", random.between(0, n - 1)}};
      INFO(to_string(drawn.index));
      const std::int64_t value = drawn.plain(values);
      REQUIRE(evaluate(drawn.index, values) == value);
      if (range) REQUIRE((evaluate(range->low, values) <= value && value <= evaluate(range->high, values)));
    }
  }
}

TEST_CASE("splitting and fusing cancel") {
  const Index i = Index::variable("i", 10);
  const Index j = Index::variable("j", 64);
  CHECK(floor_div(i * 64 + j, 64) == i);
  CHECK(floor_mod(i * 64 + j, 64) == j);
  CHECK(floor_div(j, 8) * 8 + floor_mod(j, 8) == j);
}
