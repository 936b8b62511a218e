// Instantiates the kernel bodies as CUDA kernels.
#include <cuda_runtime.h>

#include "backends/cuda/driver.hpp"
#include "backends/cuda/kernels.hpp"
#include "kernels/catalog.hpp"

namespace ndcopy::detail::cuda {
namespace {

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

template <class Kernel>
__global__ void __launch_bounds__(block_threads)
    ndcopy_kernel(const __grid_constant__ typename Kernel::Params params) {
  extern __shared__ Vector shared[];
  auto base = static_cast<U32>(__cvta_generic_to_shared(shared));
  // The shuffle hides where the address comes from; ptxas would work it out anew in every loop.
  if constexpr (is_same<typename Kernel::Params, TileParams>) base = __shfl_sync(~0U, base, 0);
  Kernel::run(CudaBlock{blockIdx.x, gridDim.x, static_cast<U8*>(__cvta_shared_to_generic(base))},
              params);
}

const void* function_of(KernelId id) {
  const void* function = nullptr;
  visit_kernel(id, [&](auto tag) {
    function = reinterpret_cast<const void*>(&ndcopy_kernel<typename decltype(tag)::Type>);
  });
  return function;
}

void check_runtime(cudaError_t status, const char* function) {
  if (status == cudaSuccess) return;
  throw Failure{status == cudaErrorMemoryAllocation ? Result::out_of_memory : Result::failure,
                std::string{function} + " returned " + cudaGetErrorName(status) + " (" +
                    cudaGetErrorString(status) + ")"};
}

}  // namespace

void launch_kernel(CUstream stream, const KernelLaunch& launch) {
  void* argument = const_cast<KernelLaunch::Params*>(&launch.params);
  check_runtime(cudaLaunchKernel(function_of(launch.id), launch.blocks, block_threads, &argument,
                                 launch.shared_bytes, stream),
                "cudaLaunchKernel");
}

void load_all_kernels() {
  for (int family = 0; family <= static_cast<int>(Family::store); ++family) {
    for (int op = 0; op <= static_cast<int>(OpId::generic); ++op) {
      const void* const function =
          function_of({static_cast<Family>(family), static_cast<OpId>(op)});
      cudaFuncAttributes attributes{};
      if (function != nullptr)
        check_runtime(cudaFuncGetAttributes(&attributes, function), "cudaFuncGetAttributes");
    }
  }
}

}  // namespace ndcopy::detail::cuda
