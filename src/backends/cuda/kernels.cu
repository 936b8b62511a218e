// Instantiates the kernels of catalog.hpp, and finds any kernel.
#include "backends/cuda/kernel_entry.cuh"
#include "kernels/catalog.hpp"

namespace ndcopy::detail::cuda {

Function function_of(KernelId id) {
  Function function;
  visit_kernel(id, FunctionFinder{function});
  if (function.address == nullptr) find_converting_function(id, function);
  if (function.address == nullptr) find_combining_function(id, function);
  if (function.address == nullptr) find_scaling_function(id, function);
  return function;
}

#if !defined(__HIP__)
std::vector<int> built_architectures() {
  std::vector<int> architectures{__CUDA_ARCH_LIST__};
  for (int& architecture : architectures) architecture /= 10;
  return architectures;
}
#endif

}  // namespace ndcopy::detail::cuda
