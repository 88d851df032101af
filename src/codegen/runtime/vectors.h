/* Vectors of LANES floats. A lane of a mask is 0 or -1. */
typedef float tt_vector __attribute__((vector_size(4 * LANES)));
typedef float tt_unaligned __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int tt_mask __attribute__((vector_size(4 * LANES)));

#define TT_INLINE static inline __attribute__((always_inline))
#define TT_BY_LANE(expression)                                          \
  tt_vector result;                                                     \
  for (int lane = 0; lane < LANES; ++lane) result[lane] = (expression); \
  return result

#if LANES == 16
#include <immintrin.h>
#define TT_LIBRARY(name) "_ZGVeN16" name
#define TT_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#elif LANES == 8
#define TT_LIBRARY(name) "_ZGVdN8" name
#define TT_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7
#else
#define TT_LIBRARY(name) "_ZGVbN4" name
#define TT_NUMBERS 0, 1, 2, 3
#endif

/* Subtracting 0 keeps every value, -0 too. */
TT_INLINE tt_vector tt_splat(float value) { return value - (tt_vector){0}; }
TT_INLINE tt_mask tt_first(int count) { return (tt_mask){TT_NUMBERS} < count; }

#if LANES == 16
TT_INLINE tt_vector tt_load_first(const float* from, int count) { return _mm512_maskz_loadu_ps((1u << count) - 1, from); }
TT_INLINE void tt_store_first(float* to, tt_vector x, int count) { _mm512_mask_storeu_ps(to, (1u << count) - 1, x); }
TT_INLINE tt_vector tt_select(tt_mask mask, tt_vector a, tt_vector b) { return _mm512_mask_blend_ps(_mm512_movepi32_mask((__m512i)mask), b, a); }
TT_INLINE tt_vector tt_swap(tt_vector x, int step) { return _mm512_permutexvar_ps((__m512i)((tt_mask){TT_NUMBERS} ^ step), x); }
TT_INLINE tt_vector tt_fma(tt_vector a, tt_vector b, tt_vector c) { return _mm512_fmadd_ps(a, b, c); }
TT_INLINE tt_vector tt_sqrt(tt_vector x) { return _mm512_sqrt_ps(x); }
TT_INLINE tt_vector tt_rint(tt_vector x) { return _mm512_roundscale_ps(x, 8); }
TT_INLINE tt_vector tt_floor(tt_vector x) { return _mm512_roundscale_ps(x, 9); }
#elif LANES == 8
/* <immintrin.h> would take longer to compile than the loops. GCC and Clang both have these. */
TT_INLINE tt_vector tt_load_first(const float* from, int count) { return __builtin_ia32_maskloadps256((const tt_vector*)from, tt_first(count)); }
TT_INLINE void tt_store_first(float* to, tt_vector x, int count) { __builtin_ia32_maskstoreps256((tt_vector*)to, tt_first(count), x); }
TT_INLINE tt_vector tt_select(tt_mask mask, tt_vector a, tt_vector b) { return __builtin_ia32_blendvps256(b, a, (tt_vector)mask); }
TT_INLINE tt_vector tt_swap(tt_vector x, int step) { return __builtin_ia32_permvarsf256(x, (tt_mask){TT_NUMBERS} ^ step); }
TT_INLINE tt_vector tt_fma(tt_vector a, tt_vector b, tt_vector c) { return __builtin_ia32_vfmaddps256(a, b, c); }
TT_INLINE tt_vector tt_sqrt(tt_vector x) { return __builtin_ia32_sqrtps256(x); }
TT_INLINE tt_vector tt_rint(tt_vector x) { return __builtin_ia32_roundps256(x, 8); }
TT_INLINE tt_vector tt_floor(tt_vector x) { return __builtin_ia32_roundps256(x, 9); }
#else
TT_INLINE tt_vector tt_load_first(const float* from, int count) { TT_BY_LANE(lane < count ? from[lane] : 0); }
TT_INLINE void tt_store_first(float* to, tt_vector x, int count) { memcpy(to, &x, count * sizeof(float)); }
TT_INLINE tt_vector tt_select(tt_mask mask, tt_vector a, tt_vector b) { return (tt_vector)((mask & (tt_mask)a) | (~mask & (tt_mask)b)); }
TT_INLINE tt_vector tt_swap(tt_vector x, int step) { TT_BY_LANE(x[lane ^ step]); }
TT_INLINE tt_vector tt_fma(tt_vector a, tt_vector b, tt_vector c) { return a * b + c; }
TT_INLINE tt_vector tt_sqrt(tt_vector x) { TT_BY_LANE(sqrtf(x[lane])); }
TT_INLINE tt_vector tt_rint(tt_vector x) { TT_BY_LANE(rintf(x[lane])); }
TT_INLINE tt_vector tt_floor(tt_vector x) { TT_BY_LANE(floorf(x[lane])); }
#endif

/* Memory past the first `count` is not touched. */
TT_INLINE tt_vector tt_load(const float* from, int count) { return count == LANES ? *(const tt_unaligned*)from : tt_load_first(from, count); }

TT_INLINE void tt_store(float* to, tt_vector x, int count) {
  if (count == LANES) {
    *(tt_unaligned*)to = x;
  } else {
    tt_store_first(to, x, count);
  }
}

TT_INLINE tt_vector tt_fabs(tt_vector x) { return (tt_vector)((tt_mask)x & 0x7fffffff); }
/* A NaN wins. */
TT_INLINE tt_vector tt_maximum(tt_vector a, tt_vector b) { return tt_select((a >= b) | (a != a), a, b); }
TT_INLINE tt_vector tt_minimum(tt_vector a, tt_vector b) { return tt_select((a <= b) | (a != a), a, b); }

#if defined __x86_64__ && __GLIBC__ == 2 && __GLIBC_MINOR__ >= 35
/* glibc's libmvec. */
#define TT_ELEMENTARY(name) __attribute__((const)) tt_vector tt_##name(tt_vector) __asm__(TT_LIBRARY("v_" #name "f"));
__attribute__((const)) tt_vector tt_pow(tt_vector, tt_vector) __asm__(TT_LIBRARY("vv_powf"));
#else
#define TT_ELEMENTARY(name) \
  static inline tt_vector tt_##name(tt_vector x) { TT_BY_LANE(name##f(x[lane])); }
static inline tt_vector tt_pow(tt_vector a, tt_vector b) { TT_BY_LANE(powf(a[lane], b[lane])); }
#endif
TT_ELEMENTARY(exp)
TT_ELEMENTARY(log)
TT_ELEMENTARY(sin)
TT_ELEMENTARY(cos)
TT_ELEMENTARY(tanh)
TT_ELEMENTARY(erf)
