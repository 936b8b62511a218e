// Gives HIP's runtime the names of CUDA's driver that cuda/module.cpp uses, and turns the runtime's
// errors into exceptions.
//
// HIP also imitates the driver's own calls, but its contexts are deprecated, and popping one does
// not restore the device. So a context is a device here, and the calls are those of the runtime.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>

#include "backends/common/failure.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's
#define cuCtxGetStreamPriorityRange hipDeviceGetStreamPriorityRange
#define cuEventCreate hipEventCreateWithFlags
#define cuEventDestroy hipEventDestroy
#define cuEventElapsedTime hipEventElapsedTime
#define cuEventQuery hipEventQuery
#define cuEventSynchronize hipEventSynchronize
#define cuMemAlloc hipMalloc
#define cuMemAllocAsync hipMallocAsync
#define cuMemFree hipFree
#define cuMemFreeAsync hipFreeAsync
#define cuMemFreeHost hipHostFree
#define cuMemHostAlloc hipHostMalloc
#define cuMemHostRegister hipHostRegister
#define cuMemHostUnregister hipHostUnregister
#define cuMemcpy2DAsync hipMemcpyParam2DAsync
#define cuMemcpy3DAsync hipDrvMemcpy3DAsync
#define cuMemcpyDtoDAsync hipMemcpyDtoDAsync
#define cuMemcpyDtoHAsync hipMemcpyDtoHAsync
#define cuMemcpyHtoDAsync hipMemcpyHtoDAsync
#define cuMemsetD16Async hipMemsetD16Async
#define cuMemsetD32Async hipMemsetD32Async
#define cuMemsetD8Async hipMemsetD8Async
#define cuStreamCreateWithPriority hipStreamCreateWithPriority
#define cuStreamSynchronize hipStreamSynchronize
#define cuStreamWaitEvent hipStreamWaitEvent
#define cuStreamWaitValue32 hipStreamWaitValue32
#define cuStreamWriteValue32 hipStreamWriteValue32
// NOLINTEND(readability-identifier-naming)

#define CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED hipErrorHostMemoryAlreadyRegistered
#define CUDA_ERROR_INVALID_VALUE hipErrorInvalidValue
#define CUDA_ERROR_NOT_READY hipErrorNotReady
#define CUDA_MEMCPY2D hip_Memcpy2D
#define CUDA_MEMCPY3D HIP_MEMCPY3D
#define CUDA_SUCCESS hipSuccess
#define CU_EVENT_DEFAULT hipEventDefault
#define CU_EVENT_DISABLE_TIMING hipEventDisableTiming
// A running stream sees the host's writes to a gate's counter only in coherent memory.
#define CU_MEMHOSTALLOC_DEVICEMAP (hipHostMallocMapped | hipHostMallocCoherent)
#define CU_MEMHOSTALLOC_PORTABLE hipHostMallocPortable
#define CU_MEMHOSTREGISTER_DEVICEMAP hipHostRegisterMapped
#define CU_MEMHOSTREGISTER_PORTABLE hipHostRegisterPortable
#define CU_MEMORYTYPE_DEVICE hipMemoryTypeDevice
#define CU_MEMORYTYPE_HOST hipMemoryTypeHost
#define CU_STREAM_NON_BLOCKING hipStreamNonBlocking
#define CU_STREAM_PER_THREAD hipStreamPerThread
#define CU_STREAM_WAIT_VALUE_GEQ hipStreamWaitValueGte
// NOLINTNEXTLINE(modernize-macro-to-enum): the name is CUDA's, and HIP has no flag for it
#define CU_STREAM_WRITE_VALUE_DEFAULT 0

#define NDCOPY_HIP_TEXT(name) #name
#define NDCOPY_CU_NAME(function) NDCOPY_HIP_TEXT(function)
#define NDCOPY_CU_STATUS(function, ...) without_trace(function(__VA_ARGS__))
#define NDCOPY_CU(function, ...) \
  check(NDCOPY_CU_STATUS(function, __VA_ARGS__), NDCOPY_CU_NAME(function))

namespace ndcopy::detail::cuda {

using CUdeviceptr = hipDeviceptr_t;
using CUevent = hipEvent_t;
using CUresult = hipError_t;
using CUstream = hipStream_t;

/// Returns `status`, and takes it out of the thread's last error. The program shares the runtime,
/// and would take an error that it found there for that of its own next launch.
inline hipError_t without_trace(hipError_t status) {
  if (status != hipSuccess) static_cast<void>(hipGetLastError());
  return status;
}

[[noreturn]] void raise(hipError_t status, const char* function);

inline void check(hipError_t status, const char* function) {
  if (status != hipSuccess) raise(status, function);
}

/// Starts the runtime at the first call, and returns the number of its devices.
int device_count();

/// A context's handle is the number of its device plus one, since null stands for no context.
inline ContextHandle context_of(int device) {
  return reinterpret_cast<ContextHandle>(std::intptr_t{device} + 1);
}

inline int device_of(ContextHandle context) {
  return static_cast<int>(reinterpret_cast<std::intptr_t>(context) - 1);
}

int current_device();

/// Makes a context's device current for the lifetime of this object, unless the context is null.
class CurrentContext {
 public:
  explicit CurrentContext(ContextHandle wanted);
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();

 private:
  ContextHandle earlier_ = nullptr;  // This is null if the device was not changed.
};

/// Lets this thread allocate, free and wait while some stream captures, without ending the capture.
class RelaxedCapture {
 public:
  RelaxedCapture() { NDCOPY_CU(hipThreadExchangeStreamCaptureMode, &mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { static_cast<void>(hipThreadExchangeStreamCaptureMode(&mode_)); }

 private:
  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

}  // namespace ndcopy::detail::cuda
