#pragma once

#include "plan/situation.hpp"
#include "run/fault_board.hpp"
#include "run/gates.hpp"
#include "run/scratch_pool.hpp"
#include "run/side_streams.hpp"

namespace ndcopy::detail {

/// What a `Device` other than the host points to: one context and the library's state in it. There
/// is one for each context, and it lives until the process ends.
class Gpu {
 public:
  /// Both throw `no_device` if the module is missing or has no such device.
  static Gpu& primary(const Module& module, int index);
  static Gpu& of_context(const Module& module, ContextHandle handle);

  Gpu(Context bound, const ContextInfo& info)
      : context(bound),
        index(info.index),
        limits{info.max_pitch, info.maps_host_memory, info.copies_device_boxes},
        max_allocation(info.max_allocation),
        knows_all_memory(info.knows_all_memory),
        scratch(bound),
        gates(bound),
        faults(bound),
        side_streams(bound) {}

  [[nodiscard]] std::string name() const {
    return context.module().name + ":" + std::to_string(index);
  }

  /// Also throws what the host steps of any stream have thrown, and the stream's faults.
  void synchronize(StreamHandle stream) {
    context.call(&BackendTable::synchronize, stream);
    gates.rethrow_failure();
    if (!faults.is_empty()) faults.raise(context.inspect(stream).id);
  }

  const Context context;
  const int index;
  const DeviceLimits limits;
  const std::uint64_t max_allocation;
  const bool knows_all_memory;
  ScratchPool scratch;
  GatePool gates;
  FaultBoard faults;
  SideStreams side_streams;

 private:
  std::atomic<bool> is_primary_{false};
  Gpu* next_ = nullptr;
};

/// Throws `no_device` with the reason.
int count_devices(const Module& module);
DeviceInfo describe_device(const Module& module, int index);

}  // namespace ndcopy::detail
