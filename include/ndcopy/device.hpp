// Finds and describes devices: the host and the GPUs.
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

/// The kinds of memory. Pinned memory is page-locked host memory, which a GPU can reach directly.
enum class Memory : unsigned char { pageable, pinned, device };

/// Names the host, or one GPU together with its context. It is a handle that is cheap to copy, and
/// valid for the life of the process.
class NDCOPY_API Device {
 public:
  /// Names the host.
  constexpr Device() noexcept = default;

  /// Opens "host", "cuda:0" or "cuda" (the same), "hip:0", "opencl:1" or "sycl:0", in the device's
  /// primary context. Throws `no_device` with the reason, or `invalid_argument` for a malformed
  /// name.
  explicit Device(std::string_view name);

  /// Opens the device of a context that the caller owns and keeps alive: a `CUcontext` for "cuda",
  /// a `cl_context` for "opencl" or a `sycl::context*` for "sycl". If the context has several
  /// devices, the result is the first.
  static Device from_context(std::string_view backend, void* context);

  [[nodiscard]] bool is_host() const noexcept { return gpu_ == nullptr; }
  /// Returns the device's name, such as "cuda:0".
  [[nodiscard]] std::string name() const;
  /// Returns the part of the name before the colon, such as "cuda", or "host". The text ends in a
  /// null character and lasts as long as the process.
  [[nodiscard]] std::string_view backend() const noexcept;
  /// Returns the device's number within its back end, which is the part of the name after the
  /// colon. The host's is 0.
  [[nodiscard]] int index() const noexcept;
  /// Describes the hardware, for people to read.
  [[nodiscard]] std::string description() const;
  /// Returns the size of the largest buffer that the device allows. Less may be free.
  [[nodiscard]] std::size_t max_buffer_bytes() const noexcept;
  /// Returns the back end's context, which `from_context` takes, or null for the host.
  [[nodiscard]] void* native_context() const noexcept;

  friend bool operator==(Device, Device) = default;

 private:
  friend struct detail::Access;
  detail::Gpu* gpu_ = nullptr;
};

/// The first GPU that the library's kernels can run on, in the order CUDA, HIP, OpenCL, SYCL, or
/// else the host.
NDCOPY_API Device best_device();

/// Describes a device that has not been opened.
struct DeviceListing {
  std::string name;  ///< The name that the `Device` constructor takes.
  std::string description;
};

/// Lists the devices of one back end, or says why it has none.
struct BackendStatus {
  std::string name;
  std::vector<DeviceListing> devices;
  std::string why_unavailable;  ///< The reason, or empty if there are devices.
};

/// Loads every back end and lists its devices, the host first. Creates no context.
NDCOPY_API std::vector<BackendStatus> backends();

/// Returns how many threads a large host copy uses by default. That is `NDCOPY_THREADS` if it is
/// set. Otherwise it is the number of CPUs in the process's affinity mask, as the mask was before
/// OpenMP bound any thread, but no more than the CPU quota of the process's cgroup.
NDCOPY_API int host_threads();

/// Loads the device's kernels and allocates scratch for one stream, so that later copies pause for
/// neither. May wait for the whole device.
NDCOPY_API void warm_up(Device device);

}  // namespace ndcopy
