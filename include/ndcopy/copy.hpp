// Copies and fills. A call is *refused* if it throws before it has written or queued anything.
#pragma once

#include "ndcopy/error.hpp"
#include "ndcopy/options.hpp"
#include "ndcopy/stream.hpp"
#include "ndcopy/view_traits.hpp"

namespace ndcopy {
namespace detail {

/// How a call relates to a stream.
struct Ordering {
  const Stream* stream;  // Null for the default stream.
  bool blocking;
};

NDCOPY_API void copy(const ViewData& dst, const ViewData& src, Ordering ordering,
                     const Options& options);
NDCOPY_API void fill(const ViewData& dst, const void* value, DType dtype, Ordering ordering,
                     const Options& options);
NDCOPY_API void clear(const ViewData& dst, Ordering ordering, const Options& options);
NDCOPY_API Status check(const ViewData& dst, const ViewData& src, const Stream* stream,
                        const Options& options);
NDCOPY_API Device device_of(const ViewData& view);

}  // namespace detail

/// Copies each element of `src` to the element of `dst` with the same index, converts it to the
/// type of `dst`, and writes no other byte. If the views overlap, the result is as if all of `src`
/// had been read first.
///
/// The copy runs after the work already queued on the device's default stream, and the call returns
/// when it is complete. Throws `Error`. A refused copy has written nothing; a later failure leaves
/// the elements of `dst` unspecified.
template <Writable Dst, Viewable Src>
void copy(Dst&& dst, Src&& src, const Options& options = {}) {
  detail::copy(detail::as_view(dst).raw(), detail::as_view(src).raw(), {nullptr, true}, options);
}

/// Copies after the work already queued on `stream`, and returns when the copy is complete.
template <Writable Dst, Viewable Src>
void copy(Dst&& dst, Src&& src, const Stream& stream, const Options& options = {}) {
  detail::copy(detail::as_view(dst).raw(), detail::as_view(src).raw(), {&stream, true}, options);
}

/// Queues a copy on `stream`, which may belong to the device of either array. Both arrays are read
/// and written in stream order, even in pageable memory, so the caller keeps them alive until the
/// copy is complete.
///
/// The call does not wait for the stream unless the driver's queue is full. It may pause to load
/// kernels or to allocate scratch, unless `warm_up` has done so. A refusal throws here, before
/// anything is queued. A failure of the queued work throws at the next wait for the stream.
template <Writable Dst, Viewable Src>
void copy_async(Dst&& dst, Src&& src, const Stream& stream, const Options& options = {}) {
  detail::copy(detail::as_view(dst).raw(), detail::as_view(src).raw(), {&stream, false}, options);
}

/// Sets every element of `dst` to `value`, converted as in a copy. Waits and throws as `copy` does.
template <Writable Dst, class T>
void fill(Dst&& dst, const T& value, const Options& options = {}) {
  detail::fill(detail::as_view(dst).raw(), &value, dtype_of<T>, {nullptr, true}, options);
}

/// Fills after the work already queued on `stream`, and returns when the fill is complete.
template <Writable Dst, class T>
void fill(Dst&& dst, const T& value, const Stream& stream, const Options& options = {}) {
  detail::fill(detail::as_view(dst).raw(), &value, dtype_of<T>, {&stream, true}, options);
}

/// Queues a `fill`, as `copy_async` queues a copy. `value` is read during the call.
template <Writable Dst, class T>
void fill_async(Dst&& dst, const T& value, const Stream& stream, const Options& options = {}) {
  detail::fill(detail::as_view(dst).raw(), &value, dtype_of<T>, {&stream, false}, options);
}

/// Fills with a value whose type is known only at run time. `value` points to one element of
/// `dtype` in host memory, and need not be aligned.
template <Writable Dst>
void fill(Dst&& dst, const void* value, DType dtype, const Options& options = {}) {
  detail::fill(detail::as_view(dst).raw(), value, dtype, {nullptr, true}, options);
}

/// Fills with a value of a run-time type, after the work already queued on `stream`, and waits.
template <Writable Dst>
void fill(Dst&& dst, const void* value, DType dtype, const Stream& stream,
          const Options& options = {}) {
  detail::fill(detail::as_view(dst).raw(), value, dtype, {&stream, true}, options);
}

/// Queues a `fill` with a value of a run-time type. The value is read during the call.
template <Writable Dst>
void fill_async(Dst&& dst, const void* value, DType dtype, const Stream& stream,
                const Options& options = {}) {
  detail::fill(detail::as_view(dst).raw(), value, dtype, {&stream, false}, options);
}

/// Sets every byte of every element of `dst` to zero, whatever its type. Waits and throws as `copy`
/// does.
template <Writable Dst>
void clear(Dst&& dst, const Options& options = {}) {
  detail::clear(detail::as_view(dst).raw(), {nullptr, true}, options);
}

/// Clears after the work already queued on `stream`, and returns when that is complete.
template <Writable Dst>
void clear(Dst&& dst, const Stream& stream, const Options& options = {}) {
  detail::clear(detail::as_view(dst).raw(), {&stream, true}, options);
}

/// Queues a `clear`, as `copy_async` queues a copy.
template <Writable Dst>
void clear_async(Dst&& dst, const Stream& stream, const Options& options = {}) {
  detail::clear(detail::as_view(dst).raw(), {&stream, false}, options);
}

/// Returns the error with which `copy` would refuse these arguments, or `ok`. Touches no element.
template <Writable Dst, Viewable Src>
[[nodiscard]] Status check(Dst&& dst, Src&& src, const Options& options = {}) {
  return detail::check(detail::as_view(dst).raw(), detail::as_view(src).raw(), nullptr, options);
}

/// Returns the error with which `copy_async` would refuse these arguments, or `ok`.
template <Writable Dst, Viewable Src>
[[nodiscard]] Status check(Dst&& dst, Src&& src, const Stream& stream,
                           const Options& options = {}) {
  return detail::check(detail::as_view(dst).raw(), detail::as_view(src).raw(), &stream, options);
}

/// Returns the device on which a copy would find the array: the one that its view states, or else
/// the one whose driver knows its address. The result is the host for pinned memory, and for an
/// empty array that states no device.
template <Viewable Array>
[[nodiscard]] Device device_of(Array&& array) {
  return detail::device_of(detail::as_view(array).raw());
}

}  // namespace ndcopy
