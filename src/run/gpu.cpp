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
  module.check(module.table->count_devices(&count));
  return count;
}

DeviceInfo describe_device(const Module& module, int index) {
  DeviceInfo info{};
  module.check(module.table->describe_device(index, &info));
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
  module.check(module.table->open_primary(index, &handle));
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
      const Context context{module, handle};
      ContextInfo info{};
      context.call(&BackendTable::inspect_context, &info);
      made = std::make_unique<Gpu>(context, info);
    }
    made->next_ = head;
    if (newest_gpu.compare_exchange_strong(head, made.get())) return *made.release();
  }
}

}  // namespace ndcopy::detail
