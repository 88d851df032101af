/* Running nests on the CPU. */
typedef struct {
  const int64_t* sizes;
  void** buffers;
  /* Of the nest that is running. */
  int64_t jobs;
  int fail[TT_FLAGS];
} tt_frame;

static inline void* tt_allocate(tt_frame* frame, int64_t bytes) {
  void* memory = aligned_alloc(64, (tt_max(bytes, 0) | 63) + 1);
  if (!memory) frame->fail[TT_MEMORY] = 1;
  return memory;
}

/* The first iteration of a job. */
static inline int64_t tt_share(const tt_frame* frame, int64_t extent, int64_t job) {
  return extent / frame->jobs * job + tt_min(job, extent % frame->jobs);
}

static inline void tt_run(const tt_call* call, tt_frame* frame, tt_job* job, int64_t most_jobs, double steps) {
  const double steps_worth_a_job = 65536;
  if (tt_message(frame->fail)) return;
  frame->jobs = steps >= most_jobs * steps_worth_a_job ? most_jobs : (int64_t)(steps / steps_worth_a_job);
  if (frame->jobs > 1 && call->parallel && call->parallel(call->pool, job, frame, frame->jobs) == 0) return;
  frame->jobs = 1;
  job(frame, 0);
}
