#include "run/gpu.hpp"

#include "support/fail.hpp"

namespace ndcopy::detail {
namespace {

std::atomic<Gpu*> newest_gpu{nullptr};

}  // namespace

int count_devices(const Module& module) {
  if (module.table == nullptr)
    fail(ErrorCode::no_device, "{}: {}", module.name, module.why_missing);
  int count = 0;
  module.call(&BackendTable::count_devices, &count);
  return count;
}

DeviceInfo describe_device(const Module& module, int index) {
  DeviceInfo info{};
  module.call(&BackendTable::describe_device, index, &info);
  return info;
}

Gpu& Gpu::primary(const Module& module, int index) {
  for (Gpu* gpu = newest_gpu.load(); gpu != nullptr; gpu = gpu->next_) {
    if (&gpu->context.module() == &module && gpu->index == index && gpu->is_primary_) return *gpu;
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
      if (&gpu->context.module() == &module && gpu->context.handle() == handle) return *gpu;
    }
    if (!made) {
      count_devices(module);
      ContextInfo info{};
      module.call(&BackendTable::inspect_context, handle, &info);
      made = std::make_unique<Gpu>(module, handle, info);
    }
    made->next_ = head;
    if (newest_gpu.compare_exchange_strong(head, made.get())) return *made.release();
  }
}

void Gpu::wait(StreamHandle stream, bool with_indices) {
  std::exception_ptr failure;
  try {
    context.call(&BackendTable::synchronize, stream);
  } catch (...) {
    failure = std::current_exception();
  }
  if ((!post.is_empty() || !faults.is_empty()) && !(failure && context.is_lost())) {
    const std::uint64_t id = context.inspect(stream).id;
    return report(failure, {post.mailbox_of(id), Mailbox::all_epochs},
                  with_indices ? std::optional{id} : std::nullopt);
  }
  if (failure) std::rethrow_exception(failure);
}

void Gpu::report(std::exception_ptr failure, const Address& passed,
                 std::optional<std::uint64_t> stream_id) {
  const std::exception_ptr posted = passed.mailbox ? post.collect(passed) : nullptr;
  if (!failure) failure = posted;
  try {
    if (stream_id && !faults.is_empty()) faults.raise(*stream_id);
  } catch (...) {
    // After a failure, indices that never arrived may well seem out of range.
    if (!failure) throw;
  }
  if (failure) std::rethrow_exception(failure);
}

void Gpu::drain(StreamHandle stream) noexcept {
  // The first of these may report a failure without having waited.
  context.attempt(&BackendTable::synchronize, stream);
  try {
    synchronize(stream);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the caller has a failure to report already
  }
}

}  // namespace ndcopy::detail
