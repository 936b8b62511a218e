// Finds the compiled kernels.
#pragma once

#include <vector>

#include "kernels/params.hpp"

namespace ndcopy::detail::cuda {

struct Function {
  const void* address = nullptr;
  U32 merged_blocks = 1;  // kernel_entry.cuh explains this number.
};

/// The address in the result is null if there is no such kernel.
Function function_of(KernelId id);

/// Lists the architectures that nvcc compiled the kernels for, with 90 for sm_90.
std::vector<int> built_architectures();

}  // namespace ndcopy::detail::cuda
