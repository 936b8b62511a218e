// What the planner hands to each GPU kernel. Plain data, passed by value at launch.
// backends/opencl/params.cl repeats these structs.
#pragma once

#include "kernels/list_params.hpp"

namespace ndcopy::detail {

inline constexpr U32 block_threads = 256;
/// Loads that a thread has in flight. With 16-byte loads, four keep an H100's memory busy.
inline constexpr U32 loads_per_thread = 4;
/// A tile may be half as large again, and a second round of loads would wait for the first.
inline constexpr U32 tile_loads_per_thread = 6;
inline constexpr U32 row_slots_per_thread = 2;
/// The widest access, in bytes.
inline constexpr int vector_bytes = 16;
/// What a GPU's cache reads and writes as a whole, in bytes.
inline constexpr int sector_bytes = 32;
/// What a load can ask that cache to fetch. Memory delivers such a piece faster than its parts.
inline constexpr int wide_fetch_bytes = 256;
/// A tile has at most 2^15 elements, and one of its axes may be split in two.
inline constexpr int max_tile_axes = 16;

/// Those from `rows` on have one kernel each, whatever the `OpId`.
enum class Family : U8 {
  elements,
  vectors,
  tiles,
  rows,
  batch_moves,
  batch_generic,
  indexed_moves,
  indexed_generic,
  sort,
  store
};

/// Element operations with code of their own. `ops.hpp` defines them.
enum class OpId : U8 {
  move1,
  move2,
  move4,
  move8,
  move16,
  swap2,
  swap4,
  swap8,
  conjugate_c64,
  conjugate_c128,
  f32_from_f64,
  f64_from_f32,
  f16_from_f32,
  f32_from_f16,
  bf16_from_f32,
  f32_from_bf16,
  f32_from_u8,
  u8_from_f32,
  i32_from_i64,
  i64_from_i32,
  c64_from_c128,
  c128_from_c64,
  combine_f16,
  combine_bf16,
  combine_f32,
  combine_f64,
  combine_c64,
  combine_c128,
  generic
};

struct KernelId {
  Family family;
  OpId op;
};

/// Addresses [begin, end) that may be read.
struct Readable {
  U64 begin;
  U64 end;
};

struct ElementParams {
  U64 dst;
  U64 src;
  U32 count;
  int rank;      // At least 1.
  ElementOp op;  // For OpId::generic, and those that combine.
  WalkAxis axes[max_launch_axes];
};

struct RowParams {
  U64 dst;
  U64 src;
  Readable readable;
  U32 slots;  // Aligned destination vectors in all rows.
  Divider slots_per_row;
  int row_bytes;
  int rank;  // At least 1.
  WalkAxis axes[max_launch_axes];
};

/// The most axes along which the last tile steps back over its neighbour. A *tally* counts the
/// indices along each of them in 16 bits of one word.
inline constexpr int max_overlapping_axes = 2;

/// An axis within a tile. Index i lies `i * shared + (i / lanes) * skew` bytes into shared memory,
/// where `lanes` elements make one stored word.
struct TileAxis {
  Divider extent;
  short skew;
  int shared;
  U32 tally;
  I64 global;
};

/// An axis along which tiles repeat. The last tile steps back to end with the array.
struct GridAxis {
  Divider tiles;
  U32 step;
  U32 last_start;
  U32 tally;
  I64 dst;
  I64 src;
};

/// Narrow elements are stored as aligned words, so a thread must visit only runs that start at one
/// place within a word. The run table is ordered to allow that: entry e holds a run that starts
/// `e % count` phases into a word, found by taking the right one of `count` steps along this axis.
struct PhaseAxis {
  U32 count;  // 1, 2 or 4.
  U32 extent;
  int shared;
  I64 global;
  Divider groups;  // Of `count` indices; the last may be short, which leaves void entries.
};

struct TileParams {
  U64 dst;
  U64 src;  // The lowest byte of the first source run.
  Readable readable;
  Readable interior;  // The values of `src` for which all of a tile's vectors are readable.
  U32 tiles;
  int src_run_bytes;
  U32 src_runs;
  Divider vectors_per_run;
  int slot_origin;  // These two add up to where the first element is in shared memory, and keep
  int run_origin;   // the offsets of slots and of runs from being negative.
  U32 dst_run_length;
  U32 dst_runs;  // Entries of the table.
  Divider slots_per_run;
  U32 runs_per_pass;  // A multiple of `phases.count`.
  U32 ragged_pieces;  // Dense pieces of the destination, if their ends are to be prefetched.
  U32 piece_step;     // Short pieces share their sectors, so only some are.
  U32 piece_bytes;
  int piece_rank;  // The first of `dst_axes` lie within such a piece.
  bool as_words;   // Whether a slot is an aligned word of narrow elements, or one element.
  bool fetches_widely;
  int src_rank;    // Axes that count source runs.
  int inner_rank;  // The first of `dst_axes` lie within a destination run;
  int run_rank;    // those from there to here, and `phases`, count runs.
  int dst_rank;    // One more than that if the last repeats `phases`.
  int grid_rank;
  PhaseAxis phases;
  TileAxis src_axes[max_tile_axes];
  TileAxis dst_axes[max_tile_axes];
  Combination combination;
  U8 unused[64 - sizeof(Combination)];  // Makes that a whole line of the GPU's constant cache.
  GridAxis grid[max_launch_axes];
};

/// Writes `count` bytes that repeat the first `period` of `bytes`.
struct StoreParams {
  static constexpr U32 capacity = 1024;
  U64 dst;
  U32 count;
  U32 period;
  U8 bytes[capacity];
};

struct KernelLaunch {
  KernelId id;
  U32 blocks;
  U32 shared_bytes;
  /// Says that `blocks` is capped, so that a back end may give each block more threads.
  bool crowded = false;
  union Params {
    Params() {}  // NOLINT(modernize-use-equals-default): the planner sets what the kernel reads
    ElementParams elements;
    RowParams rows;
    TileParams tiles;
    BatchParams batch;
    IndexedParams indexed;
    SortParams sort;
    StoreParams store;
  } params;
};

constexpr bool combines(OpId op) { return op >= OpId::combine_f16 && op < OpId::generic; }

/// What comes before a tile's elements in shared memory.
NDCOPY_HOST_DEVICE U64 tile_table_bytes(const TileParams& p, bool with_tallies) {
  const U64 tallies = with_tallies ? p.dst_runs * sizeof(U32) : 0;
  return ((p.src_runs + p.dst_runs) * sizeof(I64) + tallies + 15) / 16 * 16;
}

/// How many elements make the word that the tile kernel stores.
constexpr int lanes_per_word(I64 element_bytes) {
  return element_bytes < 4 ? static_cast<int>(4 / element_bytes) : 1;
}

/// How many elements make one step of `Family::vectors`.
constexpr int lanes_per_vector(I64 dst_bytes, I64 src_bytes) {
  return static_cast<int>(vector_bytes / (dst_bytes > src_bytes ? dst_bytes : src_bytes));
}

}  // namespace ndcopy::detail
