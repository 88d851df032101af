/* CUDA's driver and NVRTC, loaded when they are first needed. Each function returns null, or why it failed. */
#include <dlfcn.h>
#include <stdio.h>

static void *tt_driver, *tt_compiler, *tt_context;
static int tt_device;
static _Thread_local char tt_text[4096];

#define TT_CALL(name, ...) ((int (*)(__VA_ARGS__))dlsym(tt_driver, #name))
#define TT_NVRTC(name, ...) ((int (*)(__VA_ARGS__))dlsym(tt_compiler, #name))

static const char* tt_status(int code, const char* doing) {
  if (code == 0) return NULL;
  const char* cause = NULL;
  TT_CALL(cuGetErrorString, int, const char**)(code, &cause);
  snprintf(tt_text, sizeof tt_text, "CUDA cannot %s: %s", doing, cause ? cause : "unknown error");
  return tt_text;
}

static const char* tt_open(void) {
  int code = 0;
  if (!tt_context) {
    if (!(tt_driver = dlopen("libcuda.so.1", RTLD_NOW))) return "there is no NVIDIA driver: libcuda.so.1 is missing";
    if (!(tt_compiler = dlopen("libnvrtc.so.12", RTLD_NOW)) && !(tt_compiler = dlopen("libnvrtc.so.13", RTLD_NOW)))
      return "NVRTC is not installed: put the folder of libnvrtc.so.12 or .13 in LD_LIBRARY_PATH";
    code = TT_CALL(cuInit, unsigned)(0);
    if (code == 0) code = TT_CALL(cuDeviceGet, int*, int)(&tt_device, 0);
    if (code == 0) code = TT_CALL(cuDevicePrimaryCtxRetain, void**, int)(&tt_context, tt_device);
  }
  if (code == 0) code = TT_CALL(cuCtxPushCurrent_v2, void*)(tt_context);
  return tt_status(code, "open a GPU");
}

/* Gives the caller's thread back the context that it had. */
static void tt_close(void) {
  void* context = NULL;
  TT_CALL(cuCtxPopCurrent_v2, void**)(&context);
}

/* To machine code, which a driver older than NVRTC can still load. */
static const char* tt_compile(const char* source, void** module) {
  enum { capability_major = 75, capability_minor = 76 };
  int major = 0, minor = 0;
  TT_CALL(cuDeviceGetAttribute, int*, int, int)(&major, capability_major, tt_device);
  TT_CALL(cuDeviceGetAttribute, int*, int, int)(&minor, capability_minor, tt_device);
  char architecture[48];
  snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%d%d", major, minor);
  const char* options[] = {architecture, "--fmad=false", "-w"};
  void* program = NULL;
  if (TT_NVRTC(nvrtcCreateProgram, void**, const char*, const char*, int, void*, void*)(&program, source, "loops.cu", 0, NULL, NULL))
    return "NVRTC cannot start";
  const int failed = TT_NVRTC(nvrtcCompileProgram, void*, int, const char**)(program, 3, options);
  int (*measure)(void*, size_t*) = dlsym(tt_compiler, failed ? "nvrtcGetProgramLogSize" : "nvrtcGetCUBINSize");
  int (*fetch)(void*, char*) = dlsym(tt_compiler, failed ? "nvrtcGetProgramLog" : "nvrtcGetCUBIN");
  size_t bytes = 0;
  measure(program, &bytes);
  char* result = calloc(bytes + 1, 1);
  const char* error = result ? tt_text : "out of memory";
  if (result) fetch(program, result);
  if (result && failed) snprintf(tt_text, sizeof tt_text, "NVRTC cannot compile the loops\n%s", result);
  if (result && !failed) error = tt_status(TT_CALL(cuModuleLoadData, void**, void*)(module, result), "load the loops");
  free(result);
  TT_NVRTC(nvrtcDestroyProgram, void**)(&program);
  return error;
}

static const char* tt_allocate(void** memory, size_t bytes) { return tt_status(TT_CALL(cuMemAlloc_v2, void**, size_t)(memory, bytes), "allocate a buffer"); }

static void tt_release(void* memory) { TT_CALL(cuMemFree_v2, void*)(memory); }

static const char* tt_copy(void* memory, void* host, size_t bytes, int to_device) {
  return tt_status(to_device ? TT_CALL(cuMemcpyHtoD_v2, void*, void*, size_t)(memory, host, bytes) : TT_CALL(cuMemcpyDtoH_v2, void*, void*, size_t)(host, memory, bytes), "copy a buffer");
}

static const char* tt_find(void* module, const char* name, void** kernel) {
  return tt_status(TT_CALL(cuModuleGetFunction, void**, void*, const char*)(kernel, module, name), "find a kernel");
}

static const char* tt_start(void* kernel, size_t groups, size_t threads, void** arguments, int count) {
  if (groups > INT32_MAX) return "a kernel needs more than 2^31 blocks";
  return tt_status(TT_CALL(cuLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void*)(kernel, groups, 1, 1, threads, 1, 1, 0, NULL, arguments, NULL), "start a kernel");
}

static const char* tt_wait(void) { return tt_status(TT_CALL(cuCtxSynchronize, void)(), "finish the kernels"); }
