// Runs a test's body on a GPU, on real cooperative groups and in real shared and local memory.
#pragma once

#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cuda/pipeline>
#include <cuda/std/complex>
#include <stdexcept>

#include "harness.hpp"

namespace cg = cooperative_groups;

using Half = __half;
using BHalf = __nv_bfloat16;
using cuda::std::complex;

inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class Group, class Dst, class Src>
__device__ void copy_async_and_wait(const Group& group, const Dst& dst, const Src& src) {
  auto pipeline = cuda::make_pipeline();
  pipeline.producer_acquire();
  ndk::copy_async(group, dst, src, pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();
  pipeline.consumer_release();
}

struct GlobalImages {
  Image given[2];
  Image outcome[2];
};

/// Thread `rank` of `size` copies its share, without the code under test.
inline __device__ __noinline__ void copy_image(Image* dst, const Image* src, unsigned rank,
                                               unsigned size) {
  for (unsigned i = rank; i < sizeof(Image) / sizeof(uint4); i += size) {
    reinterpret_cast<uint4*>(dst)[i] = reinterpret_cast<const uint4*>(src)[i];
  }
}

/// Calls `use` on the threads of one group. A small one is the second of its block.
template <class Use>
__device__ void with_group(Threads threads, const Use& use) {
  const auto block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<tile_threads>(block);
  const auto warp = cg::tiled_partition<32>(block);
  if (threads == Threads::thread && block.thread_rank() == 1) use(cg::this_thread());
  if (threads == Threads::tile && tile.meta_group_rank() == 1) use(tile);
  if (threads == Threads::warp && warp.meta_group_rank() == 1) use(warp);
  if (threads == Threads::block) use(block);
  if (threads == Threads::static_block) use(ndk::this_block<block_threads>());
  if (threads == Threads::grid) use(cg::this_grid());
}

template <bool Typed, class Body>
__global__ void __launch_bounds__(128) run_kernel(Launch launch, GlobalImages* global, Body body) {
  __shared__ Image shared[2];
  Image local[2];
  const auto block = cg::this_thread_block();
  AnyGroup group{0, 0};
  with_group(launch.threads, [&](const auto& real) {
    group = {static_cast<unsigned>(real.thread_rank()), static_cast<unsigned>(real.size())};
  });

  const auto place = [&](int side, Memory memory) {
    Image* const given = &global->given[side];
    if (memory == Memory::shared)
      copy_image(&shared[side], given, block.thread_rank(), block.size());
    if (memory == Memory::local && group.count > 0) copy_image(&local[side], given, 0, 1);
    return memory == Memory::global   ? given
           : memory == Memory::shared ? &shared[side]
                                      : &local[side];
  };
  Image* const dst = place(0, launch.dst);
  const Image* const src = launch.one_array ? dst : place(1, launch.src);
  block.sync();
  if constexpr (Typed) {
    with_group(launch.threads, [&](const auto& real) { body(real, dst, src); });
  } else {
    if (group.count > 0) body(group, dst, src);
  }
  block.sync();

  for (unsigned last = 0; last < 2; ++last) {
    if (launch.dst == Memory::shared && blockIdx.x == last * (gridDim.x - 1)) {
      copy_image(&global->outcome[last], dst, block.thread_rank(), block.size());
    }
    if (launch.dst == Memory::local && group.count > 0 && group.rank == last * (group.count - 1)) {
      copy_image(&global->outcome[last], dst, 0, 1);
    }
  }
}

inline GlobalImages* global_images() {
  static GlobalImages* const images = [] {
    GlobalImages* pointer = nullptr;
    check_cuda(cudaMalloc(&pointer, sizeof(GlobalImages)));
    return pointer;
  }();
  return images;
}

template <bool Typed = false, class Body>
Outcome run(const Launch& launch, const Image& dst, const Image& src, const Body& body) {
  GlobalImages images{{dst, src}, {}};
  check_cuda(cudaMemcpy(global_images(), &images, sizeof(images), cudaMemcpyHostToDevice));
  const dim3 block = launch.threads == Threads::block ? dim3{5, 3, 7} : dim3{16, 2, 3};
  run_kernel<Typed>
      <<<launch.threads == Threads::grid ? grid_blocks : 1, block>>>(launch, global_images(), body);
  check_cuda(cudaGetLastError());
  check_cuda(cudaMemcpy(&images, global_images(), sizeof(images), cudaMemcpyDeviceToHost));
  if (launch.dst == Memory::global) return {images.given[0], images.given[0]};
  return {images.outcome[0], images.outcome[1]};
}
