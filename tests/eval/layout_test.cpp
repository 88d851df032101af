#include "tautomer/eval/layout.hpp"

#include <numeric>

#include "tautomer/support/random.hpp"
#include "testing.hpp"

namespace tautomer::eval {
namespace {

ir::Extents random_factors(std::int64_t count, Random& random) {
  ir::Extents extents;
  while (count > 1 || random.below(3) == 0) {
    const std::int64_t factor = random.between(1, count);
    if (count % factor != 0) continue;
    extents.push_back(factor);
    count /= factor;
  }
  return extents;
}

}  // namespace

TEST_CASE("a reshape that needs no copy keeps every element's position") {
  Random random(1);
  int without_copy = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    Layout layout = Layout::dense(random_factors(24, random));
    const std::size_t rank = layout.extents.size();
    ir::Axes order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[random.below(rank)], order[random.below(rank)]);
    layout = layout.permuted(order);
    const std::size_t axis = random.below(rank);
    const std::int64_t start = random.between(0, layout.extents[axis] - 1);
    layout = layout.sliced(axis, start, layout.extents[axis] - start);
    ir::Extents wider = layout.extents;
    wider.insert(wider.begin(), random.between(1, 2));
    layout = layout.broadcast(wider);

    const auto reshaped = layout.reshaped(random_factors(static_cast<std::int64_t>(layout.count()), random));
    if (!reshaped) continue;
    ++without_copy;
    REQUIRE(reshaped->positions() == layout.positions());
  }
  CHECK(without_copy > 500);
}

}  // namespace tautomer::eval
