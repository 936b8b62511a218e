#pragma once

#include "plan/situation.hpp"
#include "run/gates.hpp"
#include "run/scratch_pool.hpp"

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
        limits{info.max_pitch, info.maps_host_memory},
        scratch(bound),
        gates(bound) {}

  [[nodiscard]] std::string name() const {
    return context.module().name + ":" + std::to_string(index);
  }

  /// Also throws what the host steps of any stream have thrown.
  void synchronize(StreamHandle stream) {
    context.call(&BackendTable::synchronize, stream);
    gates.rethrow_failure();
  }

  const Context context;
  const int index;
  const DeviceLimits limits;
  ScratchPool scratch;
  GatePool gates;

 private:
  std::atomic<bool> is_primary_{false};
  Gpu* next_ = nullptr;
};

/// Throws `no_device` with the reason.
int count_devices(const Module& module);
std::string describe_device(const Module& module, int index);

}  // namespace ndcopy::detail
