// Maps the part of HIP's runtime that the HIP module uses to CUDA, so that the module's own logic
// can be tested on an NVIDIA GPU. Where the module relies on something that AMD's runtime does
// differently, the function here does it in AMD's way.
#pragma once

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstdio>

// NOLINTBEGIN(readability-identifier-naming): the names are HIP's
using hipDeviceptr_t = void*;
using hipError_t = cudaError_t;
using hipEvent_t = cudaEvent_t;
using hipFuncAttributes = cudaFuncAttributes;
using hipStream_t = cudaStream_t;
using hipStreamCaptureMode = cudaStreamCaptureMode;
using hipStreamCaptureStatus = cudaStreamCaptureStatus;

inline constexpr unsigned hipHostMallocCoherent = 0;  // All of CUDA's pinned memory is coherent.
inline constexpr unsigned hipStreamWaitValueGte = 0;

#define hipDeviceAttributeMemoryPoolsSupported cudaDevAttrMemoryPoolsSupported
#define hipErrorAssert cudaErrorAssert
#define hipErrorDeinitialized cudaErrorCudartUnloading
#define hipErrorECCNotCorrectable cudaErrorECCUncorrectable
#define hipErrorHostMemoryAlreadyRegistered cudaErrorHostMemoryAlreadyRegistered
#define hipErrorIllegalAddress cudaErrorIllegalAddress
#define hipErrorInvalidValue cudaErrorInvalidValue
#define hipErrorLaunchFailure cudaErrorLaunchFailure
#define hipErrorLaunchTimeOut cudaErrorLaunchTimeout
#define hipErrorNotReady cudaErrorNotReady
#define hipErrorOutOfMemory cudaErrorMemoryAllocation
#define hipErrorPeerAccessAlreadyEnabled cudaErrorPeerAccessAlreadyEnabled
#define hipEventDefault cudaEventDefault
#define hipEventDisableTiming cudaEventDisableTiming
#define hipHostMallocMapped cudaHostAllocMapped
#define hipHostMallocPortable cudaHostAllocPortable
#define hipHostRegisterMapped cudaHostRegisterMapped
#define hipHostRegisterPortable cudaHostRegisterPortable
#define hipMemoryTypeDevice cudaMemoryTypeDevice
#define hipMemoryTypeHost cudaMemoryTypeHost
#define hipStreamCaptureModeRelaxed cudaStreamCaptureModeRelaxed
#define hipStreamCaptureStatusNone cudaStreamCaptureStatusNone
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipStreamPerThread cudaStreamPerThread
#define hipSuccess cudaSuccess

#define hipDeviceCanAccessPeer cudaDeviceCanAccessPeer
#define hipDeviceEnablePeerAccess cudaDeviceEnablePeerAccess
#define hipDeviceGetAttribute cudaDeviceGetAttribute
#define hipDeviceGetStreamPriorityRange cudaDeviceGetStreamPriorityRange
#define hipEventCreateWithFlags cudaEventCreateWithFlags
#define hipEventDestroy cudaEventDestroy
#define hipEventElapsedTime cudaEventElapsedTime
#define hipEventQuery cudaEventQuery
#define hipEventRecord cudaEventRecord
#define hipEventSynchronize cudaEventSynchronize
#define hipFree cudaFree
#define hipFreeAsync cudaFreeAsync
#define hipFuncGetAttributes cudaFuncGetAttributes
#define hipGetDevice cudaGetDevice
#define hipGetDeviceCount cudaGetDeviceCount
#define hipGetErrorName cudaGetErrorName
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError
#define hipGraphDestroy cudaGraphDestroy
#define hipGraph_t cudaGraph_t
#define hipHostFree cudaFreeHost
#define hipHostGetDevicePointer cudaHostGetDevicePointer
#define hipHostMalloc cudaHostAlloc
#define hipHostRegister cudaHostRegister
#define hipHostUnregister cudaHostUnregister
#define hipLaunchKernel cudaLaunchKernel
#define hipMalloc cudaMalloc
#define hipMallocAsync cudaMallocAsync
#define hipMallocManaged cudaMallocManaged
#define hipMemAttachGlobal cudaMemAttachGlobal
#define hipMemcpy cudaMemcpy
#define hipMemcpyDefault cudaMemcpyDefault
#define hipMemsetD8Async cudaMemsetAsync
#define hipSetDevice cudaSetDevice
#define hipStreamBeginCapture cudaStreamBeginCapture
#define hipStreamCreateWithPriority cudaStreamCreateWithPriority
#define hipStreamEndCapture cudaStreamEndCapture
#define hipStreamIsCapturing cudaStreamIsCapturing
#define hipStreamQuery cudaStreamQuery
#define hipStreamSynchronize cudaStreamSynchronize
#define hipStreamWaitEvent cudaStreamWaitEvent
#define hipThreadExchangeStreamCaptureMode cudaThreadExchangeStreamCaptureMode

/// Calls a function that only CUDA's driver has, and that needs the runtime's context to be
/// current.
#define NDCOPY_IN_DRIVER(name, ...)                                                          \
  [](auto... arguments) {                                                                    \
    static void* const function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);             \
    int device = 0;                                                                          \
    cudaGetDevice(&device);                                                                  \
    cudaSetDevice(device);                                                                   \
    return reinterpret_cast<hipError_t (*)(decltype(arguments)...)>(function)(arguments...); \
  }(__VA_ARGS__)

struct hipDeviceProp_t : cudaDeviceProp {
  char gcnArchName[256];
};

/// The GPU claims to be an MI300 with waves of 64 threads, so that the planner plans for those.
inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  const hipError_t status = cudaGetDeviceProperties(properties, device);
  std::snprintf(properties->gcnArchName, sizeof(properties->gcnArchName), "gfx942:sramecc+:xnack-");
  properties->warpSize = 64;
  return status;
}

struct hipPointerAttribute_t {
  int device;
  void* devicePointer;
  void* hostPointer;
  int isManaged;
};

/// This fails for pageable memory, as that of HIP 5 does.
inline hipError_t hipPointerGetAttributes(hipPointerAttribute_t* result, const void* pointer) {
  cudaPointerAttributes found{};
  const hipError_t status = cudaPointerGetAttributes(&found, pointer);
  if (status != hipSuccess) return status;
  if (found.type == cudaMemoryTypeUnregistered) return hipErrorInvalidValue;
  // CUDA gives no address on the device to a thread that has no context yet.
  *result = {.device = found.device,
             .devicePointer = const_cast<void*>(pointer),
             .hostPointer = found.hostPointer,
             .isManaged = found.type == cudaMemoryTypeManaged ? 1 : 0};
  return hipSuccess;
}

/// The values are those of CUDA's driver.
enum hipPointer_attribute : int {  // NOLINT(performance-enum-size): it is passed as an int
  HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11,
  HIP_POINTER_ATTRIBUTE_RANGE_SIZE = 12
};

inline hipError_t hipPointerGetAttribute(void* value, hipPointer_attribute attribute,
                                         void* pointer) {
  return NDCOPY_IN_DRIVER("cuPointerGetAttribute", value, attribute, pointer);
}

inline hipError_t hipMemPtrGetInfo(void* pointer, size_t* size) {
  return hipPointerGetAttribute(size, HIP_POINTER_ATTRIBUTE_RANGE_SIZE, pointer);
}

inline int hipGetStreamDeviceId(hipStream_t stream) {
  int device = -1;
  return cudaStreamGetDevice(stream, &device) == hipSuccess ? device : -1;
}

/// AMD's runtime waits for the stream's work.
inline hipError_t hipStreamDestroy(hipStream_t stream) {
  cudaStreamSynchronize(stream);
  return cudaStreamDestroy(stream);
}

inline hipError_t hipStreamWaitValue32(hipStream_t stream, void* address, unsigned value,
                                       unsigned flags) {
  return NDCOPY_IN_DRIVER("cuStreamWaitValue32_v2", stream, address, value, flags);
}

inline hipError_t hipStreamWriteValue32(hipStream_t stream, void* address, unsigned value,
                                        unsigned flags) {
  return NDCOPY_IN_DRIVER("cuStreamWriteValue32_v2", stream, address, value, flags);
}

inline hipError_t hipMemsetD16Async(void* dst, unsigned short value, size_t count,
                                    hipStream_t stream) {
  return NDCOPY_IN_DRIVER("cuMemsetD16Async", dst, value, count, stream);
}

inline hipError_t hipMemsetD32Async(void* dst, unsigned value, size_t count, hipStream_t stream) {
  return NDCOPY_IN_DRIVER("cuMemsetD32Async", dst, value, count, stream);
}

inline hipError_t hipMemcpyHtoDAsync(void* dst, void* src, size_t bytes, hipStream_t stream) {
  return cudaMemcpyAsync(dst, src, bytes, cudaMemcpyHostToDevice, stream);
}

inline hipError_t hipMemcpyDtoHAsync(void* dst, void* src, size_t bytes, hipStream_t stream) {
  return cudaMemcpyAsync(dst, src, bytes, cudaMemcpyDeviceToHost, stream);
}

inline hipError_t hipMemcpyDtoDAsync(void* dst, void* src, size_t bytes, hipStream_t stream) {
  return cudaMemcpyAsync(dst, src, bytes, cudaMemcpyDeviceToDevice, stream);
}

struct hip_Memcpy2D {
  [[nodiscard]] void* dst() const {
    return dstMemoryType == hipMemoryTypeHost ? dstHost : dstDevice;
  }
  [[nodiscard]] void* src() const {
    return srcMemoryType == hipMemoryTypeHost ? const_cast<void*>(srcHost) : srcDevice;
  }
  [[nodiscard]] cudaMemcpyKind kind() const {
    if (dstMemoryType == hipMemoryTypeHost) return cudaMemcpyDeviceToHost;
    return srcMemoryType == hipMemoryTypeHost ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToDevice;
  }

  cudaMemoryType dstMemoryType, srcMemoryType;
  void *dstDevice, *srcDevice, *dstHost;
  const void* srcHost;
  size_t dstPitch, srcPitch, WidthInBytes, Height;
};

struct HIP_MEMCPY3D : hip_Memcpy2D {
  size_t dstHeight, srcHeight, Depth;
};

inline hipError_t hipMemcpyParam2DAsync(const hip_Memcpy2D* box, hipStream_t stream) {
  return cudaMemcpy2DAsync(box->dst(), box->dstPitch, box->src(), box->srcPitch, box->WidthInBytes,
                           box->Height, box->kind(), stream);
}

inline hipError_t hipDrvMemcpy3DAsync(const HIP_MEMCPY3D* box, hipStream_t stream) {
  cudaMemcpy3DParms planes{};
  planes.dstPtr = {box->dst(), box->dstPitch, box->WidthInBytes, box->dstHeight};
  planes.srcPtr = {box->src(), box->srcPitch, box->WidthInBytes, box->srcHeight};
  planes.extent = {box->WidthInBytes, box->Height, box->Depth};
  planes.kind = box->kind();
  return cudaMemcpy3DAsync(&planes, stream);
}
// NOLINTEND(readability-identifier-naming)
