// Row sums, gathered in shared memory and written back to global memory.
#pragma once

#include <ndcopy/device/copy.cuh>

/// Each block of 128 threads sums 8 rows.
__global__ void sum_rows(float* sums, const float* matrix, int rows, int columns) {
  namespace ndk = ndcopy::device;
  const auto block = ndk::this_block<128>();
  const auto whole = ndk::view(matrix, {rows, columns});
  const int y = static_cast<int>(blockIdx.x) * 8;
  alignas(16) __shared__ float partial[8][64];
  __shared__ float totals[8];

  ndk::fill(block, partial, 0);
  ndk::fill(block, totals, 0);
  block.sync();
  for (int x = 0; x < columns; x += 64) {
    ndk::accumulate(block, partial, ndk::tile<8, 64>(whole, {y, x}), ndk::Sum{});
    block.sync();
  }
  // With a stride of 0, all columns of a row meet in one element.
  ndk::accumulate(block, ndk::view<8, 64>(totals, {1, 0}), partial, ndk::atomic(ndk::Sum{}));
  block.sync();
  ndk::copy(block, ndk::tile<8>(ndk::view(sums, {rows}), {y}), totals);
}
