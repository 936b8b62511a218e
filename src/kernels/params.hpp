// Describes one launch of a GPU kernel, as the planner hands it to a back end, and gives the sizes
// on which the planner and the kernels must agree.
#pragma once

#include "kernels/ids.hpp"
#include "kernels/shared_types.hpp"

namespace ndcopy::detail {

/// The parameters of the kernel in fill.hpp, which OpenCL does without.
struct FillParams {
  U32 pattern[vector_bytes / sizeof(U32)];  // Each aligned vector of the destination gets this.
  RowParams rows;                           // Its source is not used.
};

/// The parameters of the kernel in converting_rows.hpp, which OpenCL does without.
struct ConvertingRowParams {
  ElementOp op;
  RowParams rows;  // Its `readable` is not used.
};

/// The parameters of a batch that brings its table along. `batch.tasks` and `batch.shapes` are
/// offsets into it. The whole stays under the 2 KiB of arguments that SYCL devices allow.
struct SmallBatchParams {
  BatchParams batch;
  alignas(BatchTask) U8 table[1792];
};

struct KernelLaunch {
  KernelId id;
  U32 blocks;
  U32 shared_bytes;
  /// Is set if the number of blocks has been capped. A back end may then give each block more
  /// threads.
  bool crowded = false;
  union Params {
    Params() {}  // NOLINT(modernize-use-equals-default): the planner sets what the kernel reads
    ElementParams elements;
    RowParams rows;
    ConvertingRowParams converting_rows;
    TileParams tiles;
    BatchParams batch;
    SmallBatchParams small_batch;
    IndexedParams indexed;
    SortParams sort;
    StoreParams store;
    FillParams fill;
    ScaledParams scaled;
  } params;
};

constexpr U32 narrow_words_per_unit(I64 width) { return width == 8 ? 2 : 4; }

/// Returns the size of the tables that come before a tile's elements in shared memory.
NDCOPY_HOST_DEVICE U64 tile_table_bytes(const TileParams& p, bool with_tallies) {
  const U64 tallies = with_tallies ? p.dst_runs * sizeof(U32) : 0;
  return ((p.src_runs + p.dst_runs) * sizeof(I64) + tallies + 15) / 16 * 16;
}

/// Returns the number of elements in each word that the tile kernel stores.
constexpr int lanes_per_word(I64 element_bytes) {
  return element_bytes < 4 ? static_cast<int>(4 / element_bytes) : 1;
}

/// Returns the number of elements that `Family::vectors` converts in one step.
constexpr int lanes_per_vector(I64 dst_bytes, I64 src_bytes) {
  return static_cast<int>(vector_bytes / (dst_bytes > src_bytes ? dst_bytes : src_bytes));
}

/// Returns the number of elements in a pack of `Family::scaled_packs`, or in a slot of
/// `Family::converting_rows`. More would not fit a thread's registers.
constexpr int lanes_per_pack(I64 dst_bytes, I64 src_bytes) {
  const int lanes = lanes_per_vector(dst_bytes, src_bytes);
  return lanes < scaled_pack_counts.back() ? lanes : scaled_pack_counts.back();
}

/// Returns the number of elements in a unit of indexed_sums.hpp that has several.
constexpr U32 summed_words_per_unit(I64 element_bytes) {
  return element_bytes < 4 ? 8 : element_bytes < 16 ? 4 : 2;
}

/// A thread whose unit is one load takes several units, to have as many loads in flight.
constexpr U32 scaled_units_per_thread(int packs) { return packs <= 1 ? loads_per_thread : 1; }

}  // namespace ndcopy::detail
