// The right to use the memory of a `Tracked` buffer or a `Field` for a while.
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

/// Lets the caller use an array until `release` or the end of the scope. Use `ReadAccess` or
/// `WriteAccess`; either can be a side of a copy.
///
/// An access on a stream covers the work that is queued there while it lives, and a borrowed
/// stream must live as long. One without a stream covers what the caller finishes meanwhile and,
/// for device memory, the work of the device's default stream.
///
/// Reads may live together. An access that meets a live one, where either writes, is refused with
/// `access_conflict`; one on a stream that is capturing a graph with `not_capturable`.
template <class Void>
class [[nodiscard]] BasicAccess {
 public:
  explicit BasicAccess(detail::Grant grant) noexcept : grant_(std::move(grant)) {}

  /// Throws `invalid_argument` once the access has ended.
  [[nodiscard]] BasicView<Void> view() const { return grant_.view(); }

  /// The element whose indices are all 0. Throws `invalid_argument` unless it is a `T`.
  template <class T>
  [[nodiscard]] auto* data() const {
    using Element = std::conditional_t<std::is_const_v<Void>, const T, T>;
    return static_cast<Element*>(grant_.data(dtype_of<T>));
  }

  /// For kernels on OpenCL, whose buffers have no address: the buffer's `Buffer::native`, and the
  /// bytes from its start to `data()`.
  [[nodiscard]] void* native() const noexcept { return grant_.native(); }
  [[nodiscard]] std::size_t native_offset() const noexcept { return grant_.native_offset(); }

  /// Ends the access, if it has not ended, without waiting for its work. Throws if the stream has
  /// failed, which the destructor cannot report.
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
