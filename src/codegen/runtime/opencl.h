/* What generated loops need of OpenCL C. */
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define TT_HAS_DOUBLE
#endif

typedef char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;

#define TT_KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define TT_FUNCTION static inline
#define TT_GLOBAL __global
#define TT_SHARED __local
#define TT_PRIVATE
#define TT_GROUP get_group_id(0)
#define TT_THREAD get_local_id(0)
#define TT_BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define TT_UNROLL(count) _Pragma("unroll")
#define TT_SINGLE(function) function
#define TT_INFINITY INFINITY
#define TT_NAN NAN
#define TT_FMA fma
