/* OpenCL 1.2, loaded when it is first needed. Each function returns null, or why it failed. */
#include <dlfcn.h>
#include <stdio.h>

static void *tt_library, *tt_device, *tt_context, *tt_queue;
static _Thread_local char tt_text[4096];

#define TT_CALL(result, name, ...) ((result(*)(__VA_ARGS__))dlsym(tt_library, #name))

static const char* tt_status(int code, const char* doing) {
  if (code == 0) return NULL;
  snprintf(tt_text, sizeof tt_text, "OpenCL cannot %s: error %d", doing, code);
  return tt_text;
}

/* Takes the first GPU, or else the first device of any kind. */
static const char* tt_open(void) {
  if (tt_queue) return NULL;
  if (!(tt_library = dlopen("libOpenCL.so.1", RTLD_NOW))) return "OpenCL is not installed: libOpenCL.so.1 is missing";
  void* platforms[16];
  uint32_t count = 0;
  TT_CALL(int, clGetPlatformIDs, uint32_t, void**, uint32_t*)(16, platforms, &count);
  const uint64_t kinds[] = {4, 0xffffffff};
  for (int kind = 0; kind < 2; ++kind) {
    for (uint32_t at = 0; at < count && at < 16 && !tt_device; ++at)
      TT_CALL(int, clGetDeviceIDs, void*, uint64_t, uint32_t, void**, uint32_t*)(platforms[at], kinds[kind], 1, &tt_device, NULL);
  }
  if (!tt_device) return "OpenCL has no device; PoCL is a driver that needs no GPU";
  int code = 0;
  tt_context = TT_CALL(void*, clCreateContext, void*, uint32_t, void**, void*, void*, int*)(NULL, 1, &tt_device, NULL, NULL, &code);
  if (code == 0) tt_queue = TT_CALL(void*, clCreateCommandQueue, void*, void*, uint64_t, int*)(tt_context, tt_device, 0, &code);
  return tt_status(code, "open the device");
}

static void tt_close(void) {}

static const char* tt_compile(const char* source, void** module) {
  enum { single_precision = 0x101b, rounds_correctly = 1 << 7, build_log = 0x1183 };
  uint64_t abilities = 0;
  TT_CALL(int, clGetDeviceInfo, void*, uint32_t, size_t, void*, size_t*)(tt_device, single_precision, sizeof abilities, &abilities, NULL);
  const char* options = abilities & rounds_correctly ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
  int code = 0;
  void* program = TT_CALL(void*, clCreateProgramWithSource, void*, uint32_t, const char**, size_t*, int*)(tt_context, 1, &source, NULL, &code);
  if (code == 0) code = TT_CALL(int, clBuildProgram, void*, uint32_t, void**, const char*, void*, void*)(program, 1, &tt_device, options, NULL, NULL);
  if (!tt_status(code, "compile the loops")) return *module = program, NULL;
  int (*fetch)(void*, void*, uint32_t, size_t, void*, size_t*) = dlsym(tt_library, "clGetProgramBuildInfo");
  size_t bytes = 0;
  fetch(program, tt_device, build_log, 0, NULL, &bytes);
  char* log = calloc(bytes + 1, 1);
  if (log) fetch(program, tt_device, build_log, bytes, log, NULL);
  snprintf(tt_text, sizeof tt_text, "OpenCL cannot compile the loops: error %d\n%s", code, log ? log : "");
  free(log);
  return tt_text;
}

static const char* tt_allocate(void** memory, size_t bytes) {
  int code = 0;
  *memory = TT_CALL(void*, clCreateBuffer, void*, uint64_t, size_t, void*, int*)(tt_context, 1, bytes, NULL, &code);
  return tt_status(code, "allocate a buffer");
}

static void tt_release(void* memory) { TT_CALL(int, clReleaseMemObject, void*)(memory); }

static const char* tt_copy(void* memory, void* host, size_t bytes, int to_device) {
  int (*copy)(void*, void*, uint32_t, size_t, size_t, void*, uint32_t, void*, void*) = dlsym(tt_library, to_device ? "clEnqueueWriteBuffer" : "clEnqueueReadBuffer");
  return tt_status(copy(tt_queue, memory, 1, 0, bytes, host, 0, NULL, NULL), "copy a buffer");
}

static const char* tt_find(void* module, const char* name, void** kernel) {
  int code = 0;
  *kernel = TT_CALL(void*, clCreateKernel, void*, const char*, int*)(module, name, &code);
  return tt_status(code, "make a kernel");
}

/* Each argument has 8 bytes. */
static const char* tt_start(void* kernel, size_t groups, size_t threads, void** arguments, int count) {
  int code = 0;
  for (int at = 0; at < count && code == 0; ++at) code = TT_CALL(int, clSetKernelArg, void*, uint32_t, size_t, void*)(kernel, at, 8, arguments[at]);
  size_t all = groups * threads;
  if (code == 0)
    code = TT_CALL(int, clEnqueueNDRangeKernel, void*, void*, uint32_t, size_t*, size_t*, size_t*, uint32_t, void*, void*)(tt_queue, kernel, 1, NULL, &all, &threads, 0, NULL, NULL);
  return tt_status(code, "start a kernel");
}

static const char* tt_wait(void) { return tt_status(TT_CALL(int, clFinish, void*)(tt_queue), "finish the kernels"); }
