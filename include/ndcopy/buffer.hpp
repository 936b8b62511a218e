// Buffers, which own device, pinned or pageable memory.
#pragma once

#include <cstddef>
#include <utility>

#include "ndcopy/device.hpp"
#include "ndcopy/view_traits.hpp"

namespace ndcopy {

class MemoryPool;

namespace detail {

/// The untyped memory of a `Buffer`.
class NDCOPY_API Allocation {
 public:
  Allocation() noexcept = default;
  Allocation(Device device, Memory memory, std::size_t count, std::size_t element_size,
             std::size_t alignment);
  static Allocation borrow(Device device, void* native, std::size_t count,
                           std::size_t element_size);
  Allocation(Allocation&& other) noexcept { swap(other); }
  Allocation& operator=(Allocation&& other) noexcept {
    Allocation{std::move(other)}.swap(*this);
    return *this;
  }
  ~Allocation();

  [[nodiscard]] void* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] void* native() const noexcept { return native_; }
  [[nodiscard]] Memory memory() const noexcept { return memory_; }
  [[nodiscard]] Device device() const noexcept {
    return memory_ == Memory::device ? owner_ : Device{};
  }

  void reserve(std::size_t count, std::size_t element_size, std::size_t alignment);
  void resize(std::size_t count, std::size_t element_size, std::size_t alignment);
  /// Throws `out_of_bounds` unless these elements exist.
  void require_elements(std::size_t first, std::size_t count, std::size_t element_size) const;

 private:
  friend MemoryPool;

  /// Throws `overflow` if there are too many.
  static std::size_t bytes_of(std::size_t count, std::size_t element_size);

  void swap(Allocation& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(native_, other.native_);
    std::swap(bytes_, other.bytes_);
    std::swap(capacity_, other.capacity_);
    std::swap(borrowed_, other.borrowed_);
    std::swap(owner_, other.owner_);
    std::swap(memory_, other.memory_);
  }

  void* data_ = nullptr;
  void* native_ = nullptr;
  std::size_t bytes_ = 0;
  std::size_t capacity_ = 0;
  Device owner_;
  Memory memory_ = Memory::pageable;
  bool borrowed_ = false;
};

}  // namespace detail

/// Owns uninitialised memory for `size()` elements. Keep a buffer alive until the copies that use
/// it are complete. Freeing pinned or device memory may wait for the whole device. A buffer from a
/// `MemoryPool` differs in both: it is freed in stream order, without a wait.
template <class T>
class Buffer {
 public:
  Buffer() noexcept = default;

  /// Allocates memory on `device`, or host memory that is pageable or pinned for it. If `device` is
  /// the host, the memory is always pageable. Throws `out_of_memory` or `overflow`.
  Buffer(Device device, std::size_t count, Memory memory = Memory::device)
      : allocation_(device, memory, count, sizeof(T), alignof(T)) {}

  /// Wraps the first `count` elements of existing memory on `device`. `native` is a pointer, which
  /// the caller keeps valid. On OpenCL it is a `cl_mem`, which the buffer retains and checks
  /// against `count`.
  static Buffer borrow(Device device, void* native, std::size_t count) {
    Buffer result;
    result.allocation_ = detail::Allocation::borrow(device, native, count, sizeof(T));
    return result;
  }

  /// Returns the address of the first element. On OpenCL that is a placeholder, which must not be
  /// dereferenced; ndcopy accepts it with any offset.
  [[nodiscard]] T* data() noexcept { return static_cast<T*>(allocation_.data()); }
  [[nodiscard]] const T* data() const noexcept { return static_cast<T*>(allocation_.data()); }
  [[nodiscard]] std::size_t size() const noexcept { return allocation_.bytes() / sizeof(T); }
  [[nodiscard]] std::size_t capacity() const noexcept { return allocation_.capacity() / sizeof(T); }
  /// Returns the back end's handle of the memory, which `borrow` takes. For host memory it is
  /// `data()`.
  [[nodiscard]] void* native() const noexcept { return allocation_.native(); }
  [[nodiscard]] Memory memory() const noexcept { return allocation_.memory(); }
  /// Returns the device that holds the elements. For pinned memory that is the host.
  [[nodiscard]] Device device() const noexcept { return allocation_.device(); }

  /// Makes room for `count` elements; the capacity never shrinks. Growing moves the elements with a
  /// blocking copy, so no other copy may be using the buffer. A borrowed buffer cannot grow.
  void reserve(std::size_t count) { allocation_.reserve(count, sizeof(T), alignof(T)); }
  /// Sets the size, and keeps the elements; new ones are uninitialised. If the buffer must grow, it
  /// calls `reserve` for a quarter more than `count`.
  void resize(std::size_t count) { allocation_.resize(count, sizeof(T), alignof(T)); }

  /// Returns a view of `count` elements, starting at `first`. Throws `out_of_bounds` if they do not
  /// all exist, unless `count` is 0.
  [[nodiscard]] View subview(std::size_t first, std::size_t count) {
    return View{std::as_const(*this).subview(first, count).raw()};
  }
  [[nodiscard]] ConstView subview(std::size_t first, std::size_t count) const {
    allocation_.require_elements(first, count, sizeof(T));
    return ndcopy::view(count == 0 ? data() : data() + first, {count}).on(device());
  }

  /// Returns a view of all the elements, with one axis.
  [[nodiscard]] View view() { return view({size()}); }
  [[nodiscard]] ConstView view() const { return view({size()}); }

  /// Views the start of the buffer as a dense array. Throws `out_of_bounds` if the buffer is too
  /// short.
  [[nodiscard]] View view(const Indices& extents, Order order = row_major) {
    return checked(ndcopy::view(data(), extents, order));
  }
  [[nodiscard]] ConstView view(const Indices& extents, Order order = row_major) const {
    return checked(ndcopy::view(data(), extents, order));
  }

  /// Views the buffer with strides in elements. Throws `out_of_bounds` if an element would lie
  /// outside the buffer.
  [[nodiscard]] View view(const Indices& extents, const Indices& strides) {
    return checked(ndcopy::view(data(), extents, strides));
  }
  [[nodiscard]] ConstView view(const Indices& extents, const Indices& strides) const {
    return checked(ndcopy::view(data(), extents, strides));
  }

 private:
  friend MemoryPool;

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
