// The constants, enumerations and parameter structs of the GPU kernels. The planner fills the
// structs in, and a launch passes them by value.
//
// The OpenCL module compiles this same file as OpenCL C, so it keeps to what the two languages have
// in common, and four macros cover their differences. The alignment of each member is its size in
// both. Addresses become offsets into a buffer there.
#ifdef __cplusplus
#pragma once

#include "ndcopy/detail/divider.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define NDCOPY_CONSTANT(Type, name, value) inline constexpr Type name = value
#define NDCOPY_ENUM(Name) enum class Name : U8
#define NDCOPY_STRUCT(Name) struct Name
#define NDCOPY_CPP_ONLY(text) text
// NOLINTEND(bugprone-macro-parentheses)

namespace ndcopy::detail {

using Bool = bool;

#else

// clang-format off
#define NDCOPY_CONSTANT(Type, name, value) enum { name = value }
#define NDCOPY_ENUM(Name) typedef uchar Name; enum
#define NDCOPY_STRUCT(Name) typedef struct Name Name; struct Name
#define NDCOPY_CPP_ONLY(text)
// clang-format on

// These types stand for those of ndcopy/detail. OpenCL forbids `bool` in a kernel's arguments.
typedef uchar Bool;
typedef uchar Kind;
typedef uchar U8;
typedef uint U32;
typedef ulong U64;
typedef long I64;
typedef struct {
  U32 divisor, multiplier, shift;
} Divider;

#endif

/// The number of threads in a block.
NDCOPY_CONSTANT(U32, block_threads, 256);
/// The number of loads that a thread has in flight. Four of 16 bytes keep an H100's memory busy.
NDCOPY_CONSTANT(U32, loads_per_thread, 4);
/// The tile kernel keeps more loads in flight, because a tile may be half as large again as usual,
/// and a second round of loads would wait for the first.
NDCOPY_CONSTANT(U32, tile_loads_per_thread, 6);
/// The number of destination vectors that a thread of the row kernel works on at a time.
NDCOPY_CONSTANT(U32, row_slots_per_thread, 2);
/// The size of the widest load or store, which is called a vector.
NDCOPY_CONSTANT(int, vector_bytes, 16);
/// The size of a sector, which is what a GPU's cache reads and writes as a whole.
NDCOPY_CONSTANT(int, sector_bytes, 32);
/// A load can ask the cache to fetch this many bytes. Memory delivers such a piece faster than it
/// delivers its sectors one by one.
NDCOPY_CONSTANT(int, wide_fetch_bytes, 256);
/// The most axes of a tile: it has at most 2^15 elements, and one of its axes may be split in two.
NDCOPY_CONSTANT(int, max_tile_axes, 16);
/// The most elements in one launch. This keeps indices below 2^31, padding included, as `Divider`
/// requires.
NDCOPY_CONSTANT(I64, max_launch_elements, 1 << 30);
NDCOPY_CONSTANT(int, max_launch_axes, 30);

/// The type in which `alpha * src + beta * dst` is computed. A plain copy has `none`.
NDCOPY_ENUM(Arithmetic){none, integer, f32, f64};

/// Holds alpha or beta as the bits of its two parts, in the type of the `Arithmetic`. The bits of
/// `im` are all zero if the factor is real.
NDCOPY_STRUCT(Factor) {
  U64 re NDCOPY_CPP_ONLY(= 0);
  U64 im NDCOPY_CPP_ONLY(= 0);

#ifdef __cplusplus
  friend bool operator==(const Factor&, const Factor&) = default;
#endif
};

/// Describes the computation of `alpha * src + beta * dst`, which is called combining.
NDCOPY_STRUCT(Combination) {
  Arithmetic arithmetic NDCOPY_CPP_ONLY(= Arithmetic::none);
  Bool reads_dst NDCOPY_CPP_ONLY(= false);
  Bool conjugate_src NDCOPY_CPP_ONLY(= false);
  Factor alpha NDCOPY_CPP_ONLY(= {});
  Factor beta NDCOPY_CPP_ONLY(= {});

#ifdef __cplusplus
  friend bool operator==(const Combination&, const Combination&) = default;
#endif
};

/// Describes what happens to each element. In order, its bytes are swapped and it is negated as the
/// source requires; it is combined, converted and saturated; and it is conjugated, negated and
/// swapped as the destination requires. Combining undoes the last three steps on the element that
/// it reads from the destination. The default value moves single bytes unchanged.
NDCOPY_STRUCT(ElementOp) {
  Kind dst NDCOPY_CPP_ONLY(= Kind::record);
  Kind src NDCOPY_CPP_ONLY(= Kind::record);
  Bool swap_src NDCOPY_CPP_ONLY(= false);
  Bool negate_src NDCOPY_CPP_ONLY(= false);
  Bool conjugate NDCOPY_CPP_ONLY(= false);
  Bool negate_dst NDCOPY_CPP_ONLY(= false);
  Bool swap_dst NDCOPY_CPP_ONLY(= false);
  Bool saturate NDCOPY_CPP_ONLY(= false);
  Combination combination NDCOPY_CPP_ONLY(= {});

#ifdef __cplusplus
  [[nodiscard]] NDCOPY_HOST_DEVICE bool is_move() const { return src == Kind::record; }
  [[nodiscard]] NDCOPY_HOST_DEVICE bool combines() const {
    return combination.arithmetic != Arithmetic::none;
  }
  [[nodiscard]] NDCOPY_HOST_DEVICE bool reads_dst() const { return combination.reads_dst; }
  friend bool operator==(const ElementOp&, const ElementOp&) = default;
#endif
};

/// An axis that a kernel counts along, with its two strides in bytes.
NDCOPY_STRUCT(WalkAxis) {
  Divider extent;
  I64 dst;
  I64 src;
};

/// The range of addresses, from `begin` up to but not including `end`, that a kernel may read.
NDCOPY_STRUCT(Readable) {
  U64 begin;
  U64 end;
};

/// The parameters of the kernels in elements.hpp.
NDCOPY_STRUCT(ElementParams) {
  U64 dst;
  U64 src;
  U32 count;
  int rank;      // The rank is at least 1.
  ElementOp op;  // A kernel for one conversion of one pair of types does not read this.
  WalkAxis axes[max_launch_axes];
};

/// The parameters of the kernel in rows.hpp. A slot is one aligned vector of the destination.
NDCOPY_STRUCT(RowParams) {
  U64 dst;
  U64 src;
  Readable readable;
  U32 slots;  // The number of slots in all rows together.
  Divider slots_per_row;
  int row_length;     // The number of elements in a row. Those of a move or a fill are bytes.
  int rank;           // The rank is at least 1.
  Bool fetches_ends;  // Whether the sectors that rows share with gaps are prefetched.
  WalkAxis axes[max_launch_axes];
};

/// The most axes along which the last tile steps back over its neighbour, in a copy that combines.
/// A *tally* is a 32-bit word that counts the indices along each of these axes in 16 bits.
NDCOPY_CONSTANT(int, max_overlapping_axes, 2);

/// An axis within a tile. Index i lies `i * in_shared + (i / lanes) * skew` bytes into shared
/// memory, where `lanes` is the number of elements in one stored word.
NDCOPY_STRUCT(TileAxis) {
  Divider extent;
  short skew;
  int in_shared;  // The stride in shared memory.
  U32 tally;      // What each index adds to a tally.
  I64 in_global;  // The stride in global memory.
};

/// An axis along which tiles repeat. The last tile steps back so that it ends where the array does.
NDCOPY_STRUCT(GridAxis) {
  Divider tiles;
  U32 step;
  U32 last_start;
  U32 tally;
  I64 dst;
  I64 src;
};

/// The axis that sorts destination runs by their phase, which is where a run starts within a word.
///
/// Narrow elements are stored as aligned words, so all runs that one thread visits must have the
/// same phase. Entry e of the table of runs therefore holds a run of phase `e % count`, which is
/// found by taking the right one of `count` steps along this axis.
NDCOPY_STRUCT(PhaseAxis) {
  U32 count;  // There are 1, 2 or 4 phases.
  U32 extent;
  int in_shared;
  I64 in_global;
  /// The number of groups of `count` indices. A short last group leaves empty entries in the table.
  Divider groups;
};

/// The parameters of the kernel in tiles.hpp. A slot is one position in a destination run.
NDCOPY_STRUCT(TileParams) {
  U64 dst;
  U64 src;  // The address of the lowest byte of the first source run.
  Readable readable;
  Readable interior;  // The values of `src` for which all of a tile's vectors are readable.
  U32 tiles;
  int src_run_bytes;
  U32 src_runs;
  Divider vectors_per_run;
  /// The two origins add up to the offset of the first element in shared memory. They are split so
  /// that neither the offsets of slots nor those of runs are negative.
  int slot_origin;
  int run_origin;
  U32 dst_run_length;
  U32 dst_runs;  // The number of entries in the table of destination runs.
  Divider slots_per_run;
  U32 runs_per_pass;  // This is a multiple of `phases.count`.
  /// The number of dense pieces in a destination tile, or 0 if their ends need no prefetch.
  U32 ragged_pieces;
  /// Short pieces share their sectors, so only one piece in `piece_step` is prefetched.
  U32 piece_step;
  U32 piece_bytes;
  int piece_rank;  // The first `piece_rank` of `dst_axes` lie within such a piece.
  Bool as_words;   // Whether a slot is an aligned word of narrow elements, and not one element.
  Bool fetches_widely;
  int src_rank;    // The number of `src_axes`, which count the source runs.
  int inner_rank;  // The first `inner_rank` of `dst_axes` lie within a destination run.
  int run_rank;    // The axes from `inner_rank` up to `run_rank`, and `phases`, count those runs.
  int dst_rank;    // This is `run_rank`, plus 1 if the last of `dst_axes` repeats `phases`.
  int grid_rank;
  PhaseAxis phases;
  TileAxis src_axes[max_tile_axes];
  TileAxis dst_axes[max_tile_axes];
  ElementOp op;
  /// Pads `op` to a whole line of the GPU's constant cache.
  U8 unused[64 - sizeof(ElementOp)];
  GridAxis grid[max_launch_axes];
};

NDCOPY_CONSTANT(U32, store_capacity, 1024);

/// The parameters of the kernel that writes `count` bytes, repeating the first `period` bytes.
NDCOPY_STRUCT(StoreParams) {
  NDCOPY_CPP_ONLY(static constexpr U32 capacity = store_capacity;)
  U64 dst;
  U32 count;
  U32 period;
  U8 bytes[store_capacity];
};

/// The number of threads that work together on a task of a batch. They are called a warp here.
NDCOPY_CONSTANT(U32, task_threads, 32);
/// The number of loads that a thread has in flight in a dense task. It can be higher than
/// `loads_per_thread` because such a task needs no registers for addresses.
NDCOPY_CONSTANT(U32, dense_loads_per_thread, 8);
/// The `shape` of a dense task, which is one run of aligned vectors.
NDCOPY_CONSTANT(U32, dense_task_shape, ~0U);

/// A task copies some consecutive units of one entry of a batch. A unit is an element, or a word of
/// an element's bytes if the entry only moves them.
NDCOPY_STRUCT(BatchTask) {
  NDCOPY_CPP_ONLY(static constexpr U32 dense = dense_task_shape;)
  NDCOPY_CPP_ONLY(alignas(16)) U64 dst;
  U64 src;
  U32 first;
  U32 count;
  U32 shape;  // The offset of the entry's `BatchShape` from the first one, in steps of 8 bytes.
  U32 unused;
};

/// The layout of an entry of a batch. In the table, `rank` of `WalkAxis` follow this struct.
NDCOPY_STRUCT(BatchShape) {
  int rank;   // The rank is at least 1.
  U32 width;  // The bytes in each unit of a move.
  ElementOp op;
};

/// The parameters of the kernels in batch.hpp. A task's `dst` stands for the address
/// `dst + (task.dst - dst_origin)`, and its `src` likewise.
NDCOPY_STRUCT(BatchParams) {
  U64 dst;
  U64 src;
  U64 dst_origin;
  U64 src_origin;
  U64 tasks;
  U64 shapes;
  U32 count;  // The number of tasks times `warps_per_task`.
  /// The warps of a task take its rounds of loads in turn.
  Divider warps_per_task;
};

/// The indices of one side of a gather or scatter.
NDCOPY_STRUCT(IndexArray) {
  U64 first;
  I64 step;    // The bytes from one index to the next.
  I64 limit;   // A valid index is below this.
  I64 stride;  // The address moves by the index times this, which is 0 if it is only checked.
  U32 width;   // The indices are signed integers of 4 or 8 bytes. A side without any has 0.
  Bool skips_negative;  // Whether a negative index is padding, and so is not reported.
};

/// Says where one pair of arrays lies, among several that one launch copies by the same indices.
NDCOPY_STRUCT(PairAddresses) {
  NDCOPY_CPP_ONLY(alignas(16)) U64 dst;
  U64 src;
};

/// A sort key holds a position in its low `position_bits`, and above them that position's
/// destination index.
NDCOPY_CONSTANT(U32, position_bits, 20);

/// The parameters of the gather and scatter kernels in indexed.hpp.
NDCOPY_STRUCT(IndexedParams) {
  U64 dst;
  U64 src;
  U64 keys;  // The address of the sorted keys, if `in_order` is set.
  /// The address of two 64-bit words, one for each side, which receive an index that is out of
  /// range.
  U64 fault;
  /// The address of a table of `PairAddresses`, or 0. With a table, the last of `axes` counts the
  /// pairs, and `dst` and `src` count from a pair's addresses. OpenCL is never given one.
  U64 pairs;
  Divider units_per_pair;
  I64 src_step;  // The source's stride along the indexed axis, which is 0 if it has indices.
  /// So many bytes from `dst` on are all elements of the destination, whether indexed or not.
  U64 dense_bytes;
  U32 count;
  U32 width;  // The bytes in each word of a move.
  /// The number of words in a unit. A unit has several narrow words, so that as many bytes are in
  /// flight as with wide ones. They are spread evenly over a row, and the last may be past its end.
  U32 words;
  U32 whole_units;  // The number of units in a row whose last word is within it.
  /// A move's row is its first axis. That of a sum, whose words are elements, may be any but the
  /// indexed one.
  Divider below_row;  // The number of units from one place in a row to the next.
  Divider row;        // The number of units in a row.
  I64 dst_apart;      // The bytes from one word of a unit to the next.
  I64 src_apart;
  Divider inner;      // The number of units from one position along the indexed axis to the next.
  Divider positions;  // The extent of the indexed axis, which is among `axes`.
  int rank;
  /// Whether destination indices may repeat, in which case their updates are applied in order.
  Bool in_order;
  /// Whether they may repeat and are instead added atomically, in any order.
  Bool atomically;
  /// Whether the destination's rows consist of whole aligned words of 4 bytes.
  Bool has_whole_words;
  IndexArray dst_indices;
  IndexArray src_indices;
  ElementOp op;
  WalkAxis axes[max_launch_axes];
};

/// One number for each of the four arrays of a scaled copy: their addresses, or their strides.
NDCOPY_STRUCT(ScaledOffsets) {
  U64 dst;
  U64 src;
  U64 scale;
  U64 bias;
};

NDCOPY_STRUCT(ScaledAxis) {
  Divider extent;
  ScaledOffsets strides;
};

/// The parameters of the kernels in scaled.hpp, which make `dst = src * scale + bias`.
NDCOPY_STRUCT(ScaledParams) {
  ScaledOffsets first;
  ScaledOffsets per_pack;  // The steps from one pack of a unit to the next.
  ScaledOffsets per_lane;  // The steps from one element of a destination pack to the next.
  /// The steps from one unit of a thread to its next. The units lie along `shared_axis`, which the
  /// threads count only as far as the second unit.
  ScaledOffsets per_unit;
  int shared_axis;
  U32 shared_extent;  // The whole extent of that axis.
  U32 count;
  int rank;  // The rank is at least 1.
  /// Whether there are arrays, which hold aligned numbers of the type of the `Arithmetic`. Without
  /// one, the combination's `alpha` is the scale, and its `beta` the bias.
  Bool has_scale;
  Bool has_bias;
  ElementOp op;
  ScaledAxis axes[max_launch_axes];
};

/// The number of pairs of keys that one block compares in one step of the sort.
NDCOPY_CONSTANT(U32, sort_pairs_per_block, 1024);

/// The parameters of one launch of a bitonic sort. For each size of sorted run from `first_size` to
/// `last_size`, the launch does the steps whose distances are from `farthest` down to `nearest`.
NDCOPY_STRUCT(SortParams) {
  U64 keys;
  U32 count;
  U32 blocks;  // There are enough blocks to cover `count` rounded up to a power of two.
  U32 first_size;
  U32 last_size;
  U32 farthest;
  U32 nearest;
  IndexArray indices;  // If there are indices, the launch first makes the keys from them.
};

#ifdef __cplusplus
}  // namespace ndcopy::detail
#endif
