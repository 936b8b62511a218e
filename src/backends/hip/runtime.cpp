#include "backends/hip/runtime.hpp"

#include <algorithm>
#include <array>

#include "backends/common/shutdown.hpp"

namespace ndcopy::detail::cuda {
namespace {

/// Lists the errors after which the runtime fails all further work on the device.
constexpr std::array fatal_errors{hipErrorDeinitialized,  hipErrorECCNotCorrectable,
                                  hipErrorIllegalAddress, hipErrorLaunchTimeOut,
                                  hipErrorAssert,         hipErrorLaunchFailure};

Result result_for(hipError_t status) {
  if (status == hipErrorOutOfMemory) return Result::out_of_memory;
  const bool is_fatal = std::ranges::find(fatal_errors, status) != fatal_errors.end();
  return is_fatal ? Result::context_lost : Result::failure;
}

}  // namespace

void raise(hipError_t status, const char* function) {
  throw Failure{result_for(status), std::string{function} + " returned " + hipGetErrorName(status) +
                                        " (" + hipGetErrorString(status) + ")"};
}

int device_count() {
  static const int count = [] {
    int found = 0;
    // Versions of the runtime differ in which error says that there is no device.
    if (NDCOPY_CU_STATUS(hipGetDeviceCount, &found) != hipSuccess) return 0;
    Shutdown::watch();
    return found;
  }();
  return count;
}

int current_device() {
  int device = 0;
  NDCOPY_CU(hipGetDevice, &device);
  return device;
}

CurrentContext::CurrentContext(ContextHandle wanted) {
  if (wanted == nullptr) return;
  Shutdown::refuse_if_begun();
  ContextHandle const current = context_of(current_device());
  if (current == wanted) return;
  NDCOPY_CU(hipSetDevice, device_of(wanted));
  earlier_ = current;
}

CurrentContext::~CurrentContext() {
  if (earlier_ != nullptr) static_cast<void>(NDCOPY_CU_STATUS(hipSetDevice, device_of(earlier_)));
}

}  // namespace ndcopy::detail::cuda
