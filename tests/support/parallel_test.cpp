#include "tautomer/support/parallel.hpp"

#include <algorithm>
#include <vector>

#include "testing.hpp"

using namespace tautomer;

TEST_CASE("nested loops on several threads run each task once") {
  for (const int threads : {1, 4}) {
    std::vector<int> runs(40 * 50);
    ThreadPool(threads).run([&] {
      parallel_for(
          40, [&](std::size_t row) { parallel_for(50, [&](std::size_t column) { ++runs[(row * 50) + column]; }); });
    });
    CHECK(std::ranges::count(runs, 1) == std::ssize(runs));
  }
}

TEST_CASE("a loop fails as its lowest failing task does, on any number of threads") {
  const auto fail_from_300 = [](std::size_t index) {
    if (index >= 300) throw Error("task " + std::to_string(index));
  };
  for (const int threads : {1, 4}) CHECK_ERROR(ThreadPool(threads).for_each(1000, fail_from_300), "task 300");
}
