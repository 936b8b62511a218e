#pragma once

#include <cuda_runtime.h>

#include <cstddef>

/// `cub::DeviceMemcpy::Batched`, whose lists are in device memory. With null `scratch` it only says
/// how much it needs.
cudaError_t cub_batch(void* scratch, size_t& scratch_bytes, void* const* dsts, void* const* srcs,
                      const unsigned* sizes, int count, cudaStream_t stream);
