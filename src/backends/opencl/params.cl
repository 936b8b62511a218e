// The structs of kernels/params.hpp, with addresses as offsets into the two buffers, and what all
// kernels share. The constants in capitals come from the build options.

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

typedef struct {
  uint divisor, multiplier, shift;
} Divider;

typedef struct {
  Divider extent;
  long dst, src;
} WalkAxis;

typedef struct {
  ulong begin, end;
} Readable;

// As `Arithmetic`.
enum { NONE, INTEGER, SINGLE, DOUBLE };

typedef struct {
  ulong re, im;
} Factor;

typedef struct {
  uchar arithmetic, reads_dst, conjugate_src;
  Factor alpha, beta;
} Combination;

typedef struct {
  uchar dst, src, swap_src, negate_src, conjugate, negate_dst, swap_dst;
  Combination combination;
} ElementOp;

typedef struct {
  ulong dst, src;
  uint count;
  int rank;
  ElementOp op;
  WalkAxis axes[LAUNCH_AXES];
} ElementParams;

typedef struct {
  ulong dst, src;
  Readable readable;
  uint slots;
  Divider slots_per_row;
  int row_bytes, rank;
  WalkAxis axes[LAUNCH_AXES];
} RowParams;

typedef struct {
  Divider extent;
  short skew;
  int in_shared;
  uint tally;
  long in_global;
} TileAxis;

typedef struct {
  Divider tiles;
  uint step, last_start, tally;
  long dst, src;
} GridAxis;

typedef struct {
  uint count, extent;
  int in_shared;
  long in_global;
  Divider groups;
} PhaseAxis;

typedef struct {
  ulong dst, src;
  Readable readable, interior;
  uint tiles;
  int src_run_bytes;
  uint src_runs;
  Divider vectors_per_run;
  int slot_origin, run_origin;
  uint dst_run_length, dst_runs;
  Divider slots_per_run;
  uint runs_per_pass, ragged_pieces, piece_step, piece_bytes;
  int piece_rank;
  uchar as_words, fetches_widely;
  int src_rank, inner_rank, run_rank, dst_rank, grid_rank;
  PhaseAxis phases;
  TileAxis src_axes[TILE_AXES];
  TileAxis dst_axes[TILE_AXES];
  Combination combination;
  uchar unused[64 - sizeof(Combination)];
  GridAxis grid[LAUNCH_AXES];
} TileParams;

typedef struct {
  ulong dst;
  uint count, period;
  uchar bytes[STORE_CAPACITY];
} StoreParams;

typedef char sizes_match_the_host[sizeof(ElementParams) == ELEMENT_PARAMS_BYTES &&
                                          sizeof(RowParams) == ROW_PARAMS_BYTES &&
                                          sizeof(TileParams) == TILE_PARAMS_BYTES
                                      ? 1
                                      : -1];

// Parameters are only ever named as P.field: taking their address would copy them for each thread.
#if PARAMS_BY_VALUE
#define PARAMS(Type) const Type params
#define P params
#else
#define PARAMS(Type) constant Type* params
#define P (*params)
#endif

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define BUFFERS global uchar *dst_buffer, global const uchar *src_buffer
#define BLOCK_INDEX ((uint)get_group_id(0))
#define BLOCK_COUNT ((uint)get_num_groups(0))
// A group that is smaller than a block takes its threads in turn.
#define EACH_THREAD(thread) \
  NO_UNROLL for (uint thread = get_local_id(0); thread < BLOCK_THREADS; thread += GROUP_SIZE)

typedef uchar Bits1;
typedef ushort Bits2;
typedef uint Bits4;
typedef uint2 Bits8;
typedef uint4 Bits16;
#define JOIN(a, b) a##b
#define BITS(bytes) JOIN(Bits, bytes)

// Returns the remainder and leaves the quotient in `n`.
INLINE uint peel(uint divisor, uint multiplier, uint shift, uint* n) {
  const uint quotient = (mul_hi(*n, multiplier) + *n) >> shift;
  const uint remainder = *n - quotient * divisor;
  *n = quotient;
  return remainder;
}
#define PEEL(divider, n) peel((divider).divisor, (divider).multiplier, (divider).shift, &(n))

// Turns `n` flat indices into offsets together.
#define WALK_ALONG(axes, rank, n, index, to, from)   \
  NO_UNROLL for (int k = 0; k + 1 < (rank); ++k) {   \
    UNROLL for (int u = 0; u < (n); ++u) {           \
      const uint i = PEEL(axes[k].extent, index[u]); \
      to[u] += i * (ulong)axes[k].dst;               \
      from[u] += i * (ulong)axes[k].src;             \
    }                                                \
  }                                                  \
  UNROLL for (int u = 0; u < (n); ++u) {             \
    to[u] += index[u] * (ulong)axes[(rank) - 1].dst; \
    from[u] += index[u] * (ulong)axes[(rank) - 1].src; \
  }
#define WALK(n, index, to, from) WALK_ALONG(P.axes, P.rank, n, index, to, from)

// The aligned vector at `offset`, with zeros for the bytes outside [begin, end).
INLINE uint4 read_clipped(global const uchar* buffer, ulong offset, ulong begin, ulong end) {
  if (offset >= begin && offset + 16 <= end) return *(global const uint4*)(buffer + offset);
  uint4 result = 0;
  NO_UNROLL for (ulong at = offset; at < offset + 16; ++at) {
    const uchar byte = at >= begin && at < end ? buffer[at] : 0;
    result = as_uint4((uchar16)(as_uchar16(result).s12345678, as_uchar16(result).s9abc,
                                as_uchar16(result).sdef, byte));
  }
  return result;
}
