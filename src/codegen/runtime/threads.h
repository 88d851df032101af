/* Threads for a caller that has none to lend. */
#include <omp.h>

/* `pool` points to their number, which is 0 for OpenMP's default. */
static int tt_on_threads(void* pool, tt_job* job, void* data, size_t count) {
  const int threads = *(const int*)pool > 0 ? *(const int*)pool : omp_get_max_threads();
  if (threads == 1) return 1;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (size_t number = 0; number < count; ++number) job(data, number);
  return 0;
}
