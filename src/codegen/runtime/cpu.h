/* What generated loops need of C. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TT_FUNCTION static inline
#define TT_GLOBAL
#define TT_PRIVATE _Alignas(64)
#define TT_PRAGMA(words) _Pragma(#words)
#define TT_UNROLL(count) TT_PRAGMA(GCC unroll count)
#define TT_SINGLE(function) function##f
#define TT_INFINITY INFINITY
#define TT_NAN NAN
#define TT_HAS_DOUBLE
#ifdef __FMA__
#define TT_FMA fmaf
#else
#define TT_FMA(a, b, c) ((a) * (b) + (c))
#endif

/* By the flags of scalars.h. */
static inline const char* tt_message(const int* fail) {
  static const char* const messages[] = {"out of memory", "an index is out of range", "integer division by 0",
                                         "an integer has no negative powers", "a cast is out of its type's range"};
  for (size_t flag = 0; flag < sizeof messages / sizeof *messages; ++flag) {
    if (fail[flag]) return messages[flag];
  }
  return NULL;
}
