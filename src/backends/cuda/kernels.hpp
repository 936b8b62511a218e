#pragma once

#include <cuda.h>

#include "kernels/params.hpp"

namespace ndcopy::detail::cuda {

/// Both work in the current context and throw `Failure`.
void launch_kernel(CUstream stream, const KernelLaunch& launch);
void load_all_kernels();

}  // namespace ndcopy::detail::cuda
