// A 3-D slice from global memory to global memory, shared by a whole grid.
#pragma once

#include <cooperative_groups.h>

#include <cuda/std/mdspan>
#include <ndcopy/device/copy.cuh>

template <class T>
using Volume = cuda::std::mdspan<T, cuda::std::dextents<int, 3>>;

/// `part` gets the box of `whole` that starts at (z, y, x).
__global__ void copy_slice(Volume<float> part, Volume<float> whole, int z, int y, int x) {
  namespace ndk = ndcopy::device;
  const auto box = ndk::tile(whole, {z, y, x}, {part.extent(0), part.extent(1), part.extent(2)});
  ndk::copy(cooperative_groups::this_grid(), part, box);
}
