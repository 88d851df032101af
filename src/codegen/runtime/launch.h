/* Running nests on a GPU, through either driver. */
#include <pthread.h>
#include <time.h>

typedef struct {
  const char* source;
  int sizes, inputs, outputs, buffers, nests;
  /* Null until the first call. */
  void** kernels;
} tt_program;

typedef struct {
  int64_t groups, threads;
  int count;
  const int* buffers;
} tt_launch;

static const char* tt_prepare(tt_program* program) {
  if (program->kernels) return NULL;
  void* module = NULL;
  void** kernels = calloc(program->nests + 1, sizeof(void*));
  const char* error = kernels ? tt_compile(program->source, &module) : "out of memory";
  for (int nest = 0; nest < program->nests && !error; ++nest) {
    char name[32];
    snprintf(name, sizeof name, "nest%d", nest);
    error = tt_find(module, name, &kernels[nest]);
  }
  if (error) free(kernels);
  program->kernels = error ? NULL : kernels;
  return error;
}

/* `memory` has the buffers, and then the flags of failures. */
static const char* tt_start_all(const tt_call* call, const tt_program* program, const tt_launch* launches, void** memory) {
  const char* error = NULL;
  for (int nest = 0; nest < program->nests && !error; ++nest) {
    const tt_launch* launch = &launches[nest];
    void* arguments[1 + program->sizes + launch->count];
    int count = 0;
    arguments[count++] = &memory[program->buffers];
    for (int at = 0; at < program->sizes; ++at) arguments[count++] = (void*)&call->sizes[at];
    for (int at = 0; at < launch->count; ++at) arguments[count++] = &memory[launch->buffers[at]];
    if (launch->groups > 0) error = tt_start(program->kernels[nest], launch->groups, launch->threads, arguments, count);
  }
  return error;
}

/* Several runs in a row, so that the wait for the last counts little. */
static const char* tt_time(const tt_call* call, const tt_program* program, const tt_launch* launches, void** memory) {
  const int runs = 8;
  struct timespec start, end;
  const char* error = tt_wait();
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int run = 0; run < runs && !error; ++run) error = tt_start_all(call, program, launches, memory);
  if (!error) error = tt_wait();
  clock_gettime(CLOCK_MONOTONIC, &end);
  *call->seconds = (end.tv_sec - start.tv_sec + 1e-9 * (end.tv_nsec - start.tv_nsec)) / runs;
  return error;
}

static const char* tt_run(const tt_call* call, tt_program* program, const int64_t* bytes, const tt_launch* launches) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  int fail[TT_FLAGS] = {0};
  void* memory[program->buffers + 1];
  memset(memory, 0, sizeof memory);
  pthread_mutex_lock(&lock);
  const char* const unopened = tt_open();
  const char* error = unopened ? unopened : tt_prepare(program);
  for (int at = 0; at < program->buffers && !error; ++at) {
    error = tt_allocate(&memory[at], tt_max(bytes[at], 8));
    if (!error && at < program->inputs && bytes[at] > 0) error = tt_copy(memory[at], call->buffers[at], bytes[at], 1);
  }
  if (!error) error = tt_allocate(&memory[program->buffers], sizeof fail);
  if (!error) error = tt_copy(memory[program->buffers], fail, sizeof fail, 1);
  if (!error) error = tt_start_all(call, program, launches, memory);
  if (!error && call->seconds) error = tt_time(call, program, launches, memory);
  if (!error) error = tt_copy(memory[program->buffers], fail, sizeof fail, 0);
  for (int at = program->inputs; at < program->inputs + program->outputs && !error; ++at) {
    if (bytes[at] > 0) error = tt_copy(memory[at], call->buffers[at], bytes[at], 0);
  }
  for (int at = 0; at <= program->buffers; ++at) {
    if (memory[at]) tt_release(memory[at]);
  }
  if (!unopened) tt_close();
  pthread_mutex_unlock(&lock);
  return error ? error : tt_message(fail);
}
