/* Arithmetic that is the same on every device. */
enum { TT_MEMORY, TT_INDEX, TT_DIVISION, TT_POWER, TT_CAST, TT_FLAGS };

TT_FUNCTION int64_t tt_min(int64_t a, int64_t b) { return a < b ? a : b; }
TT_FUNCTION int64_t tt_max(int64_t a, int64_t b) { return a < b ? b : a; }
TT_FUNCTION int64_t tt_floor_div(int64_t a, int64_t b) { return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0)); }
TT_FUNCTION int64_t tt_floor_mod(int64_t a, int64_t b) { return a - tt_floor_div(a, b) * b; }

TT_FUNCTION uint64_t tt_quotient(uint64_t a, uint64_t b, int is_signed, TT_GLOBAL int* fail) {
  if (b == 0) return fail[TT_DIVISION] = 1;
  return !is_signed ? a / b : (int64_t)b == -1 ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

TT_FUNCTION uint64_t tt_power(uint64_t a, uint64_t b, int is_signed, TT_GLOBAL int* fail) {
  if (is_signed && (int64_t)b < 0) return fail[TT_POWER] = 1;
  uint64_t power = 1;
  for (; b != 0; b >>= 1, a *= a) power *= b & 1 ? a : 1;
  return power;
}

typedef union {
  uint32_t bits;
  float value;
} tt_word;

TT_FUNCTION float tt_of_bits(uint32_t bits) {
  tt_word word;
  word.bits = bits;
  return word.value;
}

TT_FUNCTION uint32_t tt_bits(float value) {
  tt_word word;
  word.value = value;
  return word.bits;
}

TT_FUNCTION float tt_widen_bf16(uint16_t half_bits) { return tt_of_bits((uint32_t)half_bits << 16); }

TT_FUNCTION uint16_t tt_narrow_bf16(float value) {
  const uint32_t bits = tt_bits(value);
  return value != value ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

TT_FUNCTION float tt_widen_f16(uint16_t half_bits) {
  const uint32_t rest = half_bits & 0x7fff;
  const uint32_t size = rest < 0x400 ? tt_bits(rest / 16777216.0f) : (rest << 13) + (rest < 0x7c00 ? 0x38000000 : 0x70000000);
  return tt_of_bits(size | (uint32_t)(half_bits & 0x8000) << 16);
}

TT_FUNCTION uint16_t tt_narrow_f16(float value) {
  const uint32_t sign = tt_bits(value) >> 16 & 0x8000, rest = tt_bits(value) & 0x7fffffff;
  if (rest >= 0x47800000) return sign | (rest > 0x7f800000 ? 0x7e00 : 0x7c00);
  if (rest < 0x38800000) return sign | (uint32_t)TT_SINGLE(rint)(tt_of_bits(rest) * 16777216.0f);
  return sign | (rest - 0x38000000 + 0xfff + (rest >> 13 & 1)) >> 13;
}

#ifdef TT_HAS_DOUBLE
/* Rounding this again, to fewer bits, gives what rounding `value` once would. */
TT_FUNCTION float tt_round_to_odd(double value) {
  const float rounded = (float)value;
  if (rounded == value || value != value) return rounded;
  return tt_of_bits((tt_bits(rounded) - (fabs((double)rounded) > fabs(value))) | 1);
}
#endif
