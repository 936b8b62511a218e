#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ndcopy/export.hpp"

namespace ndcopy {

namespace detail {
class Gpu;
struct Access;
}  // namespace detail

/// Where memory lives. Pinned memory is host memory that a GPU can reach directly.
enum class Memory : unsigned char { pageable, pinned, device };

/// The host, or one GPU together with its context. A cheap handle that is valid for the life of
/// the process.
class NDCOPY_API Device {
 public:
  /// The host.
  constexpr Device() noexcept = default;

  /// Opens "host", "cuda:0" or "cuda" (the same), "hip:0", "opencl:1" or "sycl:0", in the device's
  /// primary context. Throws `no_device` with the reason, or `invalid_argument` for a malformed
  /// name.
  explicit Device(std::string_view name);

  /// The device of a context that the caller owns and keeps alive: a `CUcontext` for "cuda", a
  /// `cl_context` for "opencl" or a `sycl::context*` for "sycl". Of several devices, the first.
  static Device from_context(std::string_view backend, void* context);

  [[nodiscard]] bool is_host() const noexcept { return gpu_ == nullptr; }
  /// Such as "cuda:0".
  [[nodiscard]] std::string name() const;
  /// The part of the name before the colon, such as "cuda", or "host". The text ends in a null
  /// character and lasts as long as the process.
  [[nodiscard]] std::string_view backend() const noexcept;
  /// The device's number within its back end, which is the part of the name after the colon. The
  /// host's is 0.
  [[nodiscard]] int index() const noexcept;
  /// The hardware, in words.
  [[nodiscard]] std::string description() const;
  /// The most bytes that one buffer can have, if that much is free.
  [[nodiscard]] std::size_t max_buffer_bytes() const noexcept;
  /// What `from_context` takes; null for the host.
  [[nodiscard]] void* native_context() const noexcept;

  friend bool operator==(Device, Device) = default;

 private:
  friend struct detail::Access;
  detail::Gpu* gpu_ = nullptr;
};

/// The first GPU that the library's kernels can run on, in the order CUDA, HIP, OpenCL, SYCL, or
/// else the host.
NDCOPY_API Device best_device();

struct DeviceListing {
  std::string name;  ///< What the `Device` constructor takes.
  std::string description;
};

struct BackendStatus {
  std::string name;
  std::vector<DeviceListing> devices;
  std::string why_unavailable;  ///< Empty if there are devices.
};

/// Loads every back end and lists its devices, the host first. Creates no context.
NDCOPY_API std::vector<BackendStatus> backends();

/// How many threads a large host copy uses by default: `NDCOPY_THREADS`, or else the CPUs in the
/// process's affinity mask, as it was before OpenMP bound any thread, up to its cgroup's quota.
NDCOPY_API int host_threads();

/// Loads the device's kernels and fills its scratch pool for one stream, so that later copies do
/// not pause for either. May synchronise the device.
NDCOPY_API void warm_up(Device device);

}  // namespace ndcopy
