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
TT_INLINE int tt_any(tt_mask mask) { return _mm512_movepi32_mask((__m512i)mask); }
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
TT_INLINE int tt_any(tt_mask mask) { return __builtin_ia32_movmskps256((tt_vector)mask); }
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
#define TT_ELEMENTARY(name) __attribute__((const)) tt_vector tt_library_##name(tt_vector) __asm__(TT_LIBRARY("v_" #name "f"));
__attribute__((const)) tt_vector tt_pow(tt_vector, tt_vector) __asm__(TT_LIBRARY("vv_powf"));
#else
#define TT_ELEMENTARY(name) \
  static inline tt_vector tt_library_##name(tt_vector x) { TT_BY_LANE(name##f(x[lane])); }
static inline tt_vector tt_pow(tt_vector a, tt_vector b) { TT_BY_LANE(powf(a[lane], b[lane])); }
#endif
TT_ELEMENTARY(exp)
TT_ELEMENTARY(log)
TT_ELEMENTARY(sin)
TT_ELEMENTARY(cos)
TT_ELEMENTARY(tanh)
TT_ELEMENTARY(erf)
#define tt_log tt_library_log
#define tt_tanh tt_library_tanh
#define tt_erf tt_library_erf

#if LANES == 4
#define tt_exp tt_library_exp
#define tt_sin tt_library_sin
#define tt_cos tt_library_cos
#else
/* A call clobbers every vector register, so the usual arguments of the most common functions are dealt with in line. The
   coefficients are minimax fits of the relative error. Adding TT_ROUNDER leaves the nearest integer in the low bits. */
#define TT_ROUNDER 12582912.0f
#define TT_STEP(a, b, c) tt_fma(a, b, tt_splat(c))

TT_INLINE tt_vector tt_exp(tt_vector x) {
  if (__builtin_expect(tt_any(tt_fabs(x) > 86.0f), 0)) {
    /* The library takes a masked score lane by lane. */
    const tt_mask vanishes = x < -104.0f;
    return tt_select(vanishes, tt_splat(0), tt_library_exp(tt_select(vanishes, tt_splat(0), x)));
  }
  const tt_vector rounded = TT_STEP(x, tt_splat(1.442695f), TT_ROUNDER), n = rounded - TT_ROUNDER;
  const tt_vector r = tt_fma(n, tt_splat(1.9046542e-09f), tt_fma(n, tt_splat(-0.6931472f), x)), square = r * r;
  const tt_vector high = tt_fma(square, tt_splat(0.0013814489f), TT_STEP(r, tt_splat(0.008368733f), 0.04166839f));
  const tt_vector rest = tt_fma(square, high, TT_STEP(r, tt_splat(0.16666521f), 0.49999994f));
  const tt_vector scale = (tt_vector)(((tt_mask)rounded + 127) << 23);
  return tt_fma(tt_fma(square, rest, r), scale, scale);
}

/* The sine of x - n pi, which lies within a quarter turn of 0, with its sign flipped where `sign` has its top bit set. */
TT_INLINE tt_vector tt_reduced_sin(tt_vector x, tt_vector n, tt_mask sign) {
  const tt_vector r = tt_fma(n, tt_splat(3.430249e-15f), tt_fma(n, tt_splat(8.742278e-08f), tt_fma(n, tt_splat(-3.1415927f), x))), square = r * r;
  const tt_vector rest = tt_fma(square * square, TT_STEP(square, tt_splat(2.6055532e-06f), -0.00019809506f), TT_STEP(square, tt_splat(0.008333065f), -0.1666666f));
  return (tt_vector)((tt_mask)tt_fma(r * square, rest, r) ^ sign);
}

TT_INLINE tt_vector tt_sin(tt_vector x) {
  const tt_vector size = tt_fabs(x), rounded = TT_STEP(size, tt_splat(0.31830987f), TT_ROUNDER);
  if (__builtin_expect(tt_any(size > 8192.0f), 0)) return tt_library_sin(x);
  return tt_reduced_sin(size, rounded - TT_ROUNDER, (tt_mask)rounded << 31 ^ (tt_mask)x ^ (tt_mask)size);
}

TT_INLINE tt_vector tt_cos(tt_vector x) {
  const tt_vector size = tt_fabs(x), rounded = TT_STEP(size, tt_splat(0.31830987f), 0.5f) + TT_ROUNDER;
  if (__builtin_expect(tt_any(size > 8192.0f), 0)) return tt_library_cos(x);
  return tt_reduced_sin(size, rounded - TT_ROUNDER - 0.5f, (tt_mask)rounded << 31);
}
#endif
