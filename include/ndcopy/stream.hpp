// Streams, events and timers, which order and time work on any device, including the host.
#pragma once

#include <functional>
#include <memory>

#include "ndcopy/device.hpp"

namespace ndcopy {

namespace detail {
struct StreamState;
struct EventState;
}  // namespace detail

/// Marks a point in a stream. The event is complete when the work queued before it is. Copies of an
/// `Event` refer to the same event.
class NDCOPY_API Event {
 public:
  /// Makes an event that is already complete.
  Event() noexcept = default;

  /// Returns whether the event is complete. Does not wait.
  [[nodiscard]] bool ready() const;
  /// Blocks until the event is complete. Throws the first unreported failure of the work before it.
  void wait() const;
  /// Waits for both events and returns the device's time between them. Throws `invalid_argument`
  /// unless both were recorded on one device with `Timing::on`.
  [[nodiscard]] double seconds_since(const Event& earlier) const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::EventState> state_;
};

/// Says whether an event records the time, as `Event::seconds_since` requires.
enum class Timing : bool { off, on };

/// Tells a device which stream's work to start first. It is a hint, which the host and some drivers
/// ignore.
enum class Priority : signed char { low = -1, normal = 0, high = 1 };

/// A queue of work that runs in order. Copies of a `Stream` refer to the same stream.
class NDCOPY_API Stream {
 public:
  /// Creates a stream that does not synchronise with the default one. A host stream has a thread of
  /// its own, and destroying its last copy waits for its work. Destroying a GPU stream does not
  /// wait, and its work still completes.
  explicit Stream(Device device, Priority priority = Priority::normal);

  /// Wraps a `cudaStream_t`, `hipStream_t`, `cl_command_queue` or `sycl::queue*` of `device`. The
  /// library uses it only during calls that are given it, and never destroys it. Throws
  /// `invalid_argument` for a stream of another device, and for a queue that is out of order or of
  /// another context.
  static Stream borrow(Device device, void* native);
  /// CUDA's legacy default stream, or a queue that the library keeps for the device. The host's
  /// default stream does its work inside each call.
  static Stream default_of(Device device);
  /// CUDA's per-thread default stream: that of whichever thread makes a call. Elsewhere, the
  /// default one.
  static Stream per_thread(Device device);

  [[nodiscard]] Device device() const noexcept { return device_; }
  /// Returns the back end's handle, which `borrow` takes. It is null for a default stream and on
  /// the host.
  [[nodiscard]] void* native() const noexcept { return native_; }
  /// Returns whether the stream is capturing a CUDA graph. Does not wait. The result is false if
  /// the driver cannot be asked, as when the device is lost.
  [[nodiscard]] bool is_capturing() const noexcept;

  /// Blocks until the work queued so far is done, and throws if any of it failed.
  void synchronize() const;
  /// Returns an event that completes with the work queued so far. Does not wait.
  [[nodiscard]] Event record(Timing timing = Timing::off) const;
  /// Does `event = record()`, but reuses the resources of `event` if no copy of it shares them.
  void record(Event& event) const;
  /// Makes later work wait for `event`, which may be of any device or of the host. Does not block
  /// the caller.
  void wait(const Event& event) const;
  /// Queues a function on a host stream. If it throws, `synchronize` rethrows the exception. The
  /// function must not call CUDA while CUDA work waits for it. On a GPU stream, `submit` throws
  /// `wrong_device`.
  void submit(std::function<void()> work) const;

 private:
  friend struct detail::Access;
  Stream(Device device, void* native) noexcept : device_(device), native_(native) {}

  Device device_;
  void* native_ = nullptr;
  std::shared_ptr<detail::StreamState> owned_;
};

/// Receives the duration of a copy through `Options::timer`.
class NDCOPY_API Timer {
 public:
  /// Waits for the copy, and returns the time from its start in the stream to its completion, by
  /// the device's clock. If several threads use one timer, the time is that of the latest copy.
  /// Throws `invalid_argument` if no copy was timed.
  [[nodiscard]] double seconds() const;

 private:
  friend struct detail::Access;
  Event start_;
  Event stop_;
};

}  // namespace ndcopy
