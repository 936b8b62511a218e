#include "backends/cuda/driver.hpp"

#include <dlfcn.h>

#define NDCOPY_TEXT(name) #name

namespace ndcopy::detail::cuda {
namespace {

Driver load_driver() {
  Driver found;
  void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): per thread in glibc and musl
    found.why_missing = std::string{"no NVIDIA driver is installed ("} + dlerror() + ")";
    return found;
  }
  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (function == nullptr)
      found.why_missing = std::string{"the NVIDIA driver lacks "} + symbol + "; update it";
  };
#define NDCOPY_FIND(name) find(found.name, NDCOPY_TEXT(name));
  NDCOPY_DRIVER_FUNCTIONS(NDCOPY_FIND)
#undef NDCOPY_FIND
  return found;
}

}  // namespace

const Driver& driver() {
  static const Driver& loaded = *new Driver{load_driver()};
  return loaded;
}

Result result_for(CUresult status) {
  switch (status) {
    case CUDA_ERROR_OUT_OF_MEMORY: return Result::out_of_memory;
    // After each of these, the driver fails all further work in the context.
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED: return Result::context_lost;
    default: return Result::failure;
  }
}

void raise(CUresult status, const char* function) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (driver().cuGetErrorName(status, &name) != CUDA_SUCCESS) name = "an unknown error";
  if (driver().cuGetErrorString(status, &text) != CUDA_SUCCESS) text = "no description";
  throw Failure{result_for(status),
                std::string{function} + " returned " + name + " (" + text + ")"};
}

CurrentContext::CurrentContext(ContextHandle wanted) {
  if (wanted == nullptr) return;
  CUcontext current = nullptr;
  NDCOPY_CU(cuCtxGetCurrent, &current);
  if (current == wanted) return;
  NDCOPY_CU(cuCtxPushCurrent, static_cast<CUcontext>(wanted));
  pushed_ = true;
}

CurrentContext::~CurrentContext() {
  CUcontext popped = nullptr;
  if (pushed_) driver().cuCtxPopCurrent(&popped);
}

}  // namespace ndcopy::detail::cuda
