/* How a program is called, on any device. */
#include <stddef.h>
#include <stdint.h>

typedef void tt_job(void* data, size_t number);

typedef struct {
  const int64_t* sizes;
  /* The inputs and then the outputs, in the host's memory. None overlaps an output. */
  void* const* buffers;
  /* Runs the jobs numbered below `count` on the caller's threads, and returns 0 if it did. May be null. */
  int (*parallel)(void* pool, tt_job* job, void* data, size_t count);
  void* pool;
  /* If not null, a GPU's program says how long it took without the copying. */
  double* seconds;
} tt_call;

/* Returns null, or why it failed. */
typedef const char* tt_entry(const tt_call* call);
