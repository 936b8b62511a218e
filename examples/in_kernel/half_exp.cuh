// exp(x - 42) of half-precision data, through two shared tiles: one loads while the other is used.
#pragma once

#include <cuda_fp16.h>

#include <cuda/pipeline>
#include <ndcopy/device/copy.cuh>

/// Any number of blocks of 128 threads.
__global__ void shifted_exp(__half* out, const __half* in, int count) {
  namespace ndk = ndcopy::device;
  const auto block = ndk::this_block<128>();
  const auto source = ndk::view(in, {count});
  const auto result = ndk::view(out, {count});
  const int step = static_cast<int>(gridDim.x) * 1024;
  alignas(16) __shared__ __half tiles[2][1024];

  auto pipeline = cuda::make_pipeline();
  const auto load = [&](int stage, int x) {
    pipeline.producer_acquire();
    ndk::copy_async(block, tiles[stage], ndk::tile<1024>(source, {x}).padded(0), pipeline);
    pipeline.producer_commit();
  };
  int x = static_cast<int>(blockIdx.x) * 1024;
  load(0, x);
  for (int stage = 0; x < count; x += step, stage ^= 1) {
    load(stage ^ 1, x + step);
    pipeline.consumer_wait();  // This thread's part of the older tile has landed,
    block.sync();              // and so has every other thread's.
    // NOLINTBEGIN(performance-type-promotion-in-math-fn): CUDA has an `exp` of floats
    ndk::transform(block, ndk::tile<1024>(result, {x}), tiles[stage],
                   [](float value) { return exp(value - 42); });
    // NOLINTEND(performance-type-promotion-in-math-fn)
    block.sync();
    pipeline.consumer_release();
  }
}
