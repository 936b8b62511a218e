// The insides of the public handles.
#pragma once

#include <chrono>
#include <memory>

#include "ndcopy/stream.hpp"
#include "run/gpu.hpp"
#include "run/host_queue.hpp"

namespace ndcopy::detail {

/// Owns a GPU's stream, or the thread of a host stream.
struct StreamState {
  StreamState(Gpu* owner, Priority priority);
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState();

  Gpu* gpu;
  StreamHandle handle = nullptr;
  std::unique_ptr<HostQueue> queue;
};

struct EventState {
  Gpu* gpu = nullptr;
  bool timed = false;
  std::unique_ptr<GpuEvent> on_gpu;
  std::optional<std::uint64_t> stream_id;  // Only if earlier work may have faults to report.
  Address failures;                        // Likewise.
  std::atomic<bool> passed_on_host{false};
  std::chrono::steady_clock::time_point host_time;
};

struct Access {
  static Gpu* gpu(Device device) { return device.gpu_; }
  static Device device(Gpu* gpu) {
    Device result;
    result.gpu_ = gpu;
    return result;
  }
  static Stream stream(Gpu* gpu, StreamHandle handle) { return {device(gpu), handle}; }
  /// Null for a GPU's stream and for the host's default one.
  static HostQueue* host_queue(const Stream& stream) {
    return stream.owned_ ? stream.owned_->queue.get() : nullptr;
  }
  static std::shared_ptr<EventState>& state(Event& event) { return event.state_; }
  static const std::shared_ptr<EventState>& state(const Event& event) { return event.state_; }
  static void set(Timer& timer, Event start, Event stop) {
    timer.start_ = std::move(start);
    timer.stop_ = std::move(stop);
  }
};

}  // namespace ndcopy::detail
