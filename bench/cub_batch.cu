#include <cub/device/device_memcpy.cuh>

#include "cub_batch.hpp"

cudaError_t cub_batch(void* scratch, size_t& scratch_bytes, void* const* dsts, void* const* srcs,
                      const unsigned* sizes, int count, cudaStream_t stream) {
  return cub::DeviceMemcpy::Batched(scratch, scratch_bytes, srcs, dsts, sizes, count, stream);
}
