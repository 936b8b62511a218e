// The contract's conversions in integer arithmetic, so that they need neither fp16 nor fp64 and do
// not depend on how the device treats subnormals. A number is its bits, in the low end of a ulong.

// As `Kind`.
enum { BOOL, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64, C64, C128, RECORD };

INLINE bool is_complex(int kind) { return kind >= C64; }
INLINE bool is_float(int kind) { return kind >= F16; }
INLINE bool is_signed(int kind) { return kind % 2 == 1; }  // For integers.
INLINE int part_of(int kind) { return is_complex(kind) ? kind - 2 : kind; }

// These three take a kind that is not complex.
INLINE int bits_of(int kind) {
  if (is_float(kind)) return kind == F64 ? 64 : (kind == F32 ? 32 : 16);
  return kind == BOOL ? 8 : 8 << (kind - 1) / 2;
}
// A byte for each of F16 to F64. Oclgrind gets a chain of tests wrong here.
INLINE int fraction_bits(int kind) { return (10 | 7 << 8 | 23 << 16 | 52 << 24) >> 8 * (kind - F16) & 255; }
INLINE int top_exponent(int kind) { return kind == F64 ? 2047 : (kind == F16 ? 31 : 255); }

// The float nearest to magnitude * 2^exponent, ties to even, without its sign.
INLINE ulong round_to_float(int kind, ulong magnitude, int exponent) {
  if (magnitude == 0) return 0;
  const int fraction = fraction_bits(kind);
  const int highest = 63 - (int)clz(magnitude);
  const int biased = highest + exponent + top_exponent(kind) / 2;
  if (biased >= top_exponent(kind)) return (ulong)top_exponent(kind) << fraction;
  const int field = max(biased, 1);
  const int dropped = highest - fraction + field - biased;
  if (dropped > 64) return 0;
  ulong kept = 0;
  if (dropped <= 0) {
    kept = magnitude << -dropped;
  } else {
    kept = magnitude >> 1 >> (dropped - 1);
    const ulong rest = magnitude << (64 - dropped);
    kept += (rest | (kept & 1)) > (1UL << 63);
  }
  // The leading bit adds one to the field, and a carry goes on into it, up to infinity.
  return ((ulong)(field - 1) << fraction) + kept;
}

INLINE ulong truncate_to_integer(int kind, bool negative, ulong magnitude, int exponent) {
  const ulong highest = ~0UL >> (64 - bits_of(kind) + is_signed(kind));
  const ulong limit = negative ? (is_signed(kind) ? highest + 1 : 0) : highest;
  ulong whole = limit;
  if (exponent <= -64) {
    whole = 0;
  } else if (exponent <= 0) {
    whole = min(magnitude >> -exponent, limit);
  } else if (exponent <= (int)clz(magnitude)) {
    whole = min(magnitude << exponent, limit);
  }
  return negative ? 0 - whole : whole;
}

INLINE ulong convert_float_bits(int to, int from, ulong bits) {
  const int fraction = fraction_bits(from);
  const bool negative = bits >> (bits_of(from) - 1) & 1;
  const int field = (int)(bits >> fraction) & top_exponent(from);
  const ulong low = bits & ((1UL << fraction) - 1);
  const ulong magnitude = field == 0 ? low : low | 1UL << fraction;
  const int exponent = max(field, 1) - top_exponent(from) / 2 - fraction;
  const bool special = field == top_exponent(from);
  if (to == BOOL) return magnitude != 0;
  if (!is_float(to)) {
    if (special && low != 0) return 0;
    return truncate_to_integer(to, negative, magnitude, special ? 64 : exponent);
  }
  const ulong sign = (ulong)negative << (bits_of(to) - 1);
  if (!special) return sign | round_to_float(to, magnitude, exponent);
  return sign | (ulong)(2 * top_exponent(to) + (low != 0)) << (fraction_bits(to) - 1);
}

// The commonest narrowing, in 32 bits. Floats in [0.5, 1) are spaced as binary16 subnormals are.
INLINE uint half_from_float(uint bits) {
  const uint magnitude = bits & 0x7fffffff;
  uint result = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  if (magnitude < 113U << 23) result = as_uint(as_float(magnitude) + 0.5F) - 0x3f000000;
  if (magnitude >= 143U << 23) result = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
  return (bits >> 16 & 0x8000) | result;
}

// Between kinds that are not complex. The result may have stray bits above its width.
INLINE ulong convert_bits(int to, int from, ulong bits) {
  if (to == from) return bits;
  if (to == F32 && from == U8) return as_uint((float)(uint)bits);
  if (to == F32 && from == BF16) return bits << 16;
  if (to == F16 && from == F32) return half_from_float((uint)bits);
  if (to == BF16 && from == F32) {
    const uint x = (uint)bits;
    return ((x & 0x7fffffff) > 0x7f800000 ? x | 0x400000 : x + 0x7fff + (x >> 16 & 1)) >> 16;
  }
  if (is_float(from)) return convert_float_bits(to, from, bits);
  const int unused = 64 - bits_of(from);
  if (from == BOOL) bits = bits != 0;
  if (is_signed(from)) bits = (ulong)((long)(bits << unused) >> unused);
  if (!is_float(to)) return to == BOOL ? bits != 0 : bits;
  const bool negative = is_signed(from) && (long)bits < 0;
  return (ulong)negative << (bits_of(to) - 1) | round_to_float(to, negative ? 0 - bits : bits, 0);
}

INLINE ulong within(int kind, ulong bits) { return bits & ~0UL >> (64 - bits_of(kind)); }

INLINE ulong negated(int kind, ulong bits) {
  if (kind == BOOL) return bits;
  return is_float(kind) ? bits ^ 1UL << (bits_of(kind) - 1) : within(kind, 0 - bits);
}

INLINE ulong swapped(int kind, ulong bits) {
  return as_ulong(as_uchar8(bits).s76543210) >> (64 - bits_of(kind));
}

// An `ElementOp` that does not combine, on a real and an imaginary part; a real source has zero for the latter.
INLINE ulong2 transform(ElementOp op, ulong2 value) {
  const int from = part_of(op.src);
  const int to = part_of(op.dst);
  ulong parts[2] = {value.x, value.y};
  UNROLL for (int i = 0; i < 2; ++i) {
    ulong bits = parts[i];
    if (i == 0 || is_complex(op.src)) {
      if (op.swap_src) bits = swapped(from, bits);
      if (op.negate_src) bits = negated(from, bits);
      bits = within(to, convert_bits(to, from, bits));
    }
    if (op.negate_dst != (i == 1 && op.conjugate)) bits = negated(to, bits);
    parts[i] = op.swap_dst ? swapped(to, bits) : bits;
  }
  return (ulong2)(parts[0], parts[1]);
}
