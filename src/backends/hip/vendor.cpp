// Implements cuda/vendor.hpp for HIP's runtime.
#include "backends/cuda/vendor.hpp"

#include <atomic>
#include <mutex>
#include <vector>

#include "backends/common/shutdown.hpp"

namespace ndcopy::detail::cuda {
namespace {

/// The devices that were current before each `enter_context` of this thread that is still open.
thread_local std::vector<int> earlier_devices;

/// Holds the streams that the library has given up while they still had work.
struct BusyStreams {
  std::mutex mutex;
  std::vector<hipStream_t> streams;
};

/// Returns an id for this thread's default stream. It is odd, which no stream's address is.
std::uint64_t id_of_per_thread_stream() {
  static std::atomic<std::uint64_t> next{1};
  thread_local const std::uint64_t id = next.fetch_add(2);
  return id;
}

/// HIP's attribute for the size of a range has only 32 bits, so another call asks for that.
void find_bounds(void* pointer, PointerInfo* info) {
  void* start = nullptr;
  std::size_t size = 0;
  NDCOPY_CU(hipPointerGetAttribute, static_cast<void*>(&start),
            HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR, pointer);
  NDCOPY_CU(hipMemPtrGetInfo, pointer, &size);
  info->begin = reinterpret_cast<std::uint64_t>(start);
  info->end = info->begin + size;
}

}  // namespace

void classify(const void* pointer, PointerInfo* info) {
  *info = {};
  if (device_count() == 0) return;
  if (Shutdown::has_begun())
    throw Failure{Result::no_device, "the program is exiting, or has forked"};
  hipPointerAttribute_t found{};
  const hipError_t status = NDCOPY_CU_STATUS(hipPointerGetAttributes, &found, pointer);
  // For memory that it does not know, HIP 5 fails and HIP 6 gives null pointers. The two also name
  // and number the type of memory differently, so the pointers tell the place.
  if (status == hipErrorInvalidValue) return;
  check(status, "hipPointerGetAttributes");
  if (found.devicePointer == nullptr) return;
  auto* const data = const_cast<void*>(pointer);
  const bool is_pinned = found.hostPointer != nullptr && found.isManaged == 0;
  info->place = is_pinned ? PointerInfo::Place::pinned : PointerInfo::Place::device;
  info->index = found.device;
  // The answer has the address for the device that owns the memory, which may not be this one.
  if (is_pinned) NDCOPY_CU(hipHostGetDevicePointer, &found.devicePointer, data, 0);
  info->device_address = reinterpret_cast<std::uint64_t>(found.devicePointer);
  find_bounds(data, info);
}

void reach_peer(ContextHandle peer, const void* /*data*/, bool* reachable) {
  const RelaxedCapture relaxed;
  int possible = 0;
  NDCOPY_CU(hipDeviceCanAccessPeer, &possible, current_device(), device_of(peer));
  *reachable = possible != 0;
  if (!*reachable) return;
  const hipError_t status = NDCOPY_CU_STATUS(hipDeviceEnablePeerAccess, device_of(peer), 0);
  if (status != hipErrorPeerAccessAlreadyEnabled) check(status, "hipDeviceEnablePeerAccess");
}

/// HIP's runtime would wait for the stream's work, which the caller may be holding up. So a busy
/// stream is kept, and a later call destroys it once it is idle.
void destroy_stream(StreamHandle stream) {
  static BusyStreams& busy = *new BusyStreams;
  const RelaxedCapture relaxed;
  const std::scoped_lock lock{busy.mutex};
  busy.streams.push_back(as_stream(stream));
  std::erase_if(busy.streams, [](hipStream_t each) {
    if (NDCOPY_CU_STATUS(hipStreamQuery, each) == hipErrorNotReady) return false;
    static_cast<void>(NDCOPY_CU_STATUS(hipStreamDestroy, each));
    return true;
  });
}

void check_stream(StreamHandle stream) {
  if (stream == hipStreamPerThread) return;
  const int owner = hipGetStreamDeviceId(as_stream(stream));
  if (owner == current_device()) return;
  throw Failure{Result::invalid_argument,
                owner < 0 ? "the stream is not one of HIP's; borrow a hipStream_t"
                          : "the stream belongs to hip:" + std::to_string(owner) +
                                "; borrow it for that device"};
}

/// HIP has no ids for streams. A handle serves as one, because the runtime finishes a stream's work
/// before it frees the stream.
void inspect_stream(StreamHandle stream, StreamInfo* info) {
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  if (stream != nullptr) NDCOPY_CU(hipStreamIsCapturing, as_stream(stream), &status);
  *info = {.id = stream == hipStreamPerThread ? id_of_per_thread_stream()
                                              : reinterpret_cast<std::uint64_t>(stream),
           .capturing = status != hipStreamCaptureStatusNone,
           .capture_id = 0};
}

void record_event(StreamHandle stream, EventHandle event) {
  NDCOPY_CU(hipEventRecord, as_event(event), as_stream(stream));
}

void probe_context() {
  const RelaxedCapture relaxed;
  hipEvent_t event = nullptr;
  NDCOPY_CU(hipEventCreateWithFlags, &event, hipEventDisableTiming);
  const hipError_t status = NDCOPY_CU_STATUS(hipEventQuery, event);
  NDCOPY_CU(hipEventDestroy, event);
  check(status, "hipEventQuery");
}

void enter_context(ContextHandle context) {
  Shutdown::refuse_if_begun();
  earlier_devices.reserve(earlier_devices.size() + 1);
  const int earlier = current_device();
  NDCOPY_CU(hipSetDevice, device_of(context));
  earlier_devices.push_back(earlier);
}

void leave_context(ContextHandle /*context*/) {
  const int earlier = earlier_devices.back();
  earlier_devices.pop_back();
  NDCOPY_CU(hipSetDevice, earlier);
}

void launch_function(const void* function, const Grid& grid, void* params, CUstream stream) {
  NDCOPY_CU(hipLaunchKernel, function, dim3(grid.blocks), dim3(block_threads, grid.merged_blocks),
            &params, grid.shared_bytes, stream);
}

void load_function(const void* function) {
  hipFuncAttributes attributes{};
  NDCOPY_CU(hipFuncGetAttributes, &attributes, function);
}

}  // namespace ndcopy::detail::cuda
