// The OpenCL versions of the kernels in kernels/elements.hpp and kernels/rows.hpp. Those files
// explain how they work.

#ifdef DST_BYTES

#define ELEMENT_KERNEL(name, To, From, function)                                                  \
  KERNEL name(BUFFERS, PARAMS(ElementParams)) {                                                   \
    EACH_THREAD(thread) {                                                                         \
      for (uint first = BLOCK_INDEX * block_threads * loads_per_thread + thread; first < P.count; \
           first += BLOCK_COUNT * block_threads * loads_per_thread) {                             \
        uint index[loads_per_thread];                                                             \
        ulong to[loads_per_thread];                                                               \
        ulong from[loads_per_thread];                                                             \
        From values[loads_per_thread];                                                            \
        To old[loads_per_thread];                                                                 \
        UNROLL for (int u = 0; u < loads_per_thread; ++u) {                                       \
          index[u] = first + u * block_threads;                                                   \
          to[u] = P.dst;                                                                          \
          from[u] = P.src;                                                                        \
          values[u] = 0;                                                                          \
          old[u] = 0;                                                                             \
        }                                                                                         \
        WALK(loads_per_thread, index, to, from)                                                   \
        UNROLL for (int u = 0; u < loads_per_thread; ++u) {                                       \
          if (first + u * block_threads < P.count)                                                \
            values[u] = *(global const From*)(src_buffer + from[u]);                              \
          if (COMBINES && P.op.combination.reads_dst && first + u * block_threads < P.count)      \
            old[u] = *(global const To*)(dst_buffer + to[u]);                                     \
        }                                                                                         \
        UNROLL for (int u = 0; u < loads_per_thread; ++u) {                                       \
          if (first + u * block_threads < P.count)                                                \
            *(global To*)(dst_buffer + to[u]) = function(P.op.combination, values[u], old[u]);    \
        }                                                                                         \
      }                                                                                           \
    }                                                                                             \
  }

ELEMENT_KERNEL(elements, Dst, Src, apply)

// Moves have no vector kernel, because a wider move does the same.
#if DST_KIND != KIND_RECORD && DST_VECTOR_BYTES > DST_BYTES
#define VECTOR_LANES (DST_VECTOR_BYTES / DST_BYTES)

INLINE BITS(DST_VECTOR_BYTES) apply_to_lanes(Combination how, BITS(SRC_VECTOR_BYTES) values,
                                             BITS(DST_VECTOR_BYTES) old) {
  union {
    BITS(SRC_VECTOR_BYTES) all;
    Src lane[VECTOR_LANES];
  } in = {values};
  union {
    BITS(DST_VECTOR_BYTES) all;
    Dst lane[VECTOR_LANES];
  } out = {old};
  UNROLL for (int i = 0; i < VECTOR_LANES; ++i) out.lane[i] = apply(how, in.lane[i], out.lane[i]);
  return out.all;
}

ELEMENT_KERNEL(vectors, BITS(DST_VECTOR_BYTES), BITS(SRC_VECTOR_BYTES), apply_to_lanes)
#endif

#else

INLINE ulong read_part(global const uchar* buffer, ulong offset, int bytes) {
  global const uchar* const at = buffer + offset;
  if ((offset & (bytes - 1)) == 0) {
    if (bytes == 8) return *(global const ulong*)at;
    if (bytes == 4) return *(global const uint*)at;
    if (bytes == 2) return *(global const ushort*)at;
  }
  ulong bits = 0;
  NO_UNROLL for (int i = bytes - 1; i >= 0; --i) bits = bits << 8 | at[i];
  return bits;
}

INLINE void write_part(global uchar* buffer, ulong offset, int bytes, ulong bits) {
  global uchar* const at = buffer + offset;
  const int whole = (offset & (bytes - 1)) == 0 ? bytes : 1;
  if (whole == 8) {
    *(global ulong*)at = bits;
  } else if (whole == 4) {
    *(global uint*)at = (uint)bits;
  } else if (whole == 2) {
    *(global ushort*)at = (ushort)bits;
  } else {
    NO_UNROLL for (int i = 0; i < bytes; ++i) at[i] = (uchar)(bits >> 8 * i);
  }
}

INLINE ulong2 read_parts(global const uchar* buffer, ulong offset, int kind) {
  const int bytes = bits_of(part_of(kind)) / 8;
  return (ulong2)(read_part(buffer, offset, bytes),
                  is_complex(kind) ? read_part(buffer, offset + bytes, bytes) : 0);
}

static void apply_generic(BUFFERS, ElementOp op, ulong to, ulong from) {
  const int bytes = bits_of(part_of(op.dst)) / 8;
  ulong2 value = read_parts(src_buffer, from, op.src);
  if (op.combination.arithmetic == none) {
    value = transform(op, value);
  } else {
    value = combine_parts(op, value,
                          op.combination.reads_dst ? read_parts(dst_buffer, to, op.dst) : 0);
  }
  write_part(dst_buffer, to, bytes, value.x);
  if (is_complex(op.dst)) write_part(dst_buffer, to + bytes, bytes, value.y);
}

KERNEL elements(BUFFERS, PARAMS(ElementParams)) {
  const ElementOp op = P.op;
  EACH_THREAD(thread) {
    for (uint element = BLOCK_INDEX * block_threads + thread; element < P.count;
         element += BLOCK_COUNT * block_threads) {
      uint index[1] = {element};
      ulong to[1] = {P.dst};
      ulong from[1] = {P.src};
      WALK(1, index, to, from)
      apply_generic(dst_buffer, src_buffer, op, to[0], from[0]);
    }
  }
}

KERNEL store(BUFFERS, PARAMS(StoreParams)) {
  EACH_THREAD(thread) {
    for (uint i = BLOCK_INDEX * block_threads + thread; i < P.count;
         i += BLOCK_COUNT * block_threads) {
      dst_buffer[P.dst + i] = P.bytes[i % P.period];
    }
  }
}

// Returns the 16 bytes from `shift` onwards, of the 32 in `low` and `high`.
INLINE uint4 shifted(uint4 low, uint4 high, uint shift) {
  uint8 words = (uint8)(low, high);
  if (shift & 8) words = words.s23456701;
  if (shift & 4) words = words.s12345670;
  const uint bits = shift % 4 * 8;
  return words.s0123 >> bits | words.s1234 << 1 << (31 - bits);
}

// Writes those bytes of `value` that lie in [begin, end).
INLINE void write_clipped(global uchar* buffer, ulong offset, uint4 value, int begin, int end) {
  const uint words[4] = {value.x, value.y, value.z, value.w};
  UNROLL for (int at = 0; at < 16; at += 4) {
    if (at >= begin && at + 4 <= end) {
      *(global uint*)(buffer + (offset + at)) = words[at / 4];
    } else if (at + 4 > begin && at < end) {
      UNROLL for (int i = at; i < at + 4; ++i) {
        if (i >= begin && i < end) buffer[offset + i] = (uchar)(words[at / 4] >> i % 4 * 8);
      }
    }
  }
}

KERNEL rows(BUFFERS, PARAMS(RowParams)) {
  EACH_THREAD(thread) {
    for (uint first = BLOCK_INDEX * block_threads * row_slots_per_thread + thread; first < P.slots;
         first += BLOCK_COUNT * block_threads * row_slots_per_thread) {
      uint row[row_slots_per_thread];
      int start[row_slots_per_thread];
      ulong to[row_slots_per_thread];
      ulong from[row_slots_per_thread];
      uint4 low[row_slots_per_thread];
      uint4 high[row_slots_per_thread];
      UNROLL for (int u = 0; u < row_slots_per_thread; ++u) {
        row[u] = first + u * block_threads;
        start[u] = (int)PEEL(P.slots_per_row, row[u]) * 16;
        to[u] = P.dst;
        from[u] = P.src;
        low[u] = high[u] = 0;
      }
      WALK(row_slots_per_thread, row, to, from)
      UNROLL for (int u = 0; u < row_slots_per_thread; ++u) {
        start[u] -= (int)(to[u] % 16);
        if (first + u * block_threads >= P.slots) start[u] = P.row_length;
        if (start[u] >= P.row_length) continue;
        to[u] += start[u];
        from[u] += start[u];
        const int shift = (int)(from[u] % 16);
        const int boundary = start[u] - shift + 16;
        const ulong aligned = from[u] - shift;
        if (boundary > 0) {
          low[u] = read_clipped(src_buffer, aligned, P.readable.begin, P.readable.end);
        }
        if (shift != 0 && boundary < P.row_length) {
          high[u] = read_clipped(src_buffer, aligned + 16, P.readable.begin, P.readable.end);
        }
      }
      UNROLL for (int u = 0; u < row_slots_per_thread; ++u) {
        if (start[u] >= P.row_length) continue;
        const uint4 value = shifted(low[u], high[u], (uint)(from[u] % 16));
        if (start[u] >= 0 && start[u] + 16 <= P.row_length) {
          *(global uint4*)(dst_buffer + to[u]) = value;
        } else {
          write_clipped(dst_buffer, to[u], value, -start[u], P.row_length - start[u]);
        }
      }
    }
  }
}

#endif
