// Wraps a kernel body as a kernel of CUDA or HIP.
#pragma once

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#else
#include <cuda_runtime.h>
#endif

#include "backends/cuda/kernels.hpp"
#include "kernels/batch.hpp"
#include "kernels/indexed.hpp"

namespace ndcopy::detail::cuda {

struct CudaBlock {
  U32 index;
  U32 count;
  U8* shared;

  template <class Work>
  __device__ __forceinline__ void each_thread(Work work) const {
    work(threadIdx.x);
  }
  __device__ __forceinline__ static void barrier() { __syncthreads(); }
};

/// The number of the kernel's blocks that are merged into one CUDA block when the launch's blocks
/// are capped. The kernels that do this need no barrier and few registers, and must saturate
/// the link to the host from a few SMs.
template <class Kernel>
constexpr U32 merged_blocks =
    is_same<Kernel, BatchKernel<BatchMover>> || is_same<Kernel, SmallBatchKernel<BatchMover>> ||
            is_same<Kernel, IndexedMoveKernel>
        ? 4
        : 1;

template <class Kernel>
__device__ __forceinline__ void run_block(U8* shared, const typename Kernel::Params& params) {
  const U32 per_group = merged_blocks<Kernel> > 1 ? blockDim.y : 1;
  const U32 index = blockIdx.x * per_group + (merged_blocks<Kernel> > 1 ? threadIdx.y : 0);
  Kernel::run(CudaBlock{index, gridDim.x * per_group, shared}, params);
}

#if defined(__HIP__)
template <class Kernel>
__global__ void __launch_bounds__(block_threads* merged_blocks<Kernel>)
    ndcopy_kernel(const typename Kernel::Params /*params*/) {
  extern __shared__ Vector shared[];
  // The parameters are read where the launch has put them. Clang would copy a named parameter that
  // has many uses to scratch memory.
  const auto* const params = (const typename Kernel::Params*)__builtin_amdgcn_kernarg_segment_ptr();
  run_block<Kernel>(reinterpret_cast<U8*>(shared), *params);
}
#else
template <class Kernel>
__global__ void __launch_bounds__(block_threads* merged_blocks<Kernel>)
    ndcopy_kernel(const __grid_constant__ typename Kernel::Params params) {
  extern __shared__ Vector shared[];
  auto base = static_cast<U32>(__cvta_generic_to_shared(shared));
  // The shuffle hides where the address comes from. Otherwise ptxas would compute it again in every
  // loop.
  if constexpr (is_same<typename Kernel::Params, TileParams>) base = __shfl_sync(~0U, base, 0);
  run_block<Kernel>(static_cast<U8*>(__cvta_shared_to_generic(base)), params);
}
#endif

/// A visitor for the catalogues, which instantiates the kernel that it is given and notes it.
struct FunctionFinder {
  Function& found;

  template <class Kernel>
  void operator()(Tag<Kernel> /*kernel*/) const {
    found = {reinterpret_cast<const void*>(&ndcopy_kernel<Kernel>), merged_blocks<Kernel>};
  }
};

/// These three leave `found` as it is unless `id` is of their part of catalog_of_types.hpp.
void find_converting_function(KernelId id, Function& found);
void find_combining_function(KernelId id, Function& found);
void find_scaling_function(KernelId id, Function& found);

}  // namespace ndcopy::detail::cuda
