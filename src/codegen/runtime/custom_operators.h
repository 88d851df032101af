/* Programs as custom operators of ONNX Runtime 1.17 or later. Its interface is a table of functions that only grows at
   the end, so the few that are needed go by their positions. */
#include <stdlib.h>

enum {
  CreateStatus = 0,
  CreateCustomOpDomain = 26,
  CustomOpDomain_Add = 27,
  AddCustomOpDomain = 28,
  GetTensorMutableData = 51,
  GetDimensionsCount = 61,
  GetDimensions = 62,
  GetTensorTypeAndShape = 65,
  KernelContext_GetInput = 90,
  KernelContext_GetOutput = 91,
  ReleaseStatus = 93,
  ReleaseTensorTypeAndShapeInfo = 99,
  KernelContext_ParallelFor = 274,
};

typedef void (*tt_function)(void);
static const tt_function* tt_api;

/* Each returns a status, which is null on success. */
#define TT_API(name, ...) ((void* (*)(__VA_ARGS__))tt_api[name])
#define TT_TRY(call)          \
  do {                        \
    void* failure = (call);   \
    if (failure) return failure; \
  } while (0)

typedef struct {
  /* An OrtCustomOp. */
  uint32_t version;
  tt_function methods[25];

  const char* name;
  tt_entry* program;
  size_t sizes, inputs;
  /* ONNX's numbers for the types of the inputs, and of the one output. */
  const int* types;
  /* For each input its rank and its axes. A negative length, ~n, is the size numbered n. */
  const int64_t* shapes;
  /* Returns the rank. */
  size_t (*output_shape)(const int64_t* sizes, int64_t* shape);
} tt_operator;

enum { tt_most_axes = 32 };

static void* tt_refuse(const char* cause) { return TT_API(CreateStatus, int, const char*)(1, cause); }

static int tt_parallel(void* context, tt_job* job, void* data, size_t count) {
  void* status = TT_API(KernelContext_ParallelFor, void*, tt_job*, size_t, size_t, void*)(context, job, count, 0, data);
  if (status) ((void (*)(void*))tt_api[ReleaseStatus])(status);
  return status != NULL;
}

static void* tt_match(void* tensor, const int64_t* wanted, int64_t* sizes) {
  void* info = NULL;
  size_t rank = 0;
  int64_t shape[tt_most_axes];
  TT_TRY(TT_API(GetTensorTypeAndShape, void*, void**)(tensor, &info));
  void* status = TT_API(GetDimensionsCount, void*, size_t*)(info, &rank);
  int fits = !status && (int64_t)rank == *wanted++;
  if (fits) status = TT_API(GetDimensions, void*, int64_t*, size_t)(info, shape, rank);
  ((void (*)(void*))tt_api[ReleaseTensorTypeAndShapeInfo])(info);
  TT_TRY(status);
  for (size_t axis = 0; axis < rank && fits; ++axis) {
    if (wanted[axis] < 0 && sizes[~wanted[axis]] < 0) sizes[~wanted[axis]] = shape[axis];
    fits = shape[axis] == (wanted[axis] < 0 ? sizes[~wanted[axis]] : wanted[axis]);
  }
  return fits ? NULL : tt_refuse("an input has not the shape that the model declares");
}

static void* tt_compute(const tt_operator* self, void* context) {
  int64_t sizes[self->sizes + 1], shape[tt_most_axes];
  void *buffers[self->inputs + 1], *tensor = NULL;
  for (size_t at = 0; at < self->sizes; ++at) sizes[at] = -1;
  const int64_t* wanted = self->shapes;
  for (size_t at = 0; at < self->inputs; ++at, wanted += 1 + *wanted) {
    TT_TRY(TT_API(KernelContext_GetInput, void*, size_t, void**)(context, at, &tensor));
    TT_TRY(tt_match(tensor, wanted, sizes));
    TT_TRY(TT_API(GetTensorMutableData, void*, void**)(tensor, &buffers[at]));
  }
  const size_t rank = self->output_shape(sizes, shape);
  for (size_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] < 0) return tt_refuse("an input is too short");
  }
  TT_TRY(TT_API(KernelContext_GetOutput, void*, size_t, int64_t*, size_t, void**)(context, 0, shape, rank, &tensor));
  TT_TRY(TT_API(GetTensorMutableData, void*, void**)(tensor, &buffers[self->inputs]));
  const char* error = self->program(&(tt_call){sizes, buffers, tt_parallel, context});
  return error ? tt_refuse(error) : NULL;
}

static void* tt_create(tt_operator* self, void* api, void* info, void** kernel) { return *kernel = self, NULL; }
static void tt_destroy(void* kernel) {}
static const char* tt_name(const tt_operator* self) { return self->name; }
static const char* tt_provider(const tt_operator* self) { return NULL; }
static int tt_input_type(const tt_operator* self, size_t at) { return self->types[at]; }
static size_t tt_input_count(const tt_operator* self) { return self->inputs; }
static int tt_output_type(const tt_operator* self, size_t at) { return self->types[self->inputs]; }
static size_t tt_output_count(const tt_operator* self) { return 1; }
/* "Required", and "in the default memory". */
static int tt_plain(const tt_operator* self, size_t at) { return 0; }

#define TT_METHODS \
  16, { \
    [1] = (tt_function)tt_name, (tt_function)tt_provider, (tt_function)tt_input_type, (tt_function)tt_input_count, \
    (tt_function)tt_output_type, (tt_function)tt_output_count, [8] = (tt_function)tt_destroy, (tt_function)tt_plain, \
    (tt_function)tt_plain, (tt_function)tt_plain, [16] = (tt_function)tt_create, (tt_function)tt_compute \
  }

/* `unfit` says why the processor cannot run them, if it cannot. The domain must outlive its sessions, and stays. */
static void* tt_register(void* options, const tt_function* const base, const char* unfit, const char* name, tt_operator* operators, size_t count) {
  const tt_function* (*get_api)(uint32_t) = (const tt_function* (*)(uint32_t))base[0];
  tt_api = get_api(17) ? get_api(17) : get_api(1);
  if (!get_api(17)) return tt_refuse("these kernels need ONNX Runtime 1.17 or later");
  if (unfit) return tt_refuse(unfit);
  void* domain = NULL;
  TT_TRY(TT_API(CreateCustomOpDomain, const char*, void**)(name, &domain));
  for (size_t at = 0; at < count; ++at) TT_TRY(TT_API(CustomOpDomain_Add, void*, void*)(domain, &operators[at]));
  return TT_API(AddCustomOpDomain, void*, void*)(options, domain);
}
