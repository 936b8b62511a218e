#pragma once

#include <functional>
#include <memory>

#include "ndcopy/device.hpp"

namespace ndcopy {

namespace detail {
struct StreamState;
struct EventState;
}  // namespace detail

/// A point in a stream. Copies of an event share it.
class NDCOPY_API Event {
 public:
  /// An event that has already happened.
  Event() noexcept = default;

  /// Whether the stream has passed the event. Does not wait.
  [[nodiscard]] bool ready() const;
  /// Blocks until the stream has passed the event.
  void wait() const;
  /// Waits for both events and returns the device's time between them. Throws `invalid_argument`
  /// unless both were recorded on one device with `Timing::on`.
  [[nodiscard]] double seconds_since(const Event& earlier) const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::EventState> state_;
};

enum class Timing : bool { off, on };

/// Which stream's work a device starts first. Only a hint; the host and some drivers ignore it.
enum class Priority : signed char { low = -1, normal = 0, high = 1 };

/// A queue of work that runs in order. Copies of a stream share it.
class NDCOPY_API Stream {
 public:
  /// Creates a stream that does not synchronise with the default one. A host stream has a thread
  /// of its own, and its last owner waits for its work; a GPU stream's work outlives its owners.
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
  /// What `borrow` takes; null for a default stream and on the host.
  [[nodiscard]] void* native() const noexcept { return native_; }
  /// Whether the stream is capturing a CUDA graph. Does not wait. It is false if the driver cannot
  /// be asked, as when the device is lost.
  [[nodiscard]] bool is_capturing() const noexcept;

  /// Blocks until the work queued so far is done, and throws if any of it failed.
  void synchronize() const;
  /// Marks the end of the work queued so far.
  [[nodiscard]] Event record(Timing timing = Timing::off) const;
  /// As `event = record()`, but takes over what `event` holds if no copy of it shares that.
  void record(Event& event) const;
  /// Makes later work wait for `event`, which may be of any device or of the host. Does not block
  /// the caller.
  void wait(const Event& event) const;
  /// Queues work of your own on a host stream; `synchronize` throws what it throws. It must not
  /// call CUDA while CUDA work waits for it. A GPU stream throws `wrong_device`.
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
  /// Waits for the copy and returns the time from when its stream reached it until it landed, by
  /// the device's clock. Throws `invalid_argument` if no copy was timed.
  /// Of copies that several threads make with one timer, it gives the time of the latest.
  [[nodiscard]] double seconds() const;

 private:
  friend struct detail::Access;
  Event start_;
  Event stop_;
};

}  // namespace ndcopy
