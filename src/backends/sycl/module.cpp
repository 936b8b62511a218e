// Implements the back-end table with the unified shared memory of SYCL 2020. A stream is a
// `sycl::queue*`.
#include "backends/common/failure.hpp"
#include "backends/common/host_counters.hpp"
#include "backends/common/shutdown.hpp"
#include "backends/sycl/devices.hpp"
#include "backends/sycl/events.hpp"
#include "backends/sycl/gates.hpp"
#include "backends/sycl/kernels.hpp"
#include "backends/sycl/memory.hpp"
#include "backends/sycl/opencl.hpp"

namespace ndcopy::detail::sycl_module {
namespace {

void count_devices(int* count) { *count = static_cast<int>(all_devices().size()); }

/// Opens the platform's default context, which every queue uses unless it is given another.
void open_primary(int index, ContextHandle* handle) {
  const sycl::device& device = all_devices().at(index);
  *handle = Context::of(device.get_platform().ext_oneapi_get_default_context(), device).handle();
}

void keep_context(Context& context, ContextHandle* handle) { *handle = context.handle(); }

void inspect_context(Context& context, ContextInfo* info) {
  *info = {.index = index_of(context.device),
           .max_pitch = 0,  // SYCL copies only dense runs, so every box is one row.
           .max_allocation = context.max_allocation,
           .maps_host_memory = true,
           .copies_device_boxes = false,
           .knows_all_memory = false,
           .allocates_in_stream = true,
           .reaches_pageable_memory = false,
           .runs_cpp_kernels = true,
           .has_kernels_for_all_types = false};
}

void load_kernels(Context& context) { load_all_kernels(context.native, context.device); }

void allocate_in_stream(Context& context, StreamHandle /*stream*/, std::size_t bytes, void** data) {
  allocate(context, false, bytes, data);
}

void release_in_stream(Context& context, StreamHandle stream, void* data) {
  context.when_passed(context.queue(stream), [&context, data] { release(context, false, data); });
}

void create_stream(Context& context, int priority, StreamHandle* stream) {
  *stream = context.create_queue(priority);
}

void check_stream(Context& context, StreamHandle stream) {
  const auto refuse = [](const char* message) { throw Failure{Result::invalid_argument, message}; };
  const sycl::queue& queue = context.queue(stream);
  if (queue.get_context() != context.native) {
    refuse("the queue is of another context; open that with Device::from_context");
  }
  if (queue.get_device() != context.device) {
    refuse("the queue is of another device of the context; name that, or give it its own context");
  }
  if (!queue.is_in_order()) {
    refuse("the queue is out of order; create one with sycl::property::queue::in_order");
  }
  if (queue.has_property<sycl::ext::oneapi::property::queue::discard_events>()) {
    refuse("the queue discards its events; create one without discard_events");
  }
}

void destroy_stream(Context& context, StreamHandle stream) {
  context.destroy_queue(&context.queue(stream));
}

void inspect_stream(Context& context, StreamHandle stream, StreamInfo* info) {
  const sycl::queue& queue = context.queue(stream);
  if (queue.ext_oneapi_get_state() == sycl::ext::oneapi::experimental::queue_state::recording) {
    throw Failure{Result::invalid_argument, "the queue is recording a graph; copy outside it"};
  }
  *info = {context.id_of(queue), false, 0};
}

void synchronize(Context& context, StreamHandle stream) {
  context.queue(stream).wait();
  context.run_due_work();
  context.throw_failure();
}

void tie_to_graph(Context& /*context*/, StreamHandle /*stream*/, void (* /*done*/)(void*),
                  void* /*data*/) {
  throw Failure{Result::failure, "copies are not recorded in SYCL graphs"};
}

void copy_box(Context& context, StreamHandle stream, Direction /*direction*/, const Box* box) {
  sycl::queue& queue = context.queue(stream);
  queue.memcpy(reinterpret_cast<void*>(box->dst.address),
               reinterpret_cast<const void*>(box->src.address),
               static_cast<std::size_t>(box->row_bytes));
  flush(queue);
}

void launch(Context& context, StreamHandle stream, const KernelLaunch* kernel) {
  launch_kernel(context.queue(stream), *kernel);
  flush(context.queue(stream));
}

using Own = InContext<Context>;

const BackendTable table{
    .version = backend_version,
    .last_error = last_error,
    .count_devices = without_context<count_devices>,
    .describe_device = until_shutdown<describe_device>,
    .open_primary = until_shutdown<open_primary>,
    .inspect_context = Own::call<inspect_context>,
    .load_kernels = Own::call<load_kernels>,
    .classify = Own::call_if_any<classify>,
    .allocate = Own::call<allocate>,
    .release = Own::call<release>,
    .allocate_in_stream = Own::call<allocate_in_stream>,
    .release_in_stream = Own::call<release_in_stream>,
    .pin = Own::call<pin>,
    .unpin = Own::call<unpin>,
    .adopt = nullptr,
    .native_of = nullptr,
    .reach_peer = nullptr,
    .per_thread_stream = nullptr,
    .create_stream = Own::call<create_stream>,
    .check_stream = Own::call<check_stream>,
    .destroy_stream = Own::call<destroy_stream>,
    .inspect_stream = Own::call<inspect_stream>,
    .synchronize = Own::call<synchronize>,
    .tie_to_graph = Own::call<tie_to_graph>,
    .events_cross_contexts = false,
    .create_event = Own::call<create_event>,
    .destroy_event = Own::call<destroy_event>,
    .record_event = Own::call<record_event>,
    .query_event = Own::call<query_event>,
    .wait_event = Own::call<wait_event>,
    .follow_event = Own::call<follow_event>,
    .seconds_between = Own::call<seconds_between>,
    .copy_box = Own::call<copy_box>,
    .launch = Own::call<launch>,
    .set_words = nullptr,
    .await_counter = Own::call<await_counter>,
    .set_counter = Own::call<set_counter>,
    .counters_changed = HostCounters::changed,
    .is_at_rest = HostCounters::is_at_rest,
    .keep_context = Own::call<keep_context>,
    .probe_context = nullptr,
    .identify_context = nullptr,
    .enter_context = nullptr,
    .leave_context = nullptr,
    .record_context_event = nullptr,
};

}  // namespace

extern "C" [[gnu::visibility("default")]] const BackendTable* ndcopy_backend_table(
    std::uint32_t version) {
  return version == backend_version ? &table : nullptr;
}

}  // namespace ndcopy::detail::sycl_module
