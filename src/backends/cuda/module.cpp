// Implements the back-end table with the CUDA driver. The HIP module is compiled from this file
// too; vendor.hpp has all that differs between the two.
#include <bit>

#include "backends/cuda/devices.hpp"
#include "backends/cuda/kernels.hpp"
#include "backends/cuda/vendor.hpp"

namespace ndcopy::detail::cuda {
namespace {

CUdeviceptr as_pointer(std::uint64_t address) { return std::bit_cast<CUdeviceptr>(address); }

void allocate(bool pinned, std::size_t bytes, void** data) {
  const RelaxedCapture relaxed;
  try {
    if (pinned)
      return NDCOPY_CU(cuMemHostAlloc, data, bytes,
                       CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    CUdeviceptr address{};
    NDCOPY_CU(cuMemAlloc, &address, bytes);
    *data = reinterpret_cast<void*>(address);
  } catch (Failure& failure) {
    failure.message += " for " + std::to_string(bytes) + " B";
    if (failure.result == Result::out_of_memory)
      failure.message += "; free memory or call release_scratch";
    throw;
  }
}

void release(bool pinned, void* data) {
  const RelaxedCapture relaxed;
  pinned ? NDCOPY_CU(cuMemFreeHost, data)
         : NDCOPY_CU(cuMemFree, reinterpret_cast<CUdeviceptr>(data));
}

void allocate_in_stream(StreamHandle stream, std::size_t bytes, void** data) {
  const RelaxedCapture relaxed;
  CUdeviceptr address{};
  NDCOPY_CU(cuMemAllocAsync, &address, bytes, as_stream(stream));
  *data = reinterpret_cast<void*>(address);
}

void release_in_stream(StreamHandle stream, void* data) {
  const RelaxedCapture relaxed;
  NDCOPY_CU(cuMemFreeAsync, reinterpret_cast<CUdeviceptr>(data), as_stream(stream));
}

void pin(void* data, std::size_t bytes) {
  const RelaxedCapture relaxed;
  const CUresult status = NDCOPY_CU_STATUS(
      cuMemHostRegister, data, bytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
  if (status == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED || status == CUDA_ERROR_INVALID_VALUE) {
    throw Failure{Result::invalid_argument,
                  "part of the memory is pinned already, or is not writable host memory; pin the "
                  "rest alone"};
  }
  check(status, NDCOPY_CU_NAME(cuMemHostRegister));
}

void unpin(void* data) {
  const RelaxedCapture relaxed;
  NDCOPY_CU(cuMemHostUnregister, data);
}

void create_stream(int priority, StreamHandle* stream) {
  int least = 0;
  int greatest = 0;
  if (priority != 0) NDCOPY_CU(cuCtxGetStreamPriorityRange, &least, &greatest);
  CUstream created = nullptr;
  NDCOPY_CU(cuStreamCreateWithPriority, &created, CU_STREAM_NON_BLOCKING,
            priority > 0 ? greatest : least);
  *stream = created;
}

void synchronize(StreamHandle stream) {
  const RelaxedCapture relaxed;
  NDCOPY_CU(cuStreamSynchronize, as_stream(stream));
}

void create_event(bool timed, EventHandle* event) {
  CUevent created = nullptr;
  NDCOPY_CU(cuEventCreate, &created, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  *event = created;
}

void destroy_event(EventHandle event) { NDCOPY_CU(cuEventDestroy, as_event(event)); }

void query_event(EventHandle event, bool* passed) {
  const RelaxedCapture relaxed;
  const CUresult status = NDCOPY_CU_STATUS(cuEventQuery, as_event(event));
  *passed = status == CUDA_SUCCESS;
  if (status != CUDA_ERROR_NOT_READY) check(status, NDCOPY_CU_NAME(cuEventQuery));
}

void wait_event(EventHandle event) {
  const RelaxedCapture relaxed;
  NDCOPY_CU(cuEventSynchronize, as_event(event));
}

void follow_event(StreamHandle stream, EventHandle event) {
  NDCOPY_CU(cuStreamWaitEvent, as_stream(stream), as_event(event), 0);
}

void seconds_between(EventHandle start, EventHandle stop, double* seconds) {
  float milliseconds = 0;
  NDCOPY_CU(cuEventElapsedTime, &milliseconds, as_event(start), as_event(stop));
  *seconds = milliseconds * 1e-3;
}

/// Fills in the fields that the descriptions of 2-D and 3-D copies have in common.
template <class Description>
Description describe_rows(Direction direction, const Box& box) {
  Description d{};  // NOLINT(bugprone-invalid-enum-default-initialization): set next
  d.dstMemoryType = direction == Direction::to_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  d.srcMemoryType = direction == Direction::to_device ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  d.dstDevice = as_pointer(box.dst.address);
  d.srcDevice = as_pointer(box.src.address);
  d.dstHost = reinterpret_cast<void*>(box.dst.address);
  d.srcHost = reinterpret_cast<const void*>(box.src.address);
  d.dstPitch = box.dst.row_pitch;
  d.srcPitch = box.src.row_pitch;
  d.WidthInBytes = box.row_bytes;
  d.Height = box.rows;
  return d;
}

void copy_box(StreamHandle handle, Direction direction, const Box* box) {
  auto* const stream = as_stream(handle);
  const auto dst = as_pointer(box->dst.address);
  const auto src = as_pointer(box->src.address);
  if (box->planes > 1) {
    auto planes = describe_rows<CUDA_MEMCPY3D>(direction, *box);
    planes.dstHeight = box->dst.plane_pitch / box->dst.row_pitch;
    planes.srcHeight = box->src.plane_pitch / box->src.row_pitch;
    planes.Depth = box->planes;
    NDCOPY_CU(cuMemcpy3DAsync, &planes, stream);
  } else if (box->rows > 1) {
    const auto rows = describe_rows<CUDA_MEMCPY2D>(direction, *box);
    NDCOPY_CU(cuMemcpy2DAsync, &rows, stream);
  } else if (direction == Direction::to_device) {
    NDCOPY_CU(cuMemcpyHtoDAsync, dst, reinterpret_cast<void*>(src), box->row_bytes, stream);
  } else if (direction == Direction::to_host) {
    NDCOPY_CU(cuMemcpyDtoHAsync, reinterpret_cast<void*>(dst), src, box->row_bytes, stream);
  } else {
    NDCOPY_CU(cuMemcpyDtoDAsync, dst, src, box->row_bytes, stream);
  }
}

void launch(StreamHandle stream, const KernelLaunch* kernel) {
  const Function function = function_of(kernel->id);
  const Grid grid{.blocks = kernel->blocks,
                  .merged_blocks = kernel->crowded ? function.merged_blocks : 1,
                  .shared_bytes = kernel->shared_bytes};
  launch_function(function.address, grid, const_cast<KernelLaunch::Params*>(&kernel->params),
                  as_stream(stream));
}

void load_all_kernels() {
  for_each_kernel_id([](KernelId id) {
    if (const void* const function = function_of(id).address) load_function(function);
  });
}

void set_words(StreamHandle stream, std::uint64_t address, std::uint32_t value, int word_bytes,
               std::size_t count) {
  if (word_bytes == 1) {
    NDCOPY_CU(cuMemsetD8Async, as_pointer(address), static_cast<U8>(value), count,
              as_stream(stream));
  } else if (word_bytes == 2) {
    NDCOPY_CU(cuMemsetD16Async, as_pointer(address), static_cast<U16>(value), count,
              as_stream(stream));
  } else {
    NDCOPY_CU(cuMemsetD32Async, as_pointer(address), value, count, as_stream(stream));
  }
}

void await_counter(StreamHandle stream, std::uint64_t address, std::uint32_t value) {
  NDCOPY_CU(cuStreamWaitValue32, as_stream(stream), as_pointer(address), value,
            CU_STREAM_WAIT_VALUE_GEQ);
}

void set_counter(StreamHandle stream, std::uint64_t address, std::uint32_t value) {
  NDCOPY_CU(cuStreamWriteValue32, as_stream(stream), as_pointer(address), value,
            CU_STREAM_WRITE_VALUE_DEFAULT);
}

/// Wraps a function as an entry of the table, which takes a context first and returns a `Result`
/// instead of throwing.
template <auto Function, class... Args>
Result in_context(ContextHandle context, Args... args) {
  return result_of([&] {
    const CurrentContext current{context};
    Function(args...);
  });
}

const BackendTable table{
    .version = backend_version,
    .last_error = last_error,
    .count_devices = without_context<count_devices>,
    .describe_device = without_context<describe_device>,
    .open_primary = without_context<open_primary>,
    .inspect_context = in_context<inspect_context>,
    .load_kernels = in_context<load_all_kernels>,
    .classify = in_context<classify>,
    .allocate = in_context<allocate>,
    .release = in_context<release>,
    .allocate_in_stream = in_context<allocate_in_stream>,
    .release_in_stream = in_context<release_in_stream>,
    .pin = in_context<pin>,
    .unpin = in_context<unpin>,
    .adopt = nullptr,
    .native_of = nullptr,
    .reach_peer = in_context<reach_peer>,
    .per_thread_stream = CU_STREAM_PER_THREAD,
    .create_stream = in_context<create_stream>,
    .check_stream = in_context<check_stream>,
    .destroy_stream = in_context<destroy_stream>,
    .inspect_stream = in_context<inspect_stream>,
    .synchronize = in_context<synchronize>,
#if defined(NDCOPY_HIP)
    .tie_to_graph = nullptr,
#else
    .tie_to_graph = in_context<tie_to_graph>,
#endif
    .events_cross_contexts = true,
    .create_event = in_context<create_event>,
    .destroy_event = in_context<destroy_event>,
    .record_event = in_context<record_event>,
    .query_event = in_context<query_event>,
    .wait_event = in_context<wait_event>,
    .follow_event = in_context<follow_event>,
    .seconds_between = in_context<seconds_between>,
    .copy_box = in_context<copy_box>,
    .launch = in_context<launch>,
    .set_words = in_context<set_words>,
    .await_counter = in_context<await_counter>,
    .set_counter = in_context<set_counter>,
    .counters_changed = nullptr,
    .is_at_rest = nullptr,
#if defined(NDCOPY_HIP)
    .keep_context = without_context<keep_context>,
    .probe_context = in_context<probe_context>,
    .identify_context = nullptr,
    .enter_context = without_context<enter_context>,
    .leave_context = without_context<leave_context>,
    .record_context_event = nullptr,
    .current_context = nullptr,
#else
    .keep_context = nullptr,
    .probe_context = in_context<probe_context>,
    .identify_context = without_context<identify_context>,
    .enter_context = without_context<enter_context>,
    .leave_context = without_context<leave_context>,
    .record_context_event = in_context<record_context_event>,
    .current_context = without_context<current_context>,
#endif
};

}  // namespace

extern "C" [[gnu::visibility("default")]] const BackendTable* ndcopy_backend_table(
    std::uint32_t version) {
  return version == backend_version ? &table : nullptr;
}

}  // namespace ndcopy::detail::cuda
