// Implements vendor.hpp for NVIDIA's driver.
#include "backends/cuda/vendor.hpp"

#include <cuda_runtime_api.h>

#include <array>
#include <memory>

namespace ndcopy::detail::cuda {
namespace {

CUdevice device_of(ContextHandle context) {
  const CurrentContext current{context};
  CUdevice device = 0;
  NDCOPY_CU(cuCtxGetDevice, &device);
  return device;
}

bool capture_of(StreamHandle stream, cuuint64_t* id, CUgraph* graph) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
#if CUDA_VERSION >= 13000
  NDCOPY_CU(cuStreamGetCaptureInfo, as_stream(stream), &status, id, graph, nullptr, nullptr,
            nullptr);
#else
  NDCOPY_CU(cuStreamGetCaptureInfo, as_stream(stream), &status, id, graph, nullptr, nullptr);
#endif
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/// The driver records an event only in a stream of the event's context. So a stream of this context
/// waits for a temporary event of the other, and the event is recorded behind that wait.
void record_in_other_context(CUcontext owner, StreamHandle stream, EventHandle event) {
  CUevent reached = nullptr;
  {
    const CurrentContext current{owner};
    NDCOPY_CU(cuEventCreate, &reached, CU_EVENT_DISABLE_TIMING);
  }
  const std::shared_ptr<CUevent_st> own_event{reached, driver().cuEventDestroy};
  NDCOPY_CU(cuEventRecord, own_event.get(), as_stream(stream));
  CUstream follower = nullptr;
  NDCOPY_CU(cuStreamCreateWithPriority, &follower, CU_STREAM_NON_BLOCKING, 0);
  const std::shared_ptr<CUstream_st> own_stream{follower, driver().cuStreamDestroy};
  NDCOPY_CU(cuStreamWaitEvent, own_stream.get(), own_event.get(), 0);
  NDCOPY_CU(cuEventRecord, as_event(event), own_stream.get());
}

void check_runtime(cudaError_t status, const char* function) {
  if (status == cudaSuccess) return;
  // The runtime and the driver use the same numbers for the errors that matter here.
  throw Failure{result_for(static_cast<CUresult>(status)), std::string{function} + " returned " +
                                                               cudaGetErrorName(status) + " (" +
                                                               cudaGetErrorString(status) + ")"};
}

}  // namespace

void classify(const void* pointer, PointerInfo* info) {
  *info = {};
  // A driver that lacks other functions can still tell that a pointer is not the host's.
  if (driver().cuPointerGetAttributes == nullptr) {
    throw Failure{Result::no_device, driver().why_missing};
  }
  unsigned type = 0;
  unsigned managed = 0;
  unsigned access = 0;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_CONTEXT,        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                        CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                        CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_ACCESS_FLAGS};
  std::array<void*, attributes.size()> values{&type,
                                              &managed,
                                              static_cast<void*>(&info->context),
                                              &info->index,
                                              &info->device_address,
                                              &start,
                                              &size,
                                              &access};
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  const CUresult status =
      driver().cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), address);
  // Without a running driver, as in the child of a fork, there is only host memory.
  if (status == CUDA_ERROR_NOT_INITIALIZED || status == CUDA_ERROR_DEINITIALIZED ||
      status == CUDA_ERROR_STUB_LIBRARY || status == CUDA_ERROR_NO_DEVICE) {
    return;
  }
  check(status, "cuPointerGetAttributes");
  if (managed != 0 || type == CU_MEMORYTYPE_DEVICE) {
    info->place = PointerInfo::Place::device;
    // Memory from pools and mapped ranges belongs to no context. One array may span several such
    // ranges, so their bounds are not reported.
    const bool is_bounded = info->context != nullptr && address - start < size;
    info->begin = is_bounded ? start : 0;
    info->end = is_bounded ? start + size : UINT64_MAX;
  } else if (type == CU_MEMORYTYPE_HOST) {
    info->place = PointerInfo::Place::pinned;
    info->read_only = access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ;
    // Where the device has its own address for the memory, the range may be given in those terms.
    info->begin = address - start < size ? start : address - (info->device_address - start);
    info->end = info->begin + size;
  }
}

void reach_peer(ContextHandle peer, const void* data, bool* reachable) {
  const RelaxedCapture relaxed;
  CUdevice own = 0;
  NDCOPY_CU(cuCtxGetDevice, &own);
  const CUdevice other = device_of(peer);
  int possible = 0;
  if (own != other) NDCOPY_CU(cuDeviceCanAccessPeer, &possible, own, other);
  *reachable = false;
  if (possible == 0) return;
  const CUresult status = driver().cuCtxEnablePeerAccess(static_cast<CUcontext>(peer), 0);
  if (status == CUDA_ERROR_TOO_MANY_PEERS || status == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED) return;
  if (status != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) check(status, "cuCtxEnablePeerAccess");
  // Peer access does not cover memory from a pool. The pool's owner must grant that separately.
  unsigned access = 0;
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_ACCESS_FLAGS;
  void* value = &access;
  NDCOPY_CU(cuPointerGetAttributes, 1, &attribute, &value, reinterpret_cast<CUdeviceptr>(data));
  *reachable = access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
}

void destroy_stream(StreamHandle stream) { NDCOPY_CU(cuStreamDestroy, as_stream(stream)); }

/// Accepts any stream on the same GPU, since the driver lets a stream of another context there run
/// this context's work.
void check_stream(StreamHandle stream) {
  CUcontext owner = nullptr;
  CUcontext current = nullptr;
  NDCOPY_CU(cuStreamGetCtx, as_stream(stream), &owner);
  NDCOPY_CU(cuCtxGetCurrent, &current);
  if (owner == current || device_of(owner) == device_of(current)) return;
  throw Failure{Result::invalid_argument,
                "the stream belongs to cuda:" + std::to_string(device_of(owner)) +
                    "; borrow it for that device"};
}

void inspect_stream(StreamHandle stream, StreamInfo* info) {
  cuuint64_t capture = 0;
  const bool capturing = capture_of(stream, &capture, nullptr);
  // Asking a capturing stream for its id would end the capture. During a capture, the handle
  // identifies the stream just as well.
  unsigned long long id = reinterpret_cast<std::uintptr_t>(stream);
  if (!capturing) NDCOPY_CU(cuStreamGetId, as_stream(stream), &id);
  *info = {id, capturing, capture};
}

void tie_to_graph(StreamHandle stream, void (*done)(void*), void* data) {
  CUgraph graph = nullptr;
  CUuserObject object = nullptr;
  capture_of(stream, nullptr, &graph);
  struct Callback {
    void (*done)(void*);
    void* data;
  };
  const auto destroy = [](void* argument) {
    const std::unique_ptr<Callback> callback{static_cast<Callback*>(argument)};
    if (callback->done != nullptr) callback->done(callback->data);
  };
  auto owned = std::make_unique<Callback>(Callback{done, data});
  NDCOPY_CU(cuUserObjectCreate, &object, owned.get(), +destroy, 1,
            CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  Callback* const callback = owned.release();
  const CUresult status =
      driver().cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  if (status == CUDA_SUCCESS) return;
  callback->done = nullptr;
  driver().cuUserObjectRelease(object, 1);
  raise(status, "cuGraphRetainUserObject");
}

void record_event(StreamHandle stream, EventHandle event) {
  const CUresult status = driver().cuEventRecord(as_event(event), as_stream(stream));
  if (status != CUDA_ERROR_INVALID_HANDLE) return check(status, "cuEventRecord");
  if (capture_of(stream, nullptr, nullptr)) {
    throw Failure{Result::invalid_argument,
                  "the stream is capturing a graph in another context; open that context with "
                  "Device::from_context"};
  }
  CUcontext owner = nullptr;
  NDCOPY_CU(cuStreamGetCtx, as_stream(stream), &owner);
  record_in_other_context(owner, stream, event);
}

void record_context_event(EventHandle event) {
  if (driver().record_context_event == nullptr)
    throw Failure{Result::failure, "the driver is older than CUDA 12.5; update it"};
  const RelaxedCapture relaxed;
  CUcontext current = nullptr;
  NDCOPY_CU(cuCtxGetCurrent, &current);
  check(driver().record_context_event(current, as_event(event)), "cuCtxRecordEvent");
}

void probe_context() { check(query_new_event(), "querying an event"); }

void enter_context(ContextHandle context) {
  NDCOPY_CU(cuCtxPushCurrent, static_cast<CUcontext>(context));
}

void leave_context(ContextHandle /*context*/) {
  CUcontext popped = nullptr;
  NDCOPY_CU(cuCtxPopCurrent, &popped);
}

void current_context(ContextHandle* context) {
  CUcontext current = nullptr;
  const auto ask = driver().cuCtxGetCurrent;
  *context = ask != nullptr && ask(&current) == CUDA_SUCCESS ? current : nullptr;
}

void launch_function(const void* function, const Grid& grid, void* params, CUstream stream) {
  check_runtime(
      cudaLaunchKernel(function, {grid.blocks, 1, 1}, {block_threads, grid.merged_blocks, 1},
                       &params, grid.shared_bytes, stream),
      "cudaLaunchKernel");
}

void load_function(const void* function) {
  cudaFuncAttributes attributes{};
  check_runtime(cudaFuncGetAttributes(&attributes, function), "cudaFuncGetAttributes");
}

}  // namespace ndcopy::detail::cuda
