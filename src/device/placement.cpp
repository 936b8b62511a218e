#include "device/placement.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "device/handles.hpp"
#include "device/host_machine.hpp"
#include "layout/view_span.hpp"
#include "support/allocation_errors.hpp"
#include "support/fail.hpp"
#include "support/workers.hpp"

namespace ndcopy::detail {
namespace {

using Place = PointerInfo::Place;

struct Owner {
  Gpu* gpu = nullptr;             // Null for host memory.
  const Module* asked = nullptr;  // The module whose answer is `info`.
  PointerInfo info{};
};

/// Asks the kernel, so that a wrong guess is no fault.
bool host_can_read(const void* data) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{const_cast<void*>(data), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 || errno != EFAULT;
}

/// A driver that the module cannot ask may own the pointer, and the CPU must not follow it then.
void require_host_memory(const void* data, const Module& module) {
  if (host_can_read(data)) return;
  fail(ErrorCode::no_device,
       "the host cannot read the memory at {}, and {} cannot be asked whose it is: {}", data,
       module.name, module.why_unusable());
}

/// Returns false if the module cannot ask its driver.
bool classify(const Module& module, const void* data, PointerInfo& info) {
  if (module.table == nullptr) return false;
  const Result result = module.table->classify(nullptr, data, &info);
  if (result != Result::ok && result != Result::no_device) {
    module.raise(result, module.name, module.operation_of(&BackendTable::classify));
  }
  // In the child of a fork, CUDA claims to know none of its parent's memory.
  return result == Result::ok && (info.place != Place::unknown || !module.is_inherited());
}

Owner find_owner(const void* data, const Module* modules) {
  Owner owner;
  const Module* unasked = nullptr;
  for (const Module* module = modules; module != nullptr; module = module->next) {
    if (!classify(*module, data, owner.info)) {
      if (module->driver_is_loaded.load()) unasked = module;
      continue;
    }
    owner.asked = module;
    if (owner.info.place == Place::device) {
      owner.gpu = owner.info.context != nullptr ? &Gpu::of_context(*module, owner.info.context)
                                                : &Gpu::primary(*module, owner.info.index);
    }
    if (owner.info.place != Place::unknown) return owner;
  }
  if (unasked != nullptr) require_host_memory(data, *unasked);
  return owner;
}

Owner owner_of(const ViewData& view, const Module* modules) {
  if (view.data == nullptr) {
    fail(ErrorCode::invalid_argument, "a view of {} elements has a null pointer; allocate it first",
         view.count);
  }
  return view.device ? Owner{Access::gpu(*view.device)} : find_owner(view.data, modules);
}

/// Memory counts as pinned only if one registration covers the whole span and allows the access.
Endpoint host_endpoint(Side side, const ViewData& view, Owner& owner, const Gpu& gpu) {
  if (owner.asked != &gpu.context.module() ||
      (owner.info.place == Place::pinned && owner.info.device_address == 0)) {
    gpu.context.call(&BackendTable::classify, view.data, &owner.info);
  }
  PointerInfo& info = owner.info;
  Endpoint site{.base = address_of(view.data)};
  if (info.place == Place::device) {
    fail(ErrorCode::wrong_device,
         "the view at {} is stated to be on the host, but is device memory; state its device or "
         "none",
         static_cast<const void*>(view.data));
  }
  const Interval span = span_of(view);
  if (info.place != Place::pinned) {
    // A driver judges the whole of a copy by its lowest byte.
    const auto* const lowest = reinterpret_cast<const void*>(site.base + span.begin);
    if (lowest != view.data) gpu.context.call(&BackendTable::classify, lowest, &info);
    site.partly_pinned = info.place == Place::pinned;
    return site;
  }
  site.partly_pinned = site.base + span.begin < info.begin || site.base + span.end > info.end ||
                       (side == Side::dst && info.read_only) || info.device_address == 0;
  if (site.partly_pinned || (side == Side::src && info.is_read_early)) return site;
  site.memory = Memory::pinned;
  site.base_on_device = info.device_address;
  return site;
}

bool is_memory_of(const Gpu& gpu, const PointerInfo& info) {
  return info.place == Place::device &&
         (info.context != nullptr ? info.context == gpu.context.handle() : info.index == gpu.index);
}

/// A driver may not know the memory of a graph that has yet to run, so an address that is nobody
/// else's passes.
bool may_be_unmapped_memory_of(const Gpu& gpu, const void* data) {
  return !gpu.knows_all_memory && !host_can_read(data) &&
         find_owner(data, modules_in_use()).gpu == nullptr;
}

/// A kernel that follows a wrong address loses the context, so a stated device is checked. `info`
/// may hold an earlier answer, and gets that for `data`. Returns whether the memory is in fact the
/// host's, which some devices reach like their own.
bool require_on(const Gpu& gpu, const void* data, PointerInfo& info) {
  const bool is_answered =
      info.begin != 0 && info.begin <= address_of(data) && address_of(data) < info.end;
  if (is_answered && is_memory_of(gpu, info)) return false;
  // Without a context the question is cheaper, and a failure shows again in the next one.
  if (gpu.context.module().table->classify(nullptr, data, &info) == Result::ok &&
      is_memory_of(gpu, info)) {
    return false;
  }
  gpu.context.call(&BackendTable::classify, data, &info);
  if (info.place == Place::device && info.device_address != 0) return false;  // That of a peer.
  if (info.place == Place::unknown && may_be_unmapped_memory_of(gpu, data)) return false;
  if (gpu.reaches_pageable_memory && info.place != Place::device && host_can_read(data))
    return true;
  fail(ErrorCode::wrong_device,
       "the view at {} is stated to be on {}, but is {}; state where it is, or no device", data,
       gpu.name(),
       info.place == Place::pinned ? "pinned host memory" : "in no buffer of that context");
}

Endpoint device_endpoint(const ViewData& view, Owner& owner) {
  PointerInfo& info = owner.info;
  const bool is_host_memory = view.device && require_on(*owner.gpu, view.data, info);
  const uintptr_t base = address_of(view.data);
  const Interval span = span_of(view);
  const Int128 offset = Int128{base} - info.begin;
  if (info.place == Place::device &&
      (offset + span.begin < 0 || offset + span.end > info.end - info.begin)) {
    fail(ErrorCode::out_of_bounds,
         "the view reaches bytes {} to {} of a buffer of {} on {}; allocate more or view less",
         offset + span.begin, offset + span.end, info.end - info.begin, owner.gpu->name());
  }
  return {.memory = Memory::device,
          .kernels_only = is_host_memory,
          .base = base,
          .base_on_device = base};
}

[[gnu::noinline]] void place_by_asking(const ViewData& dst, const ViewData& src, Lookups* shared,
                                       Placement& placement) {
  const Module* const modules = dst.device && src.device ? nullptr : modules_in_use();
  Owner to = owner_of(dst, modules);
  Owner from = &src == &dst ? to : owner_of(src, modules);
  Gpu* const gpu = to.gpu != nullptr ? to.gpu : from.gpu;
  const auto locate = [&](Side side, const ViewData& view, Owner& owner) {
    KnownMemory* const known =
        shared != nullptr ? &(*shared)[static_cast<std::size_t>(side)] : nullptr;
    if (known != nullptr && view.device && owner.gpu != nullptr) owner.info = known->info;
    Endpoint endpoint{.base = address_of(view.data)};
    if (owner.gpu != nullptr) {
      endpoint = device_endpoint(view, owner);
    } else if (gpu != nullptr) {
      endpoint = host_endpoint(side, view, owner, *gpu);
    }
    if (known == nullptr) return endpoint;
    // A range that starts at 0 stands for memory whose bounds the driver does not tell.
    const bool is_bounded =
        endpoint.memory != Memory::pageable && !endpoint.kernels_only && owner.info.begin != 0;
    *known = {owner.info, owner.info.begin, is_bounded ? owner.info.end : 0};
    return endpoint;
  };
  Conditions& conditions = placement.conditions;
  conditions.dst = locate(Side::dst, dst, to);
  // A framework's small arrays often share an allocation, so one answer may serve both sides.
  if (src.device && from.gpu == to.gpu) from.info = to.info;
  conditions.src = &src == &dst ? conditions.dst : locate(Side::src, src, from);
  placement.gpu = gpu;
  placement.dst_gpu = to.gpu;
  placement.src_gpu = from.gpu;
}

void place_memory(const ViewData& dst, const ViewData& src, Lookups* shared, Placement& placement) {
  if (!are_surely_on_host(dst, src)) return place_by_asking(dst, src, shared, placement);
  placement.conditions.dst.base = address_of(dst.data);
  placement.conditions.src.base = address_of(src.data);
  if (shared != nullptr) shared->fill({.end = UINTPTR_MAX});
}

bool reaches(const Gpu& gpu, const Gpu& peer, uintptr_t address) {
  const Module& module = gpu.context.module();
  bool reachable = false;
  if (&module == &peer.context.module() && module.table->reach_peer != nullptr) {
    gpu.context.call(&BackendTable::reach_peer, peer.context.handle(),
                     reinterpret_cast<const void*>(address), &reachable);
  }
  return reachable;
}

void place_two_devices(const Gpu& far, const Options& options, Placement& placement) {
  Conditions& conditions = placement.conditions;
  const Endpoint& site = &far == placement.dst_gpu ? conditions.dst : conditions.src;
  conditions.no_peer_access =
      options.route == Route::relayed || !reaches(*placement.gpu, far, site.base);
  if (!conditions.no_peer_access) return;
  const Module& module = far.context.module();
  conditions.machine = &placement.src_gpu->machine();
  conditions.dst_machine = &placement.dst_gpu->machine();
  conditions.shares_pinned_memory =
      &module == &placement.gpu->context.module() && module.table->events_cross_contexts &&
      conditions.machine->maps_host_memory && conditions.dst_machine->maps_host_memory;
}

void place_stream(const Stream& stream, const Options& options, Placement& placement) {
  Conditions& conditions = placement.conditions;
  placement.stream = &stream;
  Gpu* const gpu = Access::gpu(stream.device());
  if (gpu == nullptr) {
    // The host's default stream does its work inside each call.
    conditions.blocking |= Access::state(stream) == nullptr;
    return;
  }
  if (placement.gpu != nullptr && placement.dst_gpu != gpu && placement.src_gpu != gpu) {
    fail(ErrorCode::wrong_device,
         "the stream belongs to {} but the memory to {}, in another context; use a stream of "
         "either side's device",
         gpu->name(), placement.gpu->name());
  }
  placement.gpu = gpu;
  conditions.capturing =
      stream.native() != nullptr && gpu->context.inspect(stream.native()).capturing;
  if (conditions.capturing && conditions.blocking) {
    fail(ErrorCode::not_capturable,
         "the stream is capturing a graph, so nothing can wait for the copy; use the async form "
         "of the call, such as copy_async");
  }
  if (conditions.capturing && options.timer != nullptr) {
    fail(ErrorCode::not_capturable,
         "the stream is capturing a graph, so nothing can time the copy; leave out the timer");
  }
}

Placement unplaced(Ordering ordering, const Options& options) {
  Placement placement;
  const Machine& machine = host_machine();
  placement.conditions.machine = &machine;
  placement.max_sms = options.max_sms;
  placement.conditions.blocking = ordering.blocking;
  placement.conditions.threads =
      options.threads > 0 ? std::min(options.threads, max_threads) : machine.host.usable_cores;
  return placement;
}

}  // namespace

Device device_of(const ViewData& view) try {
  if (view.device || view.count == 0) return view.device.value_or(Device{});
  return Access::device(owner_of(view, modules_in_use()).gpu);
} catch (const std::exception&) {
  rethrow_as_error("looking up a pointer");
}

Placement place(const Problem& problem, const ViewData& dst, const ViewData& src, Ordering ordering,
                const Options& options, Lookups* shared) {
  Placement placement = unplaced(ordering, options);
  if (!problem.empty) place_memory(dst, src, shared, placement);
  if (ordering.stream != nullptr) place_stream(*ordering.stream, options, placement);
  if (placement.gpu != nullptr) placement.conditions.machine = &placement.gpu->machine();
  if (const Gpu* const far = placement.far_gpu()) place_two_devices(*far, options, placement);
  return placement;
}

bool is_pinned_for(const Gpu& gpu, const ViewData& view) {
  Owner owner;
  return host_endpoint(Side::src, view, owner, gpu).memory == Memory::pinned;
}

Placement place_among(std::span<Gpu* const> gpus, Ordering ordering, const Options& options) {
  Placement placement = unplaced(ordering, options);
  if (!gpus.empty()) placement.gpu = gpus.front();
  if (ordering.stream == nullptr) return placement;
  const auto own = std::ranges::find(gpus, Access::gpu(ordering.stream->device()));
  if (own != gpus.end()) placement.dst_gpu = *own;
  place_stream(*ordering.stream, options, placement);
  if (placement.conditions.capturing && gpus.size() > 1) {
    fail(ErrorCode::not_capturable,
         "the stream is capturing a graph, and the memory is on {} devices; capture each device's "
         "part by itself",
         gpus.size());
  }
  return placement;
}

}  // namespace ndcopy::detail
