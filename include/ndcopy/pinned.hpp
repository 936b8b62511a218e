// Pinned memory for arrays that are not a `Buffer`. A GPU can reach pinned host memory directly.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "ndcopy/device.hpp"
#include "ndcopy/view_traits.hpp"

namespace ndcopy {
namespace detail {

NDCOPY_API void* allocate_pinned(Device device, std::size_t count, std::size_t element_size);
NDCOPY_API void release_pinned(Device device, void* data) noexcept;
NDCOPY_API bool is_pinned(Device device, const ViewData& view);

}  // namespace detail

/// Lets a standard container hold pinned memory, or pageable memory if the device is the host:
/// `std::vector<float, PinnedAllocator<float>> values(n, PinnedAllocator<float>{gpu})`.
template <class T>
class PinnedAllocator {
  static_assert(alignof(T) <= 128, "a driver's memory is aligned to no more than 128 bytes");

 public:
  // NOLINTBEGIN(readability-identifier-naming)
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;
  // NOLINTEND(readability-identifier-naming)

  explicit PinnedAllocator(Device device) noexcept : device_(device) {}
  template <class Other>
  PinnedAllocator(const PinnedAllocator<Other>& other) noexcept : device_(other.device()) {}

  /// Allocates room for `count` elements. Throws `Error`, with `out_of_memory` or `overflow`.
  [[nodiscard]] T* allocate(std::size_t count) {
    return static_cast<T*>(detail::allocate_pinned(device_, count, sizeof(T)));
  }
  void deallocate(T* data, std::size_t /*count*/) noexcept {
    detail::release_pinned(device_, data);
  }

  [[nodiscard]] Device device() const noexcept { return device_; }
  friend bool operator==(const PinnedAllocator&, const PinnedAllocator&) = default;

 private:
  Device device_;
};

/// Keeps existing host memory pinned while the `Pin` lives. Pinning takes about three times as long
/// as one transfer, so it pays off for arrays that are transferred often. The caller keeps the
/// memory alive, and waits for the copies that use it before destroying the `Pin`.
class NDCOPY_API Pin {
 public:
  Pin() noexcept = default;
  /// Pins the range from the array's lowest byte to its highest. If another `Pin` covers that
  /// range, the memory stays pinned until both are destroyed. Does nothing if the device is the
  /// host, or if the memory is pinned by other means. Throws `invalid_argument` if only part of it
  /// is pinned.
  template <Writable Array>
  Pin(Device device, Array&& array) : Pin(device, detail::as_view(array).raw(), 0) {}
  Pin(Pin&& other) noexcept : device_(other.device_), data_(std::exchange(other.data_, nullptr)) {}
  Pin& operator=(Pin&& other) noexcept {
    Pin taken{std::move(other)};
    std::swap(device_, taken.device_);
    std::swap(data_, taken.data_);
    return *this;
  }
  ~Pin();

 private:
  Pin(Device device, const detail::ViewData& view, int /*overload*/);

  Device device_;
  void* data_ = nullptr;
};

/// Returns whether a single pinned allocation or `Pin` of the device's back end covers the whole
/// array. The result is false for an empty array, and if `device` is the host.
template <Viewable Array>
[[nodiscard]] bool is_pinned(Device device, Array&& array) {
  return detail::is_pinned(device, detail::as_view(array).raw());
}

}  // namespace ndcopy
