#include "workers.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

namespace tautomer::egraph {

struct Workers::Arena {
  tbb::task_arena arena;
};

Workers::Workers(int threads) : threads_(threads) {}

Workers::~Workers() = default;

void Workers::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (threads_ <= 1 || count <= 1) {
    for (std::size_t number = 0; number < count; ++number) task(number);
    return;
  }
  if (!arena_) {
    arena_ = std::make_unique<Arena>();
    arena_->arena.initialize(std::min(threads_, tbb::info::default_concurrency()));
  }
  arena_->arena.execute([&] { tbb::parallel_for(std::size_t{0}, count, task, tbb::simple_partitioner()); });
}

}  // namespace tautomer::egraph
