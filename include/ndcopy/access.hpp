// Accesses, through which a program uses the memory of a `Tracked` buffer or of a `Field`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "ndcopy/stream.hpp"
#include "ndcopy/view_traits.hpp"

namespace ndcopy {
namespace detail {

class Tracker;

/// The untyped part of an access.
class NDCOPY_API Grant {
 public:
  /// Claims nothing yet. `array` lies in the buffer that starts at `base`.
  NDCOPY_HIDDEN Grant(const View& array, const void* base, void* native) noexcept;
  Grant(Grant&& other) noexcept;
  Grant& operator=(Grant&& other) noexcept;
  ~Grant();

  /// Makes `release` end a claim of `tracker`.
  NDCOPY_HIDDEN void hold(std::shared_ptr<Tracker> tracker, std::uint64_t claim,
                          const Stream* stream) noexcept;
  void release();

  /// Both throw once the access has ended.
  [[nodiscard]] const View& view() const;
  [[nodiscard]] void* data(DType dtype) const;

  [[nodiscard]] void* native() const noexcept { return native_; }
  [[nodiscard]] std::size_t native_offset() const noexcept { return native_offset_; }

 private:
  NDCOPY_HIDDEN void release_quietly() noexcept;

  std::optional<View> view_;
  void* native_ = nullptr;
  std::size_t native_offset_ = 0;
  std::shared_ptr<Tracker> tracker_;
  std::uint64_t claim_ = 0;
  std::optional<Stream> stream_;
};

}  // namespace detail

/// Lets the caller use an array until `release` or the end of the scope, and keeps its memory alive
/// that long unless the caller owns it. Use `ReadAccess` or `WriteAccess`. Either can be the source
/// of a copy, and a `WriteAccess` can be the destination.
///
/// An access that was taken with a stream covers the work that is queued on that stream while the
/// access lives. A borrowed stream must outlive it. An access without a stream covers the work that
/// the caller completes meanwhile and, for device memory, the work on the device's default stream.
///
/// Several read accesses may be live at once. A new access throws `access_conflict` if it overlaps
/// a live one and either of them writes. It throws `not_capturable` if its stream is capturing a
/// graph.
template <class Void>
class [[nodiscard]] BasicAccess {
 public:
  /// Not part of the stable interface.
  explicit BasicAccess(detail::Grant grant) noexcept : grant_(std::move(grant)) {}

  /// Returns a view of the array. Throws `invalid_argument` once the access has ended.
  [[nodiscard]] BasicView<Void> view() const { return grant_.view(); }

  /// Returns the address of the element whose indices are all 0. Throws `invalid_argument` if the
  /// elements are not of type `T`, or the access has ended.
  template <class T>
  [[nodiscard]] auto* data() const {
    using Element = std::conditional_t<std::is_const_v<Void>, const T, T>;
    return static_cast<Element*>(grant_.data(dtype_of<T>));
  }

  /// Returns the `Buffer::native` of the memory. An OpenCL kernel needs it, because a `cl_mem` has
  /// no address.
  [[nodiscard]] void* native() const noexcept { return grant_.native(); }
  /// Returns the distance in bytes from the start of `native()` to `data()`.
  [[nodiscard]] std::size_t native_offset() const noexcept { return grant_.native_offset(); }

  /// Ends the access without waiting for its work. A second call does nothing. Throws if the stream
  /// has failed, which the destructor cannot report.
  void release() { grant_.release(); }

 private:
  detail::Grant grant_;
};

using ReadAccess = BasicAccess<const void>;
using WriteAccess = BasicAccess<void>;

template <class Void>
struct view_traits<BasicAccess<Void>> {
  static BasicView<Void> view(const BasicAccess<Void>& access) { return access.view(); }
};

}  // namespace ndcopy
