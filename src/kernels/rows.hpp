// The kernel that moves rows of bytes whose source and destination are aligned differently.
//
// Each thread owns aligned 16-byte vectors of the destination. It loads the one or two aligned
// source vectors that hold those bytes and shifts them into place in registers. Only the first and
// last vector of a row are written in smaller pieces.
#pragma once

#include "kernels/loads_and_stores.hpp"

namespace ndcopy::detail {

struct RowKernel {
  using Params = RowParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& p) {
    constexpr U32 per_block = block_threads * row_slots_per_thread;
    block.each_thread([&](U32 thread) {
      for (U32 first = block.index * per_block + thread; first < p.slots;
           first += block.count * per_block) {
        move_some(p, first);
      }
    });
  }

 private:
  static NDCOPY_HOST_DEVICE void move_some(const Params& p, U32 first) {
    constexpr U32 n = row_slots_per_thread;
    U32 row[n];
    int start[n];  // The offset of each vector from the start of its row, in bytes.
    U64 dst[n];
    U64 src[n];
    NDCOPY_UNROLL
    for (U32 u = 0; u < n; ++u) {
      row[u] = first + u * block_threads;
      start[u] = static_cast<int>(p.slots_per_row.peel(row[u])) * vector_bytes;
      dst[u] = p.dst;
      src[u] = p.src;
    }
    walk(p.axes, p.rank, row, dst, src);

    Vector low[n] = {};
    Vector high[n] = {};
    NDCOPY_UNROLL
    for (U32 u = 0; u < n; ++u) {
      start[u] -= static_cast<int>(dst[u] % vector_bytes);
      if (first + u * block_threads >= p.slots) start[u] = p.row_length;
      if (start[u] >= p.row_length) continue;
      if (p.fetches_ends)
        fetch_row_end(dst[u], p.row_length, start[u] <= 0, start[u] + vector_bytes >= p.row_length);
      dst[u] += start[u];
      src[u] += start[u];
      const auto shift = static_cast<int>(src[u] % vector_bytes);
      const int boundary = start[u] - shift + vector_bytes;
      if (boundary > 0) low[u] = read_clipped(src[u] - shift, p.readable);
      if (shift != 0 && boundary < p.row_length) {
        high[u] = read_clipped(src[u] - shift + vector_bytes, p.readable);
      }
    }
    NDCOPY_UNROLL
    for (U32 u = 0; u < n; ++u) {
      if (start[u] >= p.row_length) continue;
      const Vector value = shifted(low[u], high[u], static_cast<U32>(src[u] % vector_bytes));
      if (start[u] >= 0 && start[u] + vector_bytes <= p.row_length) {
        write(global(dst[u]), value);
      } else {
        write_part(global(dst[u]), value, -start[u], p.row_length - start[u]);
      }
    }
  }

  /// Returns the 16 bytes from `shift` onwards, of the 32 in `low` and `high`.
  static NDCOPY_HOST_DEVICE Vector shifted(const Vector& low, const Vector& high, U32 shift) {
    U32 words[8] = {low.lane[0],  low.lane[1],  low.lane[2],  low.lane[3],
                    high.lane[0], high.lane[1], high.lane[2], high.lane[3]};
    NDCOPY_UNROLL
    for (int i = 0; i < 6; ++i) words[i] = (shift & 8U) != 0 ? words[i + 2] : words[i];
    NDCOPY_UNROLL
    for (int i = 0; i < 5; ++i) words[i] = (shift & 4U) != 0 ? words[i + 1] : words[i];
    Vector result;
    NDCOPY_UNROLL
    for (int i = 0; i < 4; ++i) {
      result.lane[i] = static_cast<U32>((U64{words[i + 1]} << 32 | words[i]) >> (shift % 4 * 8));
    }
    return result;
  }
};

}  // namespace ndcopy::detail
