// Streams as Python holds them, and the lookup of devices and streams by their numbers.
#pragma once

#include <cstdint>

#include "core.hpp"

namespace core {

class Stream {
 public:
  Stream(nd::Stream stream, bool is_owned) : stream_(std::move(stream)), is_owned_(is_owned) {}

  [[nodiscard]] const nd::Stream& get() const noexcept { return *stream_; }
  [[nodiscard]] nd::Device device() const noexcept { return stream_->device(); }
  [[nodiscard]] std::uintptr_t handle() const noexcept {
    return reinterpret_cast<std::uintptr_t>(stream_->native());
  }
  /// Whether this is the host's default stream, which does its work inside each call.
  [[nodiscard]] bool works_in_call() const noexcept { return !is_owned_ && device().is_host(); }
  /// Whether all the work that is given this object goes into one queue. That is not certain of a
  /// borrowed handle, which may name another stream in each thread, or be reused for a new stream.
  [[nodiscard]] bool is_one_queue() const noexcept { return is_owned_ || handle() == 0; }
  /// A default stream cannot capture a graph, so its driver is not asked.
  [[nodiscard]] bool is_capturing() const noexcept {
    return handle() != 0 && stream_->is_capturing();
  }
  /// Whether the two are the same stream at this moment and in this thread.
  [[nodiscard]] bool is_same(const Stream& other) const noexcept {
    return this == &other ||
           (!device().is_host() && device() == other.device() && handle() == other.handle());
  }

 private:
  Owner<nd::Stream> stream_;
  bool is_owned_;
};

/// These two open "cuda:index" or "hip:index" on its first use.
nd::Device cuda_device(int index);
nd::Device hip_device(int index);

/// The stream of `device` with this handle. For CUDA, 1 and 2 name the two default streams.
Ref<Stream> borrowed(nd::Device device, std::uintptr_t handle);

}  // namespace core
