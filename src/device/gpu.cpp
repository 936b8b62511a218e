#include "device/gpu.hpp"

#include "support/fail.hpp"

namespace ndcopy::detail {
namespace {

std::atomic<Gpu*> newest_gpu{nullptr};
void (*notify_opened)() = nullptr;

/// Returns nothing for a context that has been destroyed.
std::optional<std::uint64_t> id_of(const Module& module, ContextHandle handle) {
  std::uint64_t id = 0;
  const auto identify = module.table->identify_context;
  if (identify != nullptr && identify(handle, &id) != Result::ok) return std::nullopt;
  return id;
}

/// Returns what `wait` throws, or null.
template <class Wait>
std::exception_ptr failure_of(const Wait& wait) {
  try {
    wait();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

int count_devices(const Module& module) {
  if (module.table == nullptr || module.is_inherited()) {
    fail(ErrorCode::no_device, "{}: {}", module.name, module.why_unusable());
  }
  int count = 0;
  module.call(&BackendTable::count_devices, &count);
  module.note_driver_started();
  return count;
}

DeviceInfo describe_device(const Module& module, int index) {
  DeviceInfo info{};
  module.call(&BackendTable::describe_device, index, &info);
  return info;
}

void Gpu::when_opened(void (*notify)()) { notify_opened = notify; }

Gpu& Gpu::primary(const Module& module, int index) {
  for (Gpu* gpu = newest_gpu.load(); gpu != nullptr; gpu = gpu->next_) {
    if (&gpu->context.module() == &module && gpu->index == index && gpu->is_primary_ &&
        !gpu->context.is_inherited()) {
      return *gpu;
    }
  }
  if (const int count = count_devices(module); index >= count) {
    fail(ErrorCode::no_device,
         "there is no {}:{}, as the driver has {} device(s); see 'ndcopy devices'", module.name,
         index, count);
  }
  ContextHandle handle = nullptr;
  module.call(&BackendTable::open_primary, index, &handle);
  Gpu& gpu = of_context(module, handle);
  gpu.is_primary_ = true;
  return gpu;
}

Gpu& Gpu::of_context(const Module& module, ContextHandle handle) {
  std::unique_ptr<Gpu> made;
  for (;;) {
    Gpu* head = newest_gpu.load();
    for (Gpu* gpu = head; gpu != nullptr; gpu = gpu->next_) {
      if (&gpu->context.module() == &module && gpu->is_context_at(handle)) return *gpu;
    }
    if (!made) {
      count_devices(module);
      ContextInfo info{};
      module.call(&BackendTable::inspect_context, handle, &info);
      made = std::make_unique<Gpu>(module, handle, info);
      notify_opened();
      made->context_id_ = id_of(module, handle);
    }
    made->next_ = head;
    if (newest_gpu.compare_exchange_strong(head, made.get())) return *made.release();
  }
}

bool Gpu::is_context_at(ContextHandle handle) const {
  if (context.handle() != handle || health.destroyed.load()) return false;
  // The library retains a primary context, so no other can take its address.
  if (is_primary_ || context.is_inherited()) return true;
  if (id_of(context.module(), handle) == context_id_) return true;
  context.note_destruction();
  return false;
}

Machine Gpu::describe_machine() const {
  return {.max_pitch = info_.max_pitch,
          .maps_host_memory = info_.maps_host_memory,
          .copies_device_boxes = info_.copies_device_boxes,
          .runs_cpp_kernels = info_.runs_cpp_kernels,
          .host = host_machine().host,
          .gpu = {.has_kernels_for_all_types = info_.has_kernels_for_all_types,
                  .warp_threads = info_.warp_threads}};
}

void Gpu::wait(StreamHandle stream, IndexReport indices) {
  const std::exception_ptr failure =
      failure_of([&] { context.call(&BackendTable::synchronize, stream); });
  ErrorSink waited{.list = nullptr, .epoch = DeferredErrors::all_epochs};
  if (!stream_errors.is_empty() && !(failure && context.is_lost()))
    waited.list = stream_errors.list_of(context.inspect(stream).id);
  raise_first_error(failure, waited, indices);
}

void Gpu::wait_for_event(const GpuEvent& event, const ErrorSink& errors) {
  raise_first_error(failure_of([&] { event.wait(); }), errors, IndexReport::take);
}

void Gpu::raise_first_error(std::exception_ptr failure, const ErrorSink& waited,
                            IndexReport indices) {
  // In a forked child the wait has failed, and the lists may be locked for good.
  if (failure && context.is_inherited()) std::rethrow_exception(failure);
  const auto take_from = [&](const ErrorSink& sink) {
    const std::exception_ptr error = take_first_error(sink, indices);
    if (!failure) failure = error;
  };
  take_from(waited);
  if (!stream_errors.is_empty())
    take_from({stream_errors.list_of(StreamErrors::graphs_id), DeferredErrors::all_epochs});
  if (failure) std::rethrow_exception(failure);
}

void Gpu::wait_and_drop_errors(StreamHandle stream) noexcept {
  // A first wait may report a failure without having waited, so there are two.
  context.attempt(&BackendTable::synchronize, stream);
  try {
    synchronize(stream);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the caller has a failure to report already
  }
}

}  // namespace ndcopy::detail
