// The kernel that fills rows with a pattern of at most 16 bytes.
//
// Each thread owns aligned vectors of the destination, as in rows.hpp. Every row starts at a
// multiple of the pattern's length, so all vectors get the same bytes.
#pragma once

#include "kernels/grid.hpp"
#include "kernels/loads_and_stores.hpp"

namespace ndcopy::detail {

struct FillKernel {
  using Params = FillParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& params) {
    constexpr U32 n = row_slots_per_thread;
    const RowParams& p = params.rows;
    const Vector value{
        {params.pattern[0], params.pattern[1], params.pattern[2], params.pattern[3]}};
    for_each_unit<n>(block, p.slots, [&](U32 first) {
      U32 row[n];
      int start[n];  // The offset of each vector from the start of its row, in bytes.
      U64 dst[n];
      U64 no_source[n] = {};
      NDCOPY_UNROLL
      for (U32 u = 0; u < n; ++u) {
        row[u] = first + u * block_threads;
        start[u] = static_cast<int>(p.slots_per_row.peel(row[u])) * vector_bytes;
        dst[u] = p.dst;
      }
      walk(p.axes, p.rank, row, dst, no_source);
      NDCOPY_UNROLL
      for (U32 u = 0; u < n; ++u) {
        start[u] -= static_cast<int>(dst[u] % vector_bytes);
        if (first + u * block_threads >= p.slots || start[u] >= p.row_length) continue;
        if (p.fetches_ends)
          fetch_row_end(dst[u], p.row_length, start[u] <= 0,
                        start[u] + vector_bytes >= p.row_length);
        if (start[u] >= 0 && start[u] + vector_bytes <= p.row_length) {
          write_global(dst[u] + start[u], value);
        } else {
          write_part(global(dst[u] + start[u]), value, -start[u], p.row_length - start[u]);
        }
      }
    });
  }
};

}  // namespace ndcopy::detail
