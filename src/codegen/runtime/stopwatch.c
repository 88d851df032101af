/* Runs a candidate in a process of its own: stopwatch LIBRARY THREADS SECONDS CASE...
   A case is a file of 64-bit words: the counts of sizes, inputs and buffers, the sizes, and the buffers' bytes. The
   buffers follow, each at a multiple of 64 bytes, and the outputs are written there. The first case is then repeated
   for about SECONDS, and the least time is printed. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static void quit(const char* cause) {
  puts(cause);
  exit(1);
}

static tt_call open_case(const char* path, int* threads) {
  const int file = open(path, O_RDWR);
  char* start = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (start == MAP_FAILED) quit("cannot read the inputs");
  const int64_t *counts = (const int64_t*)start, *sizes = counts + 3, *bytes = sizes + counts[0];
  void** buffers = calloc(counts[2], sizeof(void*));
  size_t offset = 8 * (3 + counts[0] + counts[2]);
  for (int64_t at = 0; at < counts[2]; offset += bytes[at++]) {
    offset = (offset + 63) / 64 * 64;
    buffers[at] = start + offset;
    if (at >= counts[1]) memset(buffers[at], 0xff, bytes[at]);
  }
  return (tt_call){sizes, buffers, tt_on_threads, threads};
}

int main(int count, char** words) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  void* library = dlopen(words[1], RTLD_NOW);
  if (!library) quit(dlerror());
  tt_entry* program = (tt_entry*)dlsym(library, "tt_program0");
  int threads = atoi(words[2]);
  tt_call call;
  for (int at = count - 1; at >= 4; --at) {
    call = open_case(words[at], &threads);
    const char* error = program(&call);
    if (error) quit(error);
  }
  double least = 1e30, on_device = 0;
  call.seconds = &on_device;
  /* A quick program runs many times between two readings of the clock. */
  int batch = 1;
  for (double end = omp_get_wtime() + atof(words[3]); least == 1e30 || omp_get_wtime() < end;) {
    const double start = omp_get_wtime();
    for (int run = 0; run < batch; ++run) program(&call);
    const double passed = omp_get_wtime() - start, each = on_device > 0 ? on_device : passed / batch;
    if (each < least) least = each;
    if (passed < 2e-5) batch *= 2;
  }
  printf("\n%.9f", least);
  return 0;
}
