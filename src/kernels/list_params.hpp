// What the planner hands to the kernels that follow a list: of a batch's tasks, or of indices.
// backends/opencl/lists.cl repeats these structs.
#pragma once

#include "kernels/element_op.hpp"
#include "kernels/walk_axis.hpp"

namespace ndcopy::detail {

/// Threads that share a task of a batch.
inline constexpr U32 task_threads = 32;
/// What each of them has in flight in a dense task, which needs no registers for addresses.
inline constexpr U32 dense_loads_per_thread = 8;

/// Some consecutive units of one entry. A unit is an element, or for a move a word of its bytes.
struct alignas(16) BatchTask {
  /// The `shape` of one run of aligned vectors.
  static constexpr U32 dense = ~0U;

  U64 dst;
  U64 src;
  U32 first;
  U32 count;
  U32 shape;  // In steps of 8 bytes from the start of the shapes.
  U32 unused;
};

/// `rank` of `WalkAxis` follow it.
struct BatchShape {
  int rank;   // At least 1.
  U32 width;  // Of a move's units.
  ElementOp op;
};

/// A task's `dst` stands for the address `dst + (task.dst - dst_origin)`, and its `src` likewise.
struct BatchParams {
  U64 dst;
  U64 src;
  U64 dst_origin;
  U64 src_origin;
  U64 tasks;
  U64 shapes;
  U32 count;
};

/// One side's indices.
struct IndexArray {
  U64 first;
  I64 step;    // Bytes from one index to the next.
  I64 limit;   // Of the values.
  I64 stride;  // What each value moves the side's address by; 0 where it is only checked.
  U32 width;   // 4 or 8 for signed integers, or 0 if the side has none.
};

/// A key holds a destination index above the position that it came from.
inline constexpr U32 position_bits = 20;

constexpr U32 narrow_words_per_unit(I64 width) { return width == 8 ? 2 : 4; }

struct IndexedParams {
  U64 dst;
  U64 src;
  U64 keys;   // Sorted, if `in_order`.
  U64 fault;  // Two 64-bit words, which get an index that is out of range, for each side.
  U32 count;
  U32 width;  // Of a move's units.
  /// With narrow words a unit is this many, so that as many bytes are in flight as with wide ones.
  /// They lie as many words apart as the first axis has indices, and the last may be past the row.
  U32 words;
  U32 whole_units;    // Those of a row that have their last word.
  Divider inner;      // Units between one position along the indexed axis and the next.
  Divider positions;  // The extent of that axis, which is among `axes`.
  int rank;
  bool in_order;  // Whether destination indices may repeat, and must then take turns.
  IndexArray dst_indices;
  IndexArray src_indices;
  ElementOp op;
  WalkAxis axes[max_launch_axes];
};

/// Pairs of keys that one block compares in a step.
inline constexpr U32 sort_pairs_per_block = 1024;

/// Part of a bitonic sort: for each size of sorted run, the steps between these distances.
struct SortParams {
  U64 keys;
  U32 count;
  U32 blocks;  // Enough to cover a power of two of keys.
  U32 first_size;
  U32 last_size;
  U32 farthest;
  U32 nearest;
  IndexArray indices;  // If there are any, the keys are made from them first.
};

}  // namespace ndcopy::detail
