// A five-point stencil that loads its tile and halo, with zeros outside the grid.
#pragma once

#include <ndcopy/device/copy.cuh>

/// Each block of 8 x 16 threads computes 16 rows of 32 points, four points to a thread.
__global__ void laplacian(float* out, const float* in, int rows, int columns) {
  namespace ndk = ndcopy::device;
  const auto block = ndk::this_block<128>();
  const int y = static_cast<int>(blockIdx.y) * 16;
  const int x = static_cast<int>(blockIdx.x) * 32;
  __shared__ float halo[18][34];

  const auto grid = ndk::view(in, {rows, columns});
  ndk::copy(block, halo, ndk::tile<18, 34>(grid, {y - 1, x - 1}).padded(0));
  block.sync();

  const int i = static_cast<int>(threadIdx.y);
  const int j = static_cast<int>(threadIdx.x) * 4;
  float points[1][4];
  for (int k = 0; k < 4; ++k) {
    points[0][k] = halo[i][j + k + 1] + halo[i + 2][j + k + 1] + halo[i + 1][j + k] +
                   halo[i + 1][j + k + 2] - 4 * halo[i + 1][j + k + 1];
  }
  const auto result = ndk::view(out, {rows, columns});
  ndk::copy(ndk::this_thread(), ndk::tile<1, 4>(result, {y + i, x + j}), points);
}
