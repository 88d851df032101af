/* What generated loops need of CUDA. Compile with --fmad=false. */
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;

#define TT_KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define TT_FUNCTION static __device__ inline
#define TT_GLOBAL
#define TT_SHARED __shared__
#define TT_PRIVATE
#define TT_GROUP blockIdx.x
#define TT_THREAD threadIdx.x
#define TT_BARRIER __syncthreads()
#define TT_UNROLL(count) _Pragma("unroll")
#define TT_SINGLE(function) function##f
#define TT_INFINITY __int_as_float(0x7f800000)
#define TT_NAN __int_as_float(0x7fc00000)
#define TT_HAS_DOUBLE
#define TT_FMA fmaf
