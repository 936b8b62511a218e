// The kernel that converts or combines rows which are not whole aligned vectors.
//
// Each thread owns aligned groups of the destination's elements, which are called slots as in
// rows.hpp. It loads their source elements one by one, so the source needs no more alignment than
// an element has; the first-level cache merges the loads. Only the first and last slot of a row are
// written in smaller pieces.
#pragma once

#include "kernels/grid.hpp"
#include "kernels/ops.hpp"

namespace ndcopy::detail {

template <class Op>
struct ConvertingRowKernel {
  using Params = ConvertingRowParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& params) {
    for_each_unit<row_slots_per_thread>(
        block, params.rows.slots, [&](U32 first) { convert_some(params.rows, params.op, first); });
  }

 private:
  using Dst = typename Op::Dst;
  using Src = typename Op::Src;
  static constexpr int lanes = lanes_per_pack(sizeof(Dst), sizeof(Src));
  static constexpr int dst_bytes = sizeof(Dst);
  static constexpr int src_bytes = sizeof(Src);

  /// Returns a bit for each lane of a slot that lies within its row. `start` is the position of the
  /// first lane in the row, and may be up to `lanes - 1` before it.
  static NDCOPY_HOST_DEVICE U32 lanes_inside(int start, int row_length) {
    const int left = row_length - start;
    const int end = left < 0 ? 0 : (left < lanes ? left : lanes);
    return ((1U << end) - 1) & (~0U << (start < 0 ? -start : 0));
  }

  static NDCOPY_HOST_DEVICE void convert_some(const RowParams& p, const ElementOp& op, U32 first) {
    constexpr U32 n = row_slots_per_thread;
    U32 row[n];
    int start[n];
    U64 dst[n];
    U64 src[n];
    NDCOPY_UNROLL
    for (U32 u = 0; u < n; ++u) {
      row[u] = first + u * block_threads;
      start[u] = static_cast<int>(p.slots_per_row.peel(row[u])) * lanes;
      dst[u] = p.dst;
      src[u] = p.src;
    }
    walk(p.axes, p.rank, row, dst, src);

    U32 wanted[n];
    Lanes<Src, lanes> values[n] = {};
    NDCOPY_UNROLL
    for (U32 u = 0; u < n; ++u) {
      start[u] -= static_cast<int>(dst[u] / dst_bytes % lanes);
      const bool exists = first + u * block_threads < p.slots;
      wanted[u] = exists ? lanes_inside(start[u], p.row_length) : 0;
      if (p.fetches_ends && wanted[u] != 0) {
        fetch_row_end(dst[u], I64{p.row_length} * dst_bytes, start[u] <= 0,
                      start[u] + lanes >= p.row_length);
      }
      dst[u] += I64{start[u]} * dst_bytes;
      src[u] += I64{start[u]} * src_bytes;
      NDCOPY_UNROLL
      for (int i = 0; i < lanes; ++i) {
        if ((wanted[u] >> i & 1) != 0)
          values[u].lane[i] = read<Src>(global(src[u]) + i * sizeof(Src));
      }
    }
    Bits<sizeof(Dst) * lanes> old[n] = {};
    if (is_combining<Op> && op.reads_dst()) read_groups<Dst, lanes>(dst, wanted, old);
    Lanes<Dst, lanes> results[n] = {};
    with_applier<Op, lanes>(op, [&](auto apply) {
      NDCOPY_UNROLL
      for (U32 u = 0; u < n; ++u)
        results[u] = apply(values[u], bit_cast<Lanes<Dst, lanes>>(old[u]));
    });
    NDCOPY_UNROLL
    for (U32 u = 0; u < n; ++u) write_lanes(dst[u], results[u], wanted[u]);
  }
};

}  // namespace ndcopy::detail
