// Loads the CUDA driver at run time, so that the module also loads on a machine without one, and
// turns the driver's errors into exceptions.
#pragma once

#include <cuda.h>

#include <string>

#include "backends/common/failure.hpp"

// Newer headers map this name to a second version, which older drivers of the same major version
// lack. Every driver has the first, and the two take the same arguments.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float*, CUevent, CUevent);  // NOLINT: the driver's name

// The module uses these functions. cuda.h maps some of the names to versioned symbols, and does so
// in this list just as it does in a call.
// clang-format off
#define NDCOPY_DRIVER_FUNCTIONS(X)                                                                 \
  X(cuInit) X(cuGetErrorName) X(cuGetErrorString) X(cuDriverGetVersion)                            \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute)                    \
  X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain)                                                  \
  X(cuCtxGetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxGetDevice) X(cuCtxGetId)        \
  X(cuPointerGetAttributes) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost)          \
  X(cuMemAllocAsync) X(cuMemFreeAsync) X(cuMemHostRegister) X(cuMemHostUnregister)                 \
  X(cuDeviceCanAccessPeer) X(cuCtxEnablePeerAccess) X(cuCtxGetStreamPriorityRange)                 \
  X(cuStreamCreateWithPriority) X(cuStreamGetCtx)                                                  \
  X(cuStreamDestroy) X(cuStreamGetId) X(cuStreamGetCaptureInfo)                                    \
  X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuStreamWaitValue32) X(cuStreamWriteValue32)       \
  X(cuThreadExchangeStreamCaptureMode) X(cuUserObjectCreate) X(cuUserObjectRelease)                \
  X(cuGraphRetainUserObject)                                                                       \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize)        \
  X(cuEventElapsedTime)                                                                            \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemcpy2DAsync)                \
  X(cuMemcpy3DAsync) X(cuMemsetD8Async) X(cuMemsetD16Async) X(cuMemsetD32Async)
// clang-format on

namespace ndcopy::detail::cuda {

struct Driver {
#define NDCOPY_DECLARE(name) \
  decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  NDCOPY_DRIVER_FUNCTIONS(NDCOPY_DECLARE)
#undef NDCOPY_DECLARE
  /// This is `cuCtxRecordEvent`, or null before CUDA 12.5.
  CUresult (*record_context_event)(CUcontext, CUevent) = nullptr;
  std::string why_missing;  // This is empty if all functions were found.
};

/// Returns the driver's functions. Its library is loaded with the module, but not initialised.
const Driver& driver();

/// Makes an event in the current context and queries it, which fails only if the context is lost
/// or the driver has no memory. This is legal while a stream captures.
CUresult query_new_event();

/// Classifies an error, and returns `context_lost` if it has ended the current context.
Result result_for(CUresult status);
[[noreturn]] void raise(CUresult status, const char* function);

inline void check(CUresult status, const char* function) {
  if (status != CUDA_SUCCESS) raise(status, function);
}

#define NDCOPY_CU_NAME(function) #function
#define NDCOPY_CU_STATUS(function, ...) driver().function(__VA_ARGS__)
#define NDCOPY_CU(function, ...) check(driver().function(__VA_ARGS__), #function)

/// Makes a context current for the lifetime of this object, unless the context is null.
class CurrentContext {
 public:
  explicit CurrentContext(ContextHandle wanted);
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();

 private:
  bool pushed_ = false;
};

/// Lets this thread allocate, free and wait while some stream captures, without ending the capture.
class RelaxedCapture {
 public:
  RelaxedCapture() { NDCOPY_CU(cuThreadExchangeStreamCaptureMode, &mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace ndcopy::detail::cuda
