#pragma once

#include <cstddef>
#include <utility>

#include "ndcopy/device.hpp"
#include "ndcopy/view_traits.hpp"

namespace ndcopy {
namespace detail {

/// The untyped memory of a `Buffer`.
class NDCOPY_API Allocation {
 public:
  Allocation() noexcept = default;
  Allocation(Device device, Memory memory, std::size_t count, std::size_t element_size,
             std::size_t alignment);
  Allocation(Allocation&& other) noexcept { swap(other); }
  Allocation& operator=(Allocation&& other) noexcept {
    Allocation{std::move(other)}.swap(*this);
    return *this;
  }
  ~Allocation();

  [[nodiscard]] void* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] Memory memory() const noexcept { return memory_; }
  [[nodiscard]] Device device() const noexcept {
    return memory_ == Memory::device ? owner_ : Device{};
  }

 private:
  void swap(Allocation& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    std::swap(owner_, other.owner_);
    std::swap(memory_, other.memory_);
  }

  void* data_ = nullptr;
  std::size_t bytes_ = 0;
  Device owner_;
  Memory memory_ = Memory::pageable;
};

}  // namespace detail

/// Owns uninitialised memory for `size()` elements. Keep it alive until the copies that use it
/// have landed; freeing pinned or device memory may synchronise the device.
template <class T>
class Buffer {
 public:
  Buffer() noexcept = default;

  /// Memory of `device`, or host memory that is pageable or pinned for it. If `device` is the host,
  /// all three are pageable. Throws `out_of_memory` or `overflow`.
  Buffer(Device device, std::size_t count, Memory memory = Memory::device)
      : allocation_(device, memory, count, sizeof(T), alignof(T)) {}

  [[nodiscard]] T* data() noexcept { return static_cast<T*>(allocation_.data()); }
  [[nodiscard]] const T* data() const noexcept { return static_cast<T*>(allocation_.data()); }
  [[nodiscard]] std::size_t size() const noexcept { return allocation_.bytes() / sizeof(T); }
  [[nodiscard]] Memory memory() const noexcept { return allocation_.memory(); }
  /// Where the elements are: the host, for pinned memory too.
  [[nodiscard]] Device device() const noexcept { return allocation_.device(); }

  /// All the elements, along one axis.
  [[nodiscard]] View view() { return view({size()}); }
  [[nodiscard]] ConstView view() const { return view({size()}); }

  /// The first elements as a dense array. Throws `out_of_bounds` if the buffer is too short.
  [[nodiscard]] View view(const Indices& extents, Order order = row_major) {
    return checked(ndcopy::view(data(), extents, order));
  }
  [[nodiscard]] ConstView view(const Indices& extents, Order order = row_major) const {
    return checked(ndcopy::view(data(), extents, order));
  }

  /// Strides are in elements. Throws `out_of_bounds` if an element would lie outside the buffer.
  [[nodiscard]] View view(const Indices& extents, const Indices& strides) {
    return checked(ndcopy::view(data(), extents, strides));
  }
  [[nodiscard]] ConstView view(const Indices& extents, const Indices& strides) const {
    return checked(ndcopy::view(data(), extents, strides));
  }

 private:
  template <class AnyView>
  [[nodiscard]] AnyView checked(const AnyView& result) const {
    result.raw().require_within(allocation_.data(), allocation_.bytes());
    return result.on(device());
  }

  detail::Allocation allocation_;
};

template <class T>
struct view_traits<Buffer<T>> {
  static View view(Buffer<T>& buffer) { return buffer.view(); }
  static ConstView view(const Buffer<T>& buffer) { return buffer.view(); }
};

}  // namespace ndcopy
